// The programs of the discrete samplers whose step may change every site.
//
// A Sweep is constructed from (data, tables, thread_block, workspace), and has
// sweep(thread_block, state, inverse_temperature, random). Every warp calls that between two barriers, unless
// the class declares is_warp_private.
#pragma once

#include "kernels/accumulators/indicator_counts.hpp"
#include "kernels/accumulators/thinning.hpp"
#include "kernels/launch/group.hpp"
#include "kernels/launch/replica_exchange.hpp"
#include "kernels/samplers/site_state.hpp"

namespace manychain::kernels {

// Stores and records a whole state, in the layout of a single-site sampler's.
template <class Model>
class StateRecorder {
 public:
  using Exec = typename Model::Exec;
  using DoubleVec = typename Exec::DoubleVec;
  using Words = typename Exec::template Array<uint32_t>;

  static constexpr uint32_t measured_count = Model::template Measures<DoubleVec>::size;

  MANYCHAIN_INLINE StateRecorder(const typename Model::Data& data, const SumLayout& layout)
      : data_(data), layout_(layout) {}

  MANYCHAIN_INLINE uint32_t get_slot_count() const { return data_.get_word_count() + measured_count; }

  // Every warp must call it after a barrier, and it ends with one.
  MANYCHAIN_HOT_LOOP void record(const typename Exec::ThreadBlock& thread_block, const Group<Exec>& group,
                                 Words words, uint32_t stride_mask) const {
    const Model model(data_, words);
    DoubleVec change(0);
    for (const uint32_t i : thread_block.strided_range(data_.get_site_word_count())) {
      change = change + abs(convert<double>(words[i]) - group.state[i]);
      group.state.set(i, convert<double>(words[i]));
    }
    if constexpr (HasIndicators<Model>) {
      for_each_stride(layout_.indicator_count > 0 ? stride_mask : 0, [&](uint32_t stride) {
        for (const uint32_t site : thread_block.strided_range(data_.site_count)) {
          add_to_indicators<Exec>(group.sums.from(layout_.count_slot(stride, 0)), model.get_graph_site(site),
                                  convert<double>(data_.get_value(site, words)), DoubleVec(1));
        }
      });
    }
    const std::array<DoubleVec, measured_count> measures = model.compute_measures(thread_block);
    change = thread_block.sum(change);
    if (!thread_block.is_first_warp()) return;
    const auto add = [&](uint32_t slot, DoubleVec term) {
      Exec::Lanes::add_in_place(group.sums.address(slot), term);
    };
    add(SumLayout::moves_slot, min(change, DoubleVec(1)));
    unrolled<measured_count>([&](int i) {
      record_moments(layout_, stride_mask, i, measures[i], Unweighted(), add);
      group.state.set(data_.get_word_count() + i, measures[i]);
    });
  }

 private:
  const typename Model::Data& data_;
  const SumLayout& layout_;
};

template <class Model, class Sweep>
class SweepChains {
 public:
  using Exec = typename Model::Exec;
  using Parameters = NoParameters;

  MANYCHAIN_INLINE SweepChains(const typename Model::Data& data, const Launch& launch,
                               typename Exec::BlockContext context, typename Exec::Workspace& workspace)
      : launch_(launch),
        data_(data),
        thread_block_(context, workspace),
        words_(workspace.template allocate<uint32_t>(data.get_word_count())),
        sweep_(data, launch.tables, thread_block_, workspace),
        recorder_(data, launch.layout) {}

  static uint32_t get_parallel_work(const SiteData& data, const SamplerTables& tables) {
    return Sweep::get_parallel_work(data, tables);
  }

  StateLayout get_state_layout() const { return {data_.get_word_count(), recorder_.get_slot_count()}; }

  MANYCHAIN_INLINE void run(Group<Exec> group) {
    for (const uint32_t i : thread_block_.strided_range(data_.get_site_word_count()))
      words_.set(i, convert<uint32_t>(group.state[i]));
    thread_block_.barrier();
    Thinning thinning(launch_.layout, group.steps.recorded_step_count);
    for (uint32_t step = 0; step < group.steps.step_count; ++step, ++group.random.step) {
      sweep_.sweep(thread_block_, {data_, words_}, 1, group.random);
      thread_block_.barrier();
      recorder_.record(thread_block_, group, words_, thinning.advance());
    }
  }

 private:
  const Launch& launch_;
  const typename Model::Data& data_;
  typename Exec::ThreadBlock thread_block_;
  typename Exec::template Array<uint32_t> words_;
  Sweep sweep_;
  StateRecorder<Model> recorder_;
};

}  // namespace manychain::kernels
