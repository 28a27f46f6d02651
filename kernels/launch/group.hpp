// One thread's view of one group of chains, and the launch loop that every sampler runs in.
#pragma once

#include "kernels/launch/module.hpp"
#include "kernels/random/step_random.hpp"

namespace manychain::kernels {

// The padding lanes after the batch's last chain duplicate that chain.
template <class Exec>
struct Group {
  using Slots = typename Exec::template Array<double>;
  static constexpr uint32_t width = Exec::Lanes::group_width;

  MANYCHAIN_INLINE Group(const Launch& launch, Segment segment, uint32_t group, uint32_t lane)
      : state(launch.state + std::size_t{group} * launch.plan.state.slot_count * width + lane),
        sums(launch.sums + std::size_t{group} * launch.layout.slot_count() * width + lane),
        random{launch.seed, launch.stream,
               min(Exec::Lanes::iota_from(launch.first_chain + group * width + lane),
                   typename Exec::UInt32Vec(launch.chain_count - 1)),
               segment.first_step},
        steps(segment) {}

  Slots state;
  Slots sums;
  StepRandom<typename Exec::UInt32Vec> random;
  Segment steps;
};

// A Program loads a group's state, runs a segment's steps while it adds to the sums, and stores the state. A
// segment ends at each step at which a draw buffer stores a draw.
template <class Program>
MANYCHAIN_INLINE void run_group(Program& program, const Launch& launch,
                                const typename Program::Exec::BlockContext& context, uint32_t group_index,
                                uint32_t lane) {
  using View = Group<typename Program::Exec>;
  for (uint32_t completed_count = 0;;) {
    Segment segment{launch.steps.first_step + completed_count, launch.steps.step_count - completed_count,
                    launch.steps.recorded_step_count + completed_count,
                    launch.steps.is_cache_stale && completed_count == 0};
    for (const DrawBuffer& buffer : launch.draw_buffers)
      segment.step_count = min(segment.step_count, buffer.count_steps_to_next(segment.recorded_step_count));
    program.run(View(launch, segment, group_index, lane));
    if (segment.step_count == 0) return;
    completed_count += segment.step_count;

    context.barrier();
    const View group(launch, segment, group_index, lane);
    MANYCHAIN_KEEP_LOOP
    for (const DrawBuffer& buffer : launch.draw_buffers) {
      if (context.is_first_split()) {
        buffer.write(launch.steps.recorded_step_count + completed_count,
                     launch.first_chain + group_index * View::width + lane, group.state, group.sums,
                     context.warp_index(), context.size());
      }
    }
    if (completed_count == launch.steps.step_count) return;
    context.barrier();
    context.wait_for_splits();  // the other splits load the state that the first has stored
  }
}

}  // namespace manychain::kernels
