// One sampler's part of a run's state.
#pragma once

#include "host/diagnostics/chain_view.hpp"
#include "host/diagnostics/convergence.hpp"
#include "host/driver/draw_spool.hpp"
#include "host/driver/step_timer.hpp"

namespace manychain {

struct SamplerRun {
  ChainBatch batch;
  std::uint32_t launch_step_count;  // doubles while launches are short
  Window window;
  SamplerPointer sampler{};
  Coordinates coordinates{};
  std::optional<DeviceSampler> evaluator{};
  std::uint32_t target_step_count = 0;  // of the window
  std::uint32_t steps_per_turn = 1;     // the samplers of a run record equal numbers of turns
  std::uint32_t attempt_count = 0;      // how often sampling has begun
  bool is_warmup_complete = false;      // stays false if the warm-up ends at a limit
  Trace trace{};
  std::shared_ptr<DrawSpool> draws{};
  StepTimer timer{};
  double tuning_seconds = 0;
  double discarded_seconds = 0;            // of the steps before the window
  double warmup_autocorrelation_time = 0;  // a very short window underestimates its own

  // Not serialized, because a resumed run repeats the checks.
  Diagnostics warmup_diagnostics{};  // of the last warm-up window that was checked
  Diagnostics diagnostics{};         // of the current window, once it has been checked

  ChainView get_view() const {
    return {*sampler, coordinates, evaluator, batch, window, trace, launch_step_count};
  }

  // Turns the window into warm-up, and begins one of `step_count` steps. An adapted step size is halved if
  // the old window had stuck, frozen or divergent chains.
  void restart(std::uint32_t step_count, const TraceRequest& request = {});

  void update_window(bool is_midpoint);

  // Ends the window at the current step. Before the target, the run then differs from an uninterrupted one.
  void close();

  // Omits what `batch` and `draws` are created from, so they must exist before reading.
  void serialize(Archive& archive);
};

// An empty window that knows the rounding errors of the model's quantities.
Window make_window(const Model& model, Precision precision, const CostEstimate& cost);

// Runs both parts in one launch each, with no trace and no midpoint.
Window run_window(ChainBatch& batch, std::uint32_t warmup_step_count, std::uint32_t step_count);

}  // namespace manychain
