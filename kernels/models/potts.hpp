// The Potts model on a torus.
#pragma once

#include <array>
#include <limits>

#include "kernels/exec/lookup.hpp"
#include "kernels/exec/thread_block.hpp"
#include "kernels/math/elementary.hpp"
#include "kernels/models/packed_sites.hpp"
#include "kernels/models/site_measures.hpp"
#include "kernels/random/variates.hpp"

namespace manychain::kernels {

template <class Execution>
class Potts {
 public:
  using Exec = Execution;
  using Data = PottsData;
  using RealVec = typename Exec::RealVec;
  using UInt32Vec = typename Exec::UInt32Vec;
  using DoubleVec = typename Exec::DoubleVec;
  using Words = typename Exec::template Array<uint32_t>;

  // The number of equal neighbour pairs, the number of sites with the first value, and the sum of the squared
  // counts.
  template <class Count, class Other = DoubleVec>
  using Measures = SiteMeasures<Count, Other, 3, 0>;
  using Change = SiteChange<UInt32Vec, UInt32Vec>;  // its delta is in equal pairs, as a signed integer

  struct Neighbourhood : Site<Exec> {
    std::array<UInt32Vec, 4> neighbour_values;
  };

  // The subset of a Neighbourhood that a tempered rate needs.
  struct Stencil {
    UInt32Vec index;
    UInt32Vec value;
    std::array<UInt32Vec, 4> neighbour_values;
  };

  MANYCHAIN_INLINE Potts(const Data& data, Words words)
      : data_(specialize<Exec>(data)),
        sites_(data_, words),
        words_(words),
        column_reciprocal_(std::numeric_limits<uint32_t>::max() / data.column_count) {}

  MANYCHAIN_INLINE Neighbourhood get_neighbourhood(UInt32Vec index) const {
    if constexpr (Exec::size_class > 0) {
      const auto load_value = [&](uint32_t location) {
        const auto* const bytes = reinterpret_cast<const std::byte*>(words_.address(0));
        return (rotate_right(*reinterpret_cast<const uint32_t*>(bytes + location / 32), location) >> 3) &
               data_.value_mask();
      };
      return {sites_.make_site(index, words_[data_.get_word_index(index)], data_.max_cardinality),
              transform_array(load_constant(data_.neighbours + index).locations, load_value)};
    } else {
      const auto [row, column] = split_index(index);
      const std::array sites{index, row + get_right_column(column), row + get_left_column(column),
                             get_site_below(index), get_site_above(index)};
      const auto words = sites_.load_words(sites);
      const auto value = [&](int i) { return sites_.extract_value(words[i], sites[i]); };
      return {sites_.make_site(index, words[0], UInt32Vec(data_.max_cardinality)),
              {value(1), value(2), value(3), value(4)}};
    }
  }

  // Visits the site and each of its neighbours, from the 13 values within lattice distance 2.
  template <class Visit>
  MANYCHAIN_INLINE void for_each_affected_site(UInt32Vec index, Visit visit) const {
    const auto [row, column] = split_index(index);
    const UInt32Vec east = row + get_right_column(column);
    const UInt32Vec west = row + get_left_column(column);
    const std::array indices{index, east, west, get_site_below(index), get_site_above(index)};
    const auto [centre, e, w, s, n] = sites_.load_values(indices);
    const auto [se, ne, sw, nw] = sites_.load_values(
        std::array{get_site_below(east), get_site_above(east), get_site_below(west), get_site_above(west)});
    const auto [ee, ww, ss, nn] =
        sites_.load_values(std::array{row + get_right_column(east - row), row + get_left_column(west - row),
                                      get_site_below(indices[3]), get_site_above(indices[4])});
    visit(Stencil{indices[0], centre, {e, w, s, n}});
    visit(Stencil{indices[1], e, {centre, ee, se, ne}});
    visit(Stencil{indices[2], w, {centre, ww, sw, nw}});
    visit(Stencil{indices[3], s, {centre, ss, se, sw}});
    visit(Stencil{indices[4], n, {centre, nn, ne, nw}});
  }

  MANYCHAIN_INLINE RealVec look_up_rate(const Neighbourhood& site) const {
    return look_up_rate(Stencil{site.index, site.integer_value, site.neighbour_values});
  }

  MANYCHAIN_INLINE RealVec look_up_rate(const Stencil& site) const {
    UInt32Vec rate_index = count_matches(site, site.value);
    unrolled<4>([&](int i) {
      unrolled<4>([&](int j) {
        if (j < i)
          rate_index = select(site.neighbour_values[i] == site.neighbour_values[j],
                              rate_index + UInt32Vec(Data::pair_stride), rate_index);
      });
    });
    return look_up_padded<typename Exec::Lanes>(static_cast<const typename Exec::Scalar*>(data_.rates),
                                                Data::rate_count, rate_index);
  }

  MANYCHAIN_INLINE void log_weights(const Neighbourhood& site, typename Exec::Scratch& weights) const {
    const uint32_t extent = Exec::extent(data_.max_cardinality);
    MANYCHAIN_UNROLL
    for (uint32_t k = 0; k < extent; ++k) {
      weights.set(k, k < data_.max_cardinality ? scale_by_coupling(count_matches(site, UInt32Vec(k)))
                                               : -infinity<RealVec>());
    }
  }

  // Returns false if the coupling is so strong that the weights must be normalized by the largest. On a GPU,
  // the exponential is as fast as a table lookup.
  MANYCHAIN_INLINE bool look_up_weights(const Neighbourhood& site, typename Exec::Scratch& weights) const
    requires(is_single<RealVec> && (Exec::Lanes::per_thread > 1 || Exec::size_class > 0))
  {
    if constexpr (Exec::size_class > 0) {
      unrolled<Exec::size_class>([&](int k) {
        const float log2_weight = data_.log2_weight_per_neighbour;
        const float offset = k < 3 || data_.max_cardinality == 4 ? -130 * log2_weight : -infinity<float>();
        const float shifted = reinterpret<float>(
            permute_bytes(count_values(site), 0x43, 0x4055 + 0x100 * k));  // 128 + the count
        weights.set(k, power_of_two(fma(shifted, log2_weight, offset)));
      });
    } else {
      if (!data_.has_weights) return false;
      for (uint32_t k = 0; k < data_.max_cardinality; ++k)
        weights.set(k, look_up_padded<typename Exec::Lanes>(data_.weights.data(), 5,
                                                            count_matches(site, UInt32Vec(k))));
    }
    return true;
  }

  MANYCHAIN_INLINE RealVec log_ratio(const Neighbourhood& site, RealVec proposed) const {
    return scale_by_coupling(compute_delta(site, proposed));
  }

  static MANYCHAIN_INLINE Change get_change(const Neighbourhood& site, SiteMove<RealVec> move) {
    return {site.integer_value, to_uint32(move.value), compute_delta(site, move.value)};
  }

  template <class Count>
  MANYCHAIN_INLINE void measure(const Change& change, Measures<Count>& measures) const {
    using Element = ElementOf<Count>;
    const Words counts = words_.from(data_.get_site_word_count());
    const auto [source_count, target_count] = update_counts(counts, change.from, change.to);
    measures.counts = {measures.counts[0] + convert<Element>(change.delta), convert<Element>(counts[0]),
                       measures.counts[2] + convert<Element>((target_count - source_count) << 1)};
  }

  MANYCHAIN_INLINE double get_max_count() const {
    return static_cast<double>(data_.site_count) * data_.site_count;
  }

  // One of `part_count` parts of the log density.
  MANYCHAIN_HOT_LOOP DoubleVec compute_log_density(uint32_t part, uint32_t part_count) const {
    return DoubleVec(data_.coupling) * count_equal_neighbours(part, part_count);
  }

  // Every warp must call it. It overwrites the extra words.
  MANYCHAIN_INLINE std::array<DoubleVec, 3> compute_measures(
      const typename Exec::ThreadBlock& thread_block) const {
    const bool is_scattered = data_.max_cardinality > max_scanned_cardinality;
    const Words counts = words_.from(data_.get_site_word_count());
    if (is_scattered && thread_block.is_first_warp()) {
      for (uint32_t k = 0; k < data_.max_cardinality; ++k) counts.set(k, UInt32Vec(0));
      for (uint32_t site = 0; site < data_.site_count; ++site) {
        const UInt32Vec value = data_.get_value(site, words_);
        counts.scatter(value, counts.gather_any(value) + UInt32Vec(1));
      }
    }
    std::array<DoubleVec, 3> measures{
        thread_block.sum(count_equal_neighbours(thread_block.warp_index(), thread_block.size())),
        DoubleVec(0), DoubleVec(-data_.min_squared_counts)};
    DoubleVec count(0);
    DoubleVec remaining_count(data_.site_count);
    for (uint32_t k = data_.max_cardinality; k-- > 0; remaining_count = remaining_count - count) {
      count = remaining_count;
      if (k > 0) count = is_scattered ? convert<double>(counts[k]) : count_sites(thread_block, k);
      measures[2] = measures[2] + count * count;
    }
    measures[1] = count;
    return measures;
  }

 private:
  static constexpr uint32_t max_scanned_cardinality = 16;

  MANYCHAIN_INLINE DoubleVec count_sites(const typename Exec::ThreadBlock& thread_block,
                                         uint32_t value) const {
    UInt32Vec count(0);
    for (const uint32_t site : thread_block.strided_range(data_.site_count))
      count = increment_where(data_.get_value(site, words_) == UInt32Vec(value), count);
    return thread_block.sum(convert<double>(count));
  }

  // Of each site in every `part_count`-th row with the sites to its left and above it.
  MANYCHAIN_INLINE DoubleVec count_equal_neighbours(uint32_t part, uint32_t part_count) const {
    const uint32_t width = data_.column_count;
    UInt32Vec count(0);
    for (const uint32_t row : StridedRange(part * width, data_.site_count, part_count * width)) {
      const uint32_t upper_row = (row == 0 ? data_.site_count : row) - width;
      UInt32Vec left = data_.get_value(row + width - 1, words_);
      for (uint32_t column = 0; column < width; ++column) {
        const UInt32Vec value = data_.get_value(row + column, words_);
        count = increment_where(value == left,
                                increment_where(value == data_.get_value(upper_row + column, words_), count));
        left = value;
      }
    }
    return convert<double>(count);
  }

  // Moves one site between two value counts, and returns both counts excluding that site. If a thread has at
  // least as many chains as there are counts, one pass over them is faster than two gathers and two scatters.
  MANYCHAIN_INLINE std::array<UInt32Vec, 2> update_counts(Words counts, UInt32Vec from, UInt32Vec to) const {
    UInt32Vec source_count(0);
    UInt32Vec target_count(0);
    if (bool is_scalar = Exec::Lanes::per_thread == 1;
        is_scalar || data_.max_cardinality > Exec::Lanes::per_thread) {
      source_count = counts.gather(data_.max_cardinality, from) - UInt32Vec(1);
      counts.scatter_word(data_.max_cardinality, from, source_count);
      target_count = counts.gather(data_.max_cardinality, to);
      counts.scatter_word(data_.max_cardinality, to, target_count + UInt32Vec(1));
      return {source_count, target_count};
    }
    for (uint32_t k = 0; k < data_.max_cardinality; ++k) {
      const UInt32Vec excluding_site = select(from == UInt32Vec(k), counts[k] - UInt32Vec(1), counts[k]);
      source_count = select(from == UInt32Vec(k), excluding_site, source_count);
      target_count = select(to == UInt32Vec(k), excluding_site, target_count);
      counts.set(k, increment_where(to == UInt32Vec(k), excluding_site));
    }
    return {source_count, target_count};
  }

  // Returns the index of the first site of the row, and the column.
  MANYCHAIN_INLINE std::array<UInt32Vec, 2> split_index(UInt32Vec index) const {
    const UInt32Vec column_count(data_.column_count);
    const UInt32Vec column =
        wrap_index(index - index_below(UInt32Vec(column_reciprocal_), index) * column_count, column_count);
    return {index - column, column};
  }

  MANYCHAIN_INLINE UInt32Vec get_right_column(UInt32Vec column) const {
    return wrap_index(column + UInt32Vec(1), UInt32Vec(data_.column_count));
  }
  MANYCHAIN_INLINE UInt32Vec get_left_column(UInt32Vec column) const {
    return wrap_index(column + UInt32Vec(data_.column_count - 1), UInt32Vec(data_.column_count));
  }
  MANYCHAIN_INLINE UInt32Vec get_site_below(UInt32Vec index) const {
    return wrap_index(index + UInt32Vec(data_.column_count), UInt32Vec(data_.site_count));
  }
  MANYCHAIN_INLINE UInt32Vec get_site_above(UInt32Vec index) const {
    return wrap_index(index + UInt32Vec(data_.site_count - data_.column_count), UInt32Vec(data_.site_count));
  }

  // x modulo `size`, for x < 2 * size.
  static MANYCHAIN_INLINE UInt32Vec wrap_index(UInt32Vec x, UInt32Vec size) { return min(x, x - size); }

  // In a size class: byte k is the number of neighbours that have the value k.
  static MANYCHAIN_INLINE UInt32Vec count_values(const auto& site) {
    UInt32Vec counts = 0;
    unrolled<4>([&](int i) { counts += 1U << 8 * site.neighbour_values[i]; });
    return counts;
  }

  static MANYCHAIN_INLINE UInt32Vec count_matches(const auto& site, UInt32Vec value) {
    if constexpr (Exec::size_class > 0) {
      return permute_bytes(count_values(site), 0, 0x4440 + value);
    } else {
      UInt32Vec count(0);
      unrolled<4>([&](int i) { count = increment_where(site.neighbour_values[i] == value, count); });
      return count;
    }
  }

  // The change in the number of equal neighbour pairs, as a signed integer.
  static MANYCHAIN_INLINE UInt32Vec compute_delta(const Neighbourhood& site, RealVec value) {
    return count_matches(site, to_uint32(value)) - count_matches(site, site.integer_value);
  }

  MANYCHAIN_INLINE RealVec scale_by_coupling(UInt32Vec count) const {
    return RealVec(data_.coupling) * convert<typename Exec::Scalar>(count);
  }

  Data data_;
  PackedSites<Exec> sites_;
  Words words_;
  uint32_t column_reciprocal_;  // gives a site's row index, or that minus 1
};

}  // namespace manychain::kernels
