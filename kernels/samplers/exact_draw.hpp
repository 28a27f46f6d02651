// An independent draw of all sites, from the roots of a junction tree down.
#pragma once

#include "kernels/random/step_random.hpp"
#include "kernels/samplers/site_state.hpp"

namespace manychain::kernels {

// A sweep; see SweepChains. Each site depends on earlier ones, so the first warp draws all of them.
template <class Model>
class ExactDraw {
 public:
  using Exec = typename Model::Exec;
  using UInt32Vec = typename Exec::UInt32Vec;

  MANYCHAIN_INLINE ExactDraw(const typename Model::Data& /*data*/, const SamplerTables& tables,
                             const typename Exec::ThreadBlock& /*thread_block*/,
                             typename Exec::Workspace& /*workspace*/)
      : tables_(tables) {}

  static uint32_t get_parallel_work(const SiteData& /*data*/, const SamplerTables& /*tables*/) { return 1; }

  MANYCHAIN_HOT_LOOP void sweep(const typename Exec::ThreadBlock& thread_block, const SiteState<Exec> state,
                                double /*inverse_temperature*/, const StepRandom<UInt32Vec>& random) const {
    if (!thread_block.is_first_warp()) return;
    const ExactTables tables = tables_.exact;
    state.clear();
    for (uint32_t first = 0; first < tables.site_count; first += 4) {
      const auto words = random.words(first / 4);
      MANYCHAIN_UNROLL
      for (uint32_t i = 0; i < 4; ++i) {
        if (first + i >= tables.site_count) break;
        const ExactSite site = tables.sites[first + i];
        state.set_value(
            site.site,
            search_row(tables, site, state.compute_offset(tables.neighbours, site.separator), words[i] >> 1));
      }
    }
    state.convert_ranks_to_values(tables_.domains);
  }

 private:
  // Binary search for the number of the row's thresholds that are at most `word`. That is never a rank of
  // probability zero.
  static MANYCHAIN_INLINE UInt32Vec search_row(const ExactTables& tables, const ExactSite& site,
                                               UInt32Vec row_start, UInt32Vec word) {
    UInt32Vec entry = row_start;
    for (uint32_t size = site.rank_count; size > 1; size -= size / 2) {
      const UInt32Vec threshold = look_up<typename Exec::Lanes>(tables.thresholds + site.thresholds.begin,
                                                                site.thresholds.end - site.thresholds.begin,
                                                                entry + UInt32Vec(size / 2 - 1));
      entry = select(threshold > word, entry, entry + UInt32Vec(size / 2));
    }
    return entry - row_start;
  }

  const SamplerTables& tables_;
};

}  // namespace manychain::kernels
