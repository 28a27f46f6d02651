// Any discrete factor graph, as tables of each site's log conditional.
#pragma once

#include <array>

#include "kernels/exec/lookup.hpp"
#include "kernels/exec/thread_block.hpp"
#include "kernels/math/elementary.hpp"
#include "kernels/models/packed_sites.hpp"
#include "kernels/models/site_measures.hpp"

namespace manychain::kernels {

// Unless the chains are in lockstep, each is at a different site, with its own number of terms and
// neighbours. The tables are then traversed one lane at a time, which needs fewer loads than masked gathers.
template <class Execution>
class FactorGraph {
 public:
  using Exec = Execution;
  using Data = FactorGraphData;
  using Scalar = typename Exec::Scalar;
  using RealVec = typename Exec::RealVec;
  using UInt32Vec = typename Exec::UInt32Vec;
  using Words = typename Exec::template Array<uint32_t>;
  using Neighbourhood = Site<Exec>;

  // The sum of the values, and the log density or whether the sum is over the threshold.
  using DoubleVec = typename Exec::DoubleVec;
  template <class Count, class Other = DoubleVec>
  using Measures = SiteMeasures<Count, Other, 1, 1>;
  using Change = SiteChange<UInt32Vec, RealVec>;  // its delta is in the log density

  MANYCHAIN_INLINE FactorGraph(const Data& data, Words words)
      : data_(specialize<Exec>(data)), sites_(data_, words), words_(words) {}

  MANYCHAIN_INLINE Neighbourhood get_neighbourhood(UInt32Vec index) const {
    const UInt32Vec word = sites_.load_words(std::array{index})[0];
    if (is_in_lockstep())
      return sites_.make_site(index, word, UInt32Vec(get_graph_site(first_lane(index)).cardinality));
    auto cardinalities = unpack(index);
    for (uint32_t& entry : cardinalities) entry = get_graph_site(entry).cardinality;
    return sites_.make_site(index, word, Exec::Lanes::load(cardinalities.data()));
  }

  MANYCHAIN_INLINE void log_weights(const Neighbourhood& site, typename Exec::Scratch& weights) const {
    const RealVec cardinalities = convert<Scalar>(site.cardinality);
    const uint32_t extent = Exec::extent(data_.max_cardinality);
    MANYCHAIN_UNROLL
    for (uint32_t k = 0; k < extent; ++k) {
      weights.set(k, select(RealVec(k) < cardinalities, RealVec(0), -infinity<RealVec>()));
    }
    if (is_in_lockstep()) {
      const uint32_t count = first_lane(site.cardinality);
      return for_each_table(first_lane(site.index), [&](auto get_entry) {
        MANYCHAIN_UNROLL
        for (uint32_t k = 0; k < extent; ++k) {
          if (k < count) weights.set(k, weights[k] + get_entry(UInt32Vec(k)));
        }
      });
    }
    const auto indices = unpack(site.index);
    for (uint32_t lane = 0; lane < indices.size(); ++lane) {
      const uint32_t count = get_graph_site(indices[lane]).cardinality;
      for_each_row(indices[lane], lane, [&](const Scalar* row) {
        const uint32_t row_extent = Exec::extent(count);
        MANYCHAIN_UNROLL
        for (uint32_t k = 0; k < row_extent; ++k) {
          if (k < count) weights.at(k, lane) += row[k];
        }
      });
    }
  }

  MANYCHAIN_INLINE RealVec log_ratio(const Neighbourhood& site, RealVec proposed) const {
    if (is_in_lockstep()) {
      RealVec ratio(0);
      for_each_table(first_lane(site.index), [&](auto get_entry) {
        ratio = ratio + (get_entry(to_uint32(proposed)) - get_entry(site.integer_value));
      });
      return ratio;
    }
    const auto indices = unpack(site.index);
    const auto from = unpack(site.integer_value);
    const auto to = unpack(to_uint32(proposed));
    std::array<Scalar, Exec::Lanes::per_thread> ratios{};
    for (uint32_t lane = 0; lane < indices.size(); ++lane) {
      for_each_row(indices[lane], lane,
                   [&](const Scalar* row) { ratios[lane] += row[to[lane]] - row[from[lane]]; });
    }
    return Exec::Lanes::load(ratios.data());
  }

  static MANYCHAIN_INLINE Change get_change(const Neighbourhood& site, SiteMove<RealVec> move) {
    return {site.integer_value, to_uint32(move.value), move.log_ratio};
  }

  template <class Count>
  MANYCHAIN_INLINE void measure(const Change& change, Measures<Count>& measures) const {
    measures.counts[0] = measures.counts[0] + convert<ElementOf<Count>>(change.to - change.from);
    measures.reals[0] = make_measures(convert<double>(measures.counts[0]),
                                      measures.reals[0] + convert<double>(change.delta))[1];
  }

  MANYCHAIN_INLINE double get_max_count() const { return data_.site_count * (data_.max_cardinality - 1.0); }

  // One of `part_count` parts of the tracked log density.
  MANYCHAIN_HOT_LOOP DoubleVec compute_log_density(uint32_t part, uint32_t part_count) const {
    const StridedRange sites(part, data_.site_count, part_count);
    if (data_.has_double_density) return sum_density_terms<double>(sites);
    return sum_density_terms<float>(sites);
  }

  // Every warp must call it.
  MANYCHAIN_INLINE std::array<DoubleVec, 2> compute_measures(
      const typename Exec::ThreadBlock& thread_block) const {
    UInt32Vec sum(0);
    for (const uint32_t site : thread_block.strided_range(data_.site_count))
      sum = sum + data_.get_value(site, words_);
    const DoubleVec log_density = measures_log_density()
                                      ? compute_log_density(thread_block.warp_index(), thread_block.size())
                                      : DoubleVec(0);
    const DoubleVec total = thread_block.sum(convert<double>(sum));
    return make_measures(total, thread_block.sum(log_density));
  }

  MANYCHAIN_INLINE bool is_in_lockstep() const { return has_lockstep_scan<Exec>(data_); }
  MANYCHAIN_INLINE GraphSite get_graph_site(uint32_t site) const {
    GraphSite entry = data_.conditionals.sites[site];
    if constexpr (Exec::size_class == 2) entry = {entry.first_term, 2, site};
    return entry;
  }

  // Visits the site and each of its neighbours, some more than once.
  template <class Visit>
  MANYCHAIN_INLINE void for_each_affected_site(UInt32Vec index, Visit visit) const {
    const uint32_t neighbour_count = get_max_neighbour_count(index);
    for (uint32_t k = 0; k <= neighbour_count; ++k) visit(get_neighbourhood(get_neighbour(index, k)));
  }

 private:
  MANYCHAIN_INLINE bool measures_log_density() const { return data_.sum_threshold < 0; }

  MANYCHAIN_INLINE std::array<DoubleVec, 2> make_measures(DoubleVec sum, DoubleVec log_density) const {
    if (measures_log_density()) return {sum, log_density};
    return {sum, select(sum > DoubleVec(data_.sum_threshold), DoubleVec(1), DoubleVec(0))};
  }

  // The maximum over the lanes' sites. A neighbour that is listed twice counts twice.
  MANYCHAIN_INLINE uint32_t get_max_neighbour_count(UInt32Vec index) const {
    uint32_t max_count = 0;
    for (const uint32_t site : unpack(index))
      max_count = max(max_count, get_first_neighbour(site + 1) - get_first_neighbour(site));
    return max_count;
  }

  // Each site's neighbour k, or the site itself if it has no more than k neighbours.
  MANYCHAIN_INLINE UInt32Vec get_neighbour(UInt32Vec index, uint32_t k) const {
    auto sites = unpack(index);
    for (uint32_t& site : sites) {
      if (get_first_neighbour(site) + k >= get_first_neighbour(site + 1)) continue;
      const GraphNeighbour listed = data_.conditionals.neighbours[get_first_neighbour(site) + k];
      site = (listed.word * 32 + listed.shift) >> data_.bits_log2;
    }
    return Exec::Lanes::load(sites.data());
  }

  MANYCHAIN_INLINE uint32_t get_first_neighbour(uint32_t site) const {
    return data_.conditionals.terms[data_.conditionals.sites[site].first_term].first_neighbour;
  }

  // Calls visit(term, row), where `row` is the row's offset in the term's table, for one chain or for all.
  template <class LoadWord, class Visit>
  MANYCHAIN_INLINE void for_each_term(const GraphTables& tables, uint32_t site, LoadWord load_word,
                                      Visit visit) const {
    const GraphTerm* const end = tables.terms + tables.sites[site + 1].first_term;
    for (const GraphTerm* term = tables.terms + tables.sites[site].first_term; term != end; ++term) {
      visit(term, compute_table_offset(data_, tables.neighbours + term->first_neighbour,
                                       tables.neighbours + term[1].first_neighbour, load_word));
    }
  }

  template <class T>
  MANYCHAIN_INLINE DoubleVec sum_density_terms(StridedRange sites) const {
    DoubleVec total(0);
    for (const uint32_t site : sites) {
      const UInt32Vec value = data_.get_value(site, words_);
      for_each_term(
          data_.density, site, [&](uint32_t word) { return words_[word]; },
          [&](const GraphTerm* term, UInt32Vec row) {
            total = total + convert<double>(look_up_padded<typename Exec::Lanes>(
                                static_cast<const T*>(data_.density.log_weights) + term->first_entry,
                                term[1].first_entry - term->first_entry, row + value));
          });
    }
    return total;
  }

  MANYCHAIN_INLINE const Scalar* get_table(const GraphTerm* term) const {
    return static_cast<const Scalar*>(data_.conditionals.log_weights) + term->first_entry;
  }

  template <class Visit>
  MANYCHAIN_INLINE void for_each_row(uint32_t site, uint32_t lane, Visit visit) const {
    for_each_term(
        data_.conditionals, site, [&](uint32_t word) { return words_.at(word, lane); },
        [&](const GraphTerm* term, uint32_t row) { visit(get_table(term) + row); });
  }

  // For chains in lockstep. `visit` receives a function from each chain's value to its table entry.
  template <class Visit>
  MANYCHAIN_INLINE void for_each_table(uint32_t site, Visit visit) const {
    for_each_term(
        data_.conditionals, site, [&](uint32_t word) { return words_[word]; },
        [&](const GraphTerm* term, UInt32Vec row) {
          const uint32_t size = term[1].first_entry - term->first_entry;
          visit([&](UInt32Vec value) {
            return look_up_padded<typename Exec::Lanes>(get_table(term), size, row + value);
          });
        });
  }

  Data data_;
  PackedSites<Exec> sites_;
  Words words_;
};

}  // namespace manychain::kernels
