// The program of a continuous transition: it loads a group's state, runs and records the steps, and stores
// the state.
#pragma once

#include "kernels/accumulators/thinning.hpp"
#include "kernels/integrators/point.hpp"
#include "kernels/launch/group.hpp"
#include "kernels/samplers/acceptance.hpp"

namespace manychain::kernels {

// The transition of a module's evaluator, which has no step.
template <class Model>
struct Evaluation {
  using Parameters = NoParameters;
  static constexpr CachedFields cached_fields = CachedFields::gradient;

  MANYCHAIN_INLINE Evaluation(uint32_t /*dimension*/, typename Model::Exec::Workspace& /*workspace*/) {}
};

// Calls add(slot, term) for each diagnostic slot.
template <class DoubleVec>
MANYCHAIN_INLINE void record_outcome(const auto& outcome, DoubleVec rejection_count, auto add) {
  add(SumLayout::stalled_slot,
      select(rejection_count > DoubleVec(SumLayout::stall_step_count), DoubleVec(1), DoubleVec(0)));
  add(SumLayout::moves_slot, convert<double>(outcome.moved));
  add(SumLayout::acceptance_slot, convert<double>(outcome.acceptance));
  add(SumLayout::divergences_slot, convert<double>(outcome.diverged));
}

template <class Model, class Transition>
class ContinuousChains {
 public:
  using Exec = typename Model::Exec;
  using Scalar = typename Exec::Scalar;
  using DoubleVec = typename Exec::DoubleVec;
  using Parameters = typename Transition::Parameters;

  static constexpr bool is_weighted = Weighted<Transition>;
  // Declared by a transition whose number of evaluations in a step depends on the group's chains.
  static constexpr bool has_variable_length = requires { requires Transition::has_variable_length; };

  MANYCHAIN_INLINE ContinuousChains(const typename Model::Data& data, const Launch& launch,
                                    typename Exec::BlockContext context, typename Exec::Workspace& workspace)
      : launch_(launch),
        thread_block_(context, workspace),
        model_(data, thread_block_, workspace),
        transition_(model_.dimension(), workspace),
        point_{workspace.template allocate<Scalar>(model_.dimension()),
               workspace.template allocate<Scalar>(caches_gradient ? model_.dimension() : 0), DoubleVec(0)} {}

  static uint32_t get_parallel_work(const typename Model::Data& data) {
    return Model::get_parallel_work(data);
  }

  static MANYCHAIN_INLINE SplitRequirements get_split_requirements(const typename Model::Data& data)
    requires requires { Model::get_split_requirements(data); }
  {
    return Model::get_split_requirements(data);
  }

  static const auto& get_statistic_names()
    requires requires { Transition::statistic_names; }
  {
    static_assert(!is_weighted, "a weighted sampler cannot declare statistics");
    return Transition::statistic_names;
  }

  StateLayout get_state_layout() const {
    return StateLayout::make_continuous(model_.dimension(), launch_.layout.measured_count + is_weighted,
                                        Transition::cached_fields >= CachedFields::log_density);
  }

  MANYCHAIN_HOT_LOOP void run(Group<Exec> group) {
    load(group);
    if constexpr (requires { &Transition::step; }) run_steps(group);
    thread_block_.wait_for_splits();  // every split has now loaded the state
    if (thread_block_.is_first_split()) store(group.state);
  }

 private:
  static constexpr bool caches_gradient = Transition::cached_fields >= CachedFields::gradient;

  MANYCHAIN_INLINE Parameters get_parameters() const {
    Parameters parameters = launch_.parameters.get<Parameters>();
    if constexpr (std::is_base_of_v<StepParameters, Parameters>) {
      if (launch_.adapted_step != nullptr) {
        parameters.step_size = launch_.adapted_step->step_size;
        parameters.max_gradient_norm = launch_.adapted_step->max_gradient_norm;
      }
    }
    return parameters;
  }

  MANYCHAIN_INLINE void run_steps(Group<Exec>& group) {
    const auto add = [&](uint32_t slot, DoubleVec term) {
      if (thread_block_.is_first_split()) Exec::Lanes::add_in_place(group.sums.address(slot), term);
    };
    if constexpr (is_weighted) transition_.update_rates(model_, thread_block_, get_parameters(), point_);
    Thinning thinning(launch_.layout, group.steps.recorded_step_count);
    const uint32_t end = group.steps.first_step + group.steps.step_count;
    for (; group.random.step < end; ++group.random.step) {
      const auto outcome = transition_.step(model_, thread_block_, get_parameters(), group.random, point_);
      const uint32_t stride_mask = thinning.advance();
      const auto weight = get_weight(transition_);
      rejection_count_ = select_moved(outcome, DoubleVec(0), rejection_count_ + DoubleVec(1));
      if (thread_block_.is_first_warp()) {
        record_outcome(outcome, rejection_count_, add);
        record_statistics(outcome, add);
        record_weight(launch_.layout, stride_mask, weight, add);
      }
      model_.report(point_.position, [&](uint32_t quantity, typename Exec::RealVec value) {
        record_moments(launch_.layout, stride_mask, quantity, convert<double>(value), weight, add);
      });
    }
  }

  MANYCHAIN_INLINE void record_statistics([[maybe_unused]] const auto& outcome,
                                          [[maybe_unused]] auto add) const {
    if constexpr (requires { outcome.statistics; }) {
      unrolled<static_cast<int>(std::tuple_size_v<decltype(outcome.statistics)>)>(
          [&](int i) { add(launch_.layout.statistic_slot(i), convert<double>(outcome.statistics[i])); });
    }
  }

  MANYCHAIN_INLINE void load(const Group<Exec>& group) {
    const auto state = group.state;
    const StateLayout& layout = launch_.plan.state;
    for (const uint32_t j : thread_block_.strided_range(model_.dimension())) {
      point_.position.set(j, convert<Scalar>(state[j]));
      if constexpr (caches_gradient) point_.gradient.set(j, convert<Scalar>(state[layout.gradient_slot + j]));
    }
    point_.log_density = state[layout.log_density_slot];
    rejection_count_ = state[layout.rejection_count_slot];
    if (!group.steps.is_cache_stale) return;
    if constexpr (Transition::cached_fields == CachedFields::optimum) {
      transition_.fill_cache(model_, thread_block_, get_parameters(), group.random, point_);
    } else if constexpr (Transition::cached_fields == CachedFields::gradient) {
      point_.log_density = model_.log_density_and_gradient(point_.position, point_.gradient);
    } else if constexpr (Transition::cached_fields == CachedFields::log_density) {
      point_.log_density = model_.log_density(point_.position);
    }
  }

  MANYCHAIN_INLINE void store(typename Group<Exec>::Slots state) const {
    const StateLayout& layout = launch_.plan.state;
    thread_block_.barrier();
    for (const uint32_t j : thread_block_.strided_range(model_.dimension())) {
      state.set(j, convert<double>(point_.position[j]));
      if constexpr (caches_gradient) state.set(layout.gradient_slot + j, convert<double>(point_.gradient[j]));
    }
    if (thread_block_.is_first_warp()) {
      state.set(layout.log_density_slot, point_.log_density);
      state.set(layout.rejection_count_slot, rejection_count_);
      if constexpr (is_weighted) state.set(layout.slot_count - 1, transition_.weight());
    }
    model_.report(point_.position, [&](uint32_t quantity, typename Exec::RealVec value) {
      state.set(layout.measured_slot + quantity, convert<double>(value));
    });
  }

  const Launch& launch_;
  typename Exec::ThreadBlock thread_block_;
  Model model_;
  Transition transition_;
  Point<Exec> point_;
  DoubleVec rejection_count_{0};
};

}  // namespace manychain::kernels
