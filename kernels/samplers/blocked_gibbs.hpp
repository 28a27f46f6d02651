// Blocked Gibbs: an exact draw of all sites outside a cutset, by sum-product in each chain.
#pragma once

#include "kernels/random/step_random.hpp"
#include "kernels/samplers/site_state.hpp"
#include "kernels/samplers/site_updates.hpp"

namespace manychain::kernels {

// A sweep; see SweepChains. Step t takes block t modulo their number. Tables hold log weights, since weights
// would leave the range of float. The warps divide each message's rows, and the first warp draws the sites.
template <class Model>
class BlockedGibbs {
 public:
  using Exec = typename Model::Exec;
  using Scalar = typename Exec::Scalar;
  using RealVec = typename Exec::RealVec;
  using UInt32Vec = typename Exec::UInt32Vec;
  using ThreadBlock = typename Exec::ThreadBlock;

  MANYCHAIN_INLINE BlockedGibbs(const typename Model::Data& data, const SamplerTables& tables,
                                const ThreadBlock& /*thread_block*/, typename Exec::Workspace& workspace)
      : tables_(tables),
        weights_(workspace.template allocate<Scalar>(data.max_cardinality)),
        slots_(workspace.template allocate_global<Scalar>(tables.blocks.slot_count)) {}

  static uint32_t get_parallel_work(const SiteData& /*data*/, const SamplerTables& tables) {
    return min(tables.blocks.mean_row_count, 256U);
  }

  MANYCHAIN_HOT_LOOP void sweep(const ThreadBlock& thread_block, const SiteState<Exec> state,
                                double inverse_temperature, const StepRandom<UInt32Vec>& random) const {
    const BlockTables& tables = tables_.blocks;
    const Block block = tables.blocks[random.step % tables.block_count];
    if (thread_block.is_first_warp()) state.convert_values_to_ranks(tables_.domains);
    thread_block.barrier();
    for (const uint32_t slice : thread_block.strided_range(block.slices.begin, block.slices.end))
      load_slice(tables.slices[slice], state, RealVec(inverse_temperature));
    for (uint32_t clique = block.cliques.begin; clique < block.cliques.end; ++clique) {
      thread_block.barrier();
      compute_message(thread_block, tables.cliques[clique], state);
    }
    thread_block.barrier();
    if (!thread_block.is_first_warp()) return;
    const uint32_t clique_count = block.cliques.end - block.cliques.begin;
    for (uint32_t first = 0; first < clique_count; first += 4) {
      std::array<RealVec, 4> u = random.template uniforms<Scalar>(first / 4);
      MANYCHAIN_KEEP_LOOP
      for (uint32_t i = first; i < min(first + 4, clique_count); ++i) {
        draw_site(tables.cliques[block.cliques.end - 1 - i], state, u[0]);
        u = {u[1], u[2], u[3], u[0]};
      }
    }
    state.convert_ranks_to_values(tables_.domains);
  }

 private:
  MANYCHAIN_INLINE void load_slice(const BlockSlice slice, const SiteState<Exec>& state,
                                   RealVec factor) const {
    const Scalar* const table = static_cast<const Scalar*>(tables_.blocks.log_weights) + slice.entries.begin;
    const UInt32Vec first_entry = state.compute_offset(tables_.blocks.neighbours, slice.cutset);
    for (uint32_t entry = 0; entry < slice.slots.end - slice.slots.begin; ++entry) {
      const RealVec log_weight =
          slice.cutset.begin == slice.cutset.end
              ? RealVec(table[entry])
              : look_up_padded<typename Exec::Lanes>(table, slice.entries.end - slice.entries.begin,
                                                     first_entry + UInt32Vec(entry));
      slots_.set(slice.slots.begin + entry, factor * log_weight);
    }
  }

  // Each chain's slot for rank 0 of the clique's site.
  MANYCHAIN_INLINE UInt32Vec locate_row(const BlockInput& input, const SiteState<Exec>& state) const {
    return UInt32Vec(input.first_slot) + state.compute_offset(tables_.blocks.neighbours, input.scope);
  }

  // A message is relative to the present state's entry, which is finite and keeps it small.
  MANYCHAIN_INLINE void compute_message(const ThreadBlock& thread_block, const BlockClique clique,
                                        const SiteState<Exec>& state) const {
    const uint32_t row_count = clique.message_slots.end - clique.message_slots.begin;
    if (thread_block.warp_index() >= row_count) return;
    const BlockInput* const inputs = tables_.blocks.inputs + clique.inputs.begin;
    const uint32_t input_count = clique.inputs.end - clique.inputs.begin;
    RealVec offset(0);
    for (uint32_t i = 0; i < input_count; ++i) {
      offset = offset - slots_.gather_any(locate_row(inputs[i], state) +
                                          state.get_value(clique.site) * UInt32Vec(inputs[i].rank_stride));
    }
    const uint32_t* const all_row_slots = tables_.blocks.row_slots + clique.first_row_slot;
    const typename Exec::Vector slots = slots_;
    for (const uint32_t row : thread_block.strided_range(row_count)) {
      const uint32_t* const row_slots = all_row_slots + std::size_t{row} * input_count;
      RealVec first = offset;
      RealVec second = offset;
      for (uint32_t i = 0; i < input_count; ++i) {
        first = first + slots[row_slots[i]];
        second = second + slots[row_slots[i] + inputs[i].rank_stride];
      }
      RealVec largest = max(first, second);
      RealVec total = RealVec(1) + exp(min(first, second) - largest);
      for (uint32_t rank = 2; rank < clique.rank_count; ++rank) {
        RealVec term = offset;
        for (uint32_t i = 0; i < input_count; ++i)
          term = term + slots[row_slots[i] + rank * inputs[i].rank_stride];
        const RealVec ratio = exp(-abs(term - largest));
        total = select(term > largest, fma(total, ratio, RealVec(1)), total + ratio);
        largest = max(largest, term);
      }
      slots.set(clique.message_slots.begin + row, largest + log(total));
    }
  }

  MANYCHAIN_INLINE void draw_site(const BlockClique clique, const SiteState<Exec>& state, RealVec u) const {
    for (uint32_t rank = 0; rank < clique.rank_count; ++rank) weights_.set(rank, RealVec(0));
    for (uint32_t i = clique.inputs.begin; i < clique.inputs.end; ++i) {
      const BlockInput input = tables_.blocks.inputs[i];
      const UInt32Vec row = locate_row(input, state);
      for (uint32_t rank = 0; rank < clique.rank_count; ++rank)
        weights_.add(rank, slots_.from(rank * input.rank_stride).gather_any(row));
    }
    state.set_value(clique.site, draw_from_log_weights(weights_, clique.rank_count, u));
  }

  const SamplerTables& tables_;
  typename Exec::Vector weights_;
  typename Exec::Vector slots_;
};

}  // namespace manychain::kernels
