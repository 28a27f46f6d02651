// The tables that the host plans for one sampler, in device memory. A sampler reads only its own.
#pragma once

#include "kernels/models/site_data.hpp"

namespace manychain::kernels {

struct IndexRange {
  std::uint32_t begin;
  std::uint32_t end;
};

// A site that zeros in the tables leave with only some of its values. Their indices are its ranks.
struct PrunedSite {
  std::uint32_t site;
  IndexRange values;
};

struct DomainTables {
  const std::uint32_t* rank_counts = nullptr;  // for each site; null if every site has all values
  const PrunedSite* pruned_sites = nullptr;
  std::uint32_t pruned_site_count = 0;
  const std::uint32_t* values = nullptr;
};

// One site, drawn from a table with a row for each state of some sites that are already drawn.
struct ExactSite {
  std::uint32_t site;
  std::uint32_t rank_count;
  IndexRange separator;  // in `neighbours`
  IndexRange thresholds;
};

struct ExactTables {
  const ExactSite* sites = nullptr;
  std::uint32_t site_count = 0;
  const GraphNeighbour* neighbours = nullptr;
  const std::uint32_t* thresholds =
      nullptr;  // for each rank but the last, 2^31 times its cumulative probability
};

// Slots are those of the per-chain tables. A slice is the part of a shared table that the cutset selects.
struct BlockSlice {
  IndexRange entries;  // in `log_weights`
  IndexRange cutset;   // in `neighbours`
  IndexRange slots;
};

// A slice or a child's message. The clique's site varies slowest in it.
struct BlockInput {
  std::uint32_t first_slot;
  std::uint32_t rank_stride;
  IndexRange scope;  // in `neighbours`, without the clique's site
};

struct BlockClique {
  std::uint32_t site;
  std::uint32_t rank_count;
  IndexRange inputs;
  IndexRange message_slots;      // one for each row; empty for a root
  std::uint32_t first_row_slot;  // in `row_slots`
};

struct Block {
  IndexRange slices;
  IndexRange cliques;  // children first
};

struct BlockTables {
  // Stands for minus infinity, so that differences are never NaN.
  static constexpr double min_log_weight = -1e25;

  const Block* blocks = nullptr;
  std::uint32_t block_count = 0;
  std::uint32_t slot_count = 0;
  std::uint32_t mean_row_count = 1;
  const BlockSlice* slices = nullptr;
  const BlockClique* cliques = nullptr;
  const BlockInput* inputs = nullptr;
  const GraphNeighbour* neighbours = nullptr;
  const std::uint32_t* row_slots = nullptr;  // [row][input]: the slot for rank 0
  const void* log_weights = nullptr;
};

// Adds `coupling` to the log density if the later site's value is the earlier one's, or with `flip_bit` set,
// if the two binary values differ.
struct ClusterEdge {
  std::uint32_t later_site;
  std::uint32_t earlier_site;
  std::uint32_t flip_bit;
  std::uint32_t threshold;  // 2^31 (1 - exp(-coupling))
  double coupling;
};

// The sites are divided into strips of consecutive ones, which warps label independently.
struct ClusterTables {
  const ClusterEdge* edges = nullptr;                // sorted by their later site
  const std::uint32_t* first_strip_edges = nullptr;  // with a sentinel
  std::uint32_t strip_count = 0;
  std::uint32_t strip_size = 0;                   // a multiple of 32
  const std::uint32_t* crossing_edges = nullptr;  // the indices of those between two strips
  std::uint32_t crossing_edge_count = 0;
  const double* fields = nullptr;  // [site][value]; null if all values are equally probable
};

// Level 0 is the target, and the last level is the reference, which is drawn from directly.
struct LadderLevel {
  double inverse_temperature;
  double log_ratio_guess;  // of the normalizing constants of this level and the next
};

// The per-level sums of a ladder, which follow the sampler's declared statistics. The first three concern a
// level and the next.
enum class LevelStatistic : std::uint32_t {
  rejection,
  cold_bridge,
  hot_bridge,
  potential,
  acceptance,
  count
};

struct LadderTables {
  const LadderLevel* levels = nullptr;
  std::uint32_t level_count = 0;

  // For a continuous model. The reference is normal with independent coordinates.
  const double* reference_means = nullptr;
  const double* reference_sds = nullptr;
  const double* scales = nullptr;  // [level][coordinate]: the units in which the inner sampler moves

  // For each mode but the heaviest: the affine map to it and then its inverse, with the offset last in each
  // row.
  const double* jump_maps = nullptr;
  const double* jump_log_determinants = nullptr;
  std::uint32_t jump_count = 0;

  constexpr std::uint32_t get_statistic_count() const {
    return level_count * static_cast<std::uint32_t>(LevelStatistic::count);
  }
};

// After the one declared statistic, which counts round trips.
constexpr std::uint32_t get_statistic_index(std::uint32_t level, LevelStatistic statistic) {
  return 1 + level * static_cast<std::uint32_t>(LevelStatistic::count) +
         static_cast<std::uint32_t>(statistic);
}

struct SamplerTables {
  DomainTables domains{};
  ExactTables exact{};
  BlockTables blocks{};
  ClusterTables clusters{};
  LadderTables ladder{};
};

}  // namespace manychain::kernels
