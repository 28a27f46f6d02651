// The device data of discrete models.
#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "kernels/exec/portable.hpp"

namespace manychain::kernels {

enum class Scan : std::uint32_t { random, fixed_order, random_order };

// A chain's state is its free sites packed into words, then the model's extra words, then a permutation of
// the sites if the scan is random-order, then the current values of the measured quantities.
struct SiteData {
  using SizeClasses = std::integer_sequence<std::uint32_t, 2, 4>;

  std::uint32_t site_count;
  std::uint32_t max_cardinality;
  std::uint32_t bits_log2;  // a site occupies 2^bits_log2 bits, at most 16
  std::uint32_t extra_word_count;
  Scan scan = Scan::random;
  const std::uint32_t* order = nullptr;  // for a fixed order; null means index order
  // For each position of a fixed order, the end of a run of sites of which no two are neighbours. Null unless
  // the runs are long enough to update in parallel.
  const std::uint32_t* run_ends = nullptr;
  std::uint32_t mean_run_length = 1;

  // A size class determines the bit width of a site.
  bool fits(std::uint32_t size_class) const {
    return size_class == 2U << bits_log2 && max_cardinality <= size_class;
  }

  MANYCHAIN_INLINE std::uint32_t get_ordered_site(std::uint32_t position) const {
    return order == nullptr ? position : order[position];
  }
  MANYCHAIN_INLINE std::uint32_t get_site_word_count() const { return get_word_index(site_count - 1) + 1; }
  MANYCHAIN_INLINE std::uint32_t get_word_count() const {
    return get_site_word_count() + extra_word_count + (scan == Scan::random_order ? site_count : 0);
  }
  MANYCHAIN_INLINE std::uint32_t value_mask() const { return (1U << (1U << bits_log2)) - 1; }

  template <class UInt32Vec>
  MANYCHAIN_INLINE UInt32Vec get_word_index(UInt32Vec site) const {
    return site >> static_cast<int>(5 - bits_log2);
  }
  template <class UInt32Vec>
  MANYCHAIN_INLINE UInt32Vec get_bit_shift(UInt32Vec site) const {
    return (site << static_cast<int>(bits_log2)) & UInt32Vec(31);
  }

  // The value of the same site in every lane.
  template <class Words>
  MANYCHAIN_INLINE auto get_value(std::uint32_t site, const Words& words) const {
    using UInt32Vec = typename Words::Value;
    return (words[get_word_index(site)] >> static_cast<int>(get_bit_shift(site))) & UInt32Vec(value_mask());
  }
};

// Returns `data` with the fields that the size class determines set to compile-time constants.
template <class Exec, class Data>
MANYCHAIN_INLINE Data specialize(Data data) {
  if constexpr (Exec::size_class > 0) data.bits_log2 = Exec::size_class / 4;
  if constexpr (Exec::size_class == 2) data.max_cardinality = 2;
  return data;
}

// The locations of a Potts site's four neighbours: for each, 32 times the byte offset of its word in a GPU's
// workspace, plus the right rotation that brings its value to bit 3.
struct alignas(16) PottsNeighbours {
  std::array<std::uint32_t, 4> locations;
};

// The extra words count the sites that have each value.
struct PottsData : SiteData {
  std::uint32_t column_count;
  double coupling;
  double min_squared_counts;  // the tracked sum is relative to it, to avoid cancellation in its variance
  bool has_weights = false;
  // The weight of a value that 0 to 4 neighbours have, tempered if the sampler is; then padding.
  std::array<float, 24> weights{};

  // Up to a relabelling of the values, a conditional is determined by the equal pairs among the four
  // neighbours. So a tempered rate is at index pair_stride * (equal pairs) + (neighbours equal to the site).
  static constexpr std::uint32_t pair_stride = 3;
  static constexpr std::uint32_t rate_count = 6 * pair_stride + 5;
  const void* rates = nullptr;

  // For the size classes.
  const PottsNeighbours* neighbours = nullptr;
  float log2_weight_per_neighbour = 0;  // of `weights`

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): called on the concrete type
  bool fits(std::uint32_t size_class) const { return neighbours != nullptr && SiteData::fits(size_class); }
};

// A site has an indicator for each value, except that a binary site has one, for its 1s.
constexpr std::uint32_t count_indicators(std::uint32_t cardinality) {
  return cardinality == 2 ? 1 : cardinality;
}

struct GraphSite {
  std::uint32_t first_term;
  std::uint32_t cardinality;
  std::uint32_t first_indicator;

  MANYCHAIN_INLINE std::uint32_t indicator(std::uint32_t value) const {
    return first_indicator + (cardinality == 2 ? 0 : value);
  }
  MANYCHAIN_INLINE std::uint32_t is_counted(std::uint32_t value) const {
    return cardinality == 2 ? value : 1;
  }
};

// One summand of a site's log conditional: a table with a row of `cardinality` entries for each joint state
// of a subset of its neighbours.
struct GraphTerm {
  std::uint32_t first_neighbour;
  std::uint32_t first_entry;
};

struct GraphNeighbour {
  std::uint32_t word;
  std::uint32_t shift;
  std::uint32_t stride;
};

// The offset in a table of the values of the neighbours from `first` to `end`, for one chain or for all.
template <class LoadWord>
MANYCHAIN_INLINE auto compute_table_offset(const SiteData& data, const GraphNeighbour* first,
                                           const GraphNeighbour* end, LoadWord load_word) {
  using Offset = decltype(load_word(0U));
  const Offset mask(data.value_mask());
  Offset offset(0);
  for (; first != end; ++first) {
    const GraphNeighbour neighbour = *first;
    offset = offset + ((load_word(neighbour.word) >> static_cast<int>(neighbour.shift)) & mask) *
                          Offset(neighbour.stride);
  }
  return offset;
}

// `sites` and `terms` each end with a sentinel, which closes the last range.
struct GraphTables {
  const GraphSite* sites = nullptr;
  const GraphTerm* terms = nullptr;
  const GraphNeighbour* neighbours = nullptr;
  const void* log_weights = nullptr;
};

struct FactorGraphData : SiteData {
  GraphTables conditionals;

  // For the samplers that change a whole state: each factor once, with its last site.
  GraphTables density;
  bool has_double_density;

  // If non-negative, the second measured quantity is whether the sum exceeds it, instead of the log density.
  double sum_threshold;
};

}  // namespace manychain::kernels
