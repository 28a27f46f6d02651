// Swendsen-Wang: opens satisfied edges at random, and adds one shift to all values of each cluster.
#pragma once

#include "kernels/random/step_random.hpp"
#include "kernels/samplers/site_state.hpp"
#include "kernels/samplers/site_updates.hpp"

namespace manychain::kernels {

// A sweep; see SweepChains. Clusters are a union-find forest whose roots are their first sites. Random
// numbers are indexed by edge and by root, so the division into strips changes no draw.
template <class Model>
class SwendsenWang {
 public:
  using Exec = typename Model::Exec;
  using Scalar = typename Exec::Scalar;
  using RealVec = typename Exec::RealVec;
  using UInt32Vec = typename Exec::UInt32Vec;
  using ThreadBlock = typename Exec::ThreadBlock;
  using Random = StepRandom<UInt32Vec>;

  MANYCHAIN_INLINE SwendsenWang(const typename Model::Data& data, const SamplerTables& tables,
                                const ThreadBlock& thread_block, typename Exec::Workspace& workspace)
      : tables_(tables.clusters),
        site_count_(data.site_count),
        cardinality_(data.max_cardinality),
        parents_(allocate_labels(workspace)),
        shifts_(tables_.strip_count > 1 ? allocate_labels(workspace) : parents_),
        log_ratios_(
            workspace.template allocate_global<double>(has_fields() ? site_count_ * (cardinality_ - 1) : 0)),
        weights_(workspace.template allocate<Scalar>(has_fields() ? cardinality_ * thread_block.size() : 0)) {
  }

  static uint32_t get_parallel_work(const SiteData& /*data*/, const SamplerTables& tables) {
    return tables.clusters.strip_count;
  }

  MANYCHAIN_HOT_LOOP void sweep(const ThreadBlock& thread_block, const SiteState<Exec> state,
                                double inverse_temperature, const Random& random) const {
    for (const uint32_t strip : thread_block.strided_range(tables_.strip_count))
      label_strip(strip, state, inverse_temperature, random);
    thread_block.barrier();
    if (thread_block.is_first_warp()) {
      if constexpr (has_strips) join_strips(state, inverse_temperature, random);
      if (has_fields()) sum_fields(state);
    }
    thread_block.barrier();
    const typename Exec::Vector weights =
        weights_.from(has_fields() ? cardinality_ * thread_block.warp_index() : 0);
    for (const uint32_t strip : thread_block.strided_range(tables_.strip_count))
      shift_strip(strip, state, inverse_temperature, random, weights);
  }

 private:
  using Labels = typename Exec::template Array<uint32_t>;

  static constexpr bool has_strips = Exec::Lanes::per_thread == 1;
  static constexpr uint32_t first_shift_slot = 1U << 31;
  static constexpr uint32_t max_shared_site_count = 256;

  MANYCHAIN_INLINE bool has_fields() const { return tables_.fields != nullptr; }

  MANYCHAIN_INLINE Labels allocate_labels(typename Exec::Workspace& workspace) const {
    return site_count_ <= max_shared_site_count ? workspace.template allocate<uint32_t>(site_count_)
                                                : workspace.template allocate_global<uint32_t>(site_count_);
  }

  MANYCHAIN_INLINE IndexRange get_strip_sites(uint32_t strip) const {
    return {strip * tables_.strip_size, min((strip + 1) * tables_.strip_size, site_count_)};
  }

  // Rem's algorithm with splicing, on one chain. A parent never exceeds its child.
  static MANYCHAIN_INLINE void unite(Labels parents, uint32_t lane, uint32_t first, uint32_t second) {
    for (;;) {
      const uint32_t first_parent = parents.at(first, lane);
      const uint32_t second_parent = parents.at(second, lane);
      if (first_parent == second_parent) return;
      const bool is_first_later = first_parent > second_parent;
      const uint32_t later = is_first_later ? first : second;
      second = is_first_later ? second : first;
      first = max(first_parent, second_parent);
      parents.at(later, lane) = min(first_parent, second_parent);
      if (first == later) return;
    }
  }

  // An open edge usually attaches a site that is still a root, which all lanes do at once.
  static MANYCHAIN_INLINE void add_edge(Labels parents, const ClusterEdge& edge, const SiteState<Exec>& state,
                                        double inverse_temperature, UInt32Vec word) {
    UInt32Vec threshold(edge.threshold);
    if (inverse_temperature != 1) {
      const RealVec closed = exp(RealVec(-inverse_temperature * edge.coupling));
      threshold = UInt32Vec(1U << 31) - (convert<uint32_t>(closed * RealVec(0x1p30)) << 1);
    }
    const UInt32Vec own_label = parents[edge.later_site];
    const UInt32Vec difference = state.get_value(edge.later_site) ^ state.get_value(edge.earlier_site);
    threshold = select(difference == UInt32Vec(edge.flip_bit), threshold, UInt32Vec(0));
    const UInt32Vec other_label = select(threshold > word >> 1, parents[edge.earlier_site], own_label);
    const UInt32Vec label = select(own_label == UInt32Vec(edge.later_site), other_label, own_label);
    parents.set(edge.later_site, label);
    uint32_t lanes = get_lane_bits(label == other_label) ^ (~0U >> (32 - Exec::Lanes::per_thread));
    if (lanes == 0) return;
    const auto labels = unpack(label);
    const auto other_labels = unpack(other_label);
    if constexpr (has_strips) {
      unite(parents, 0, labels[0], other_labels[0]);
    } else {
      for (; lanes != 0; lanes &= lanes - 1) {
        const uint32_t lane = std::countr_zero(lanes);
        unite(parents, lane, labels[lane], other_labels[lane]);
      }
    }
  }

  MANYCHAIN_INLINE void label_strip(uint32_t strip, const SiteState<Exec>& state, double inverse_temperature,
                                    const Random& random) const {
    const IndexRange sites = get_strip_sites(strip);
    const Labels parents = parents_;
    for (uint32_t site = sites.begin; site < sites.end; ++site) parents.set(site, UInt32Vec(site));
    const ClusterEdge* const edges = tables_.edges;
    const uint32_t begin = tables_.first_strip_edges[strip];
    const uint32_t end = tables_.first_strip_edges[strip + 1];
    for (uint32_t first = begin - begin % 4; first < end; first += 4) {
      const RandomBlock<UInt32Vec> words = random.words(first / 4);
      unrolled<4>([&](int i) {
        if (first + i < begin || first + i >= end) return;
        const ClusterEdge edge = edges[first + i];
        if (!has_strips || edge.earlier_site >= sites.begin)
          add_edge(parents, edge, state, inverse_temperature, words[i]);
      });
    }
  }

  static MANYCHAIN_INLINE UInt32Vec select_word(const RandomBlock<UInt32Vec>& words, uint32_t index) {
    return index < 2 ? (index == 0 ? words[0] : words[1]) : (index == 2 ? words[2] : words[3]);
  }

  MANYCHAIN_INLINE void join_strips(const SiteState<Exec>& state, double inverse_temperature,
                                    const Random& random) const {
    for (uint32_t i = 0; i < tables_.crossing_edge_count; ++i) {
      const uint32_t edge = tables_.crossing_edges[i];
      add_edge(parents_, tables_.edges[edge], state, inverse_temperature,
               select_word(random.words(edge / 4), edge % 4));
    }
  }

  MANYCHAIN_INLINE UInt32Vec shift_value(UInt32Vec value, UInt32Vec shift) const {
    return min(value + shift, value + shift - UInt32Vec(cardinality_));
  }

  // Gives each root the log ratio of its cluster's field under each shift but 0 to that under 0.
  MANYCHAIN_INLINE void sum_fields(const SiteState<Exec>& state) const {
    const uint32_t shift_count = cardinality_ - 1;
    for (uint32_t site = 0; site < site_count_; ++site) {
      const auto get_field = [&](uint32_t shift) {
        return look_up<typename Exec::Lanes>(tables_.fields + std::size_t{site} * cardinality_, cardinality_,
                                             shift_value(state.get_value(site), UInt32Vec(shift)));
      };
      const auto present = get_field(0);
      for (uint32_t i = 0; i < shift_count; ++i)
        log_ratios_.set(site * shift_count + i, get_field(i + 1) - present);
    }
    for (uint32_t site = site_count_; site-- > 0;) {
      for (uint32_t lane = 0; lane < Exec::Lanes::per_thread; ++lane) {
        const uint32_t parent = parents_.at(site, lane);
        for (uint32_t i = 0; i < shift_count; ++i) {
          const double term = log_ratios_.at(site * shift_count + i, lane);
          log_ratios_.at(parent * shift_count + i, lane) += parent == site ? 0 : term;
        }
      }
    }
  }

  // Where a shift is a fair bit, one block serves 128 sites, and otherwise 4.
  MANYCHAIN_INLINE uint32_t get_sites_per_word_log2() const {
    return cardinality_ == 2 && !has_fields() ? 5 : 0;
  }

  MANYCHAIN_INLINE RandomBlock<UInt32Vec> draw_shift_block(uint32_t site, const Random& random) const {
    return random.words(first_shift_slot + (site >> get_sites_per_word_log2()) / 4);
  }

  // The shift that `site` has if it is a root.
  MANYCHAIN_INLINE UInt32Vec draw_shift(uint32_t site, const RandomBlock<UInt32Vec>& block,
                                        double inverse_temperature, typename Exec::Vector weights) const {
    const UInt32Vec word = select_word(block, (site >> get_sites_per_word_log2()) % 4);
    if (get_sites_per_word_log2() > 0) return word >> static_cast<int>(site % 32) & UInt32Vec(1);
    if (!has_fields()) return index_below(UInt32Vec(cardinality_), word);
    weights.set(0, RealVec(0));
    for (uint32_t shift = 1; shift < cardinality_; ++shift)
      weights.set(shift, RealVec(inverse_temperature) *
                             convert<Scalar>(log_ratios_[site * (cardinality_ - 1) + shift - 1]));
    return draw_from_log_weights(weights, cardinality_, uniform<Scalar>(word, word << 30));
  }

  // With one strip, each shift replaces the site's parent.
  MANYCHAIN_INLINE void shift_strip(uint32_t strip, const SiteState<Exec>& state, double inverse_temperature,
                                    const Random& random, typename Exec::Vector weights) const {
    const IndexRange sites = get_strip_sites(strip);
    const uint32_t block_mask = (4U << get_sites_per_word_log2()) - 1;
    const Labels parents = parents_;
    const Labels shifts = shifts_;
    RandomBlock<UInt32Vec> block = draw_shift_block(sites.begin, random);
    for (uint32_t site = sites.begin; site < sites.end; ++site) {
      if ((site & block_mask) == 0) block = draw_shift_block(site, random);
      UInt32Vec parent = parents[site];
      UInt32Vec shift;
      if constexpr (has_strips) {
        if (parent < sites.begin) {
          while (parents[parent] != parent) parent = parents[parent];
          shift = draw_shift(parent, draw_shift_block(parent, random), inverse_temperature, weights);
        } else {
          shift = parent == site ? draw_shift(site, block, inverse_temperature, weights) : shifts[parent];
        }
      } else {
        shift = select(parent == UInt32Vec(site), draw_shift(site, block, inverse_temperature, weights),
                       shifts.gather(site_count_, parent));
      }
      shifts.set(site, shift);
      state.set_value(site, shift_value(state.get_value(site), shift));
    }
  }

  const ClusterTables& tables_;
  uint32_t site_count_;
  uint32_t cardinality_;
  Labels parents_;
  Labels shifts_;
  typename Exec::template Array<double> log_ratios_;
  typename Exec::Vector weights_;
};

}  // namespace manychain::kernels
