// The program of a single-site sampler: it loads a group's state, updates and records, and stores the state.
#pragma once

#include <utility>

#include "kernels/accumulators/indicator_counts.hpp"
#include "kernels/accumulators/site_sums.hpp"
#include "kernels/launch/group.hpp"
#include "kernels/samplers/scan.hpp"
#include "kernels/samplers/site_updates.hpp"

namespace manychain::kernels {

// A chain's updates are sequential, so the first warp makes all of them. The exception is a fixed order with
// long runs of conditionally independent sites: the other warps update a batch of those in parallel, and the
// first warp records their changes in order. Every code path gives bit-identical results.
template <class Model, class Update>
class SiteChains {
 public:
  using Exec = typename Model::Exec;
  using RealVec = typename Exec::RealVec;
  using DoubleVec = typename Exec::DoubleVec;
  using UInt32Vec = typename Exec::UInt32Vec;
  using Data = typename Model::Data;
  using Parameters = typename Update::Parameters;

  static constexpr bool is_weighted = Weighted<Update>;

  MANYCHAIN_INLINE SiteChains(const Data& data, const Launch& launch, typename Exec::BlockContext context,
                              typename Exec::Workspace& workspace)
      : launch_(launch),
        data_(specialize<Exec>(data)),
        thread_block_(context, workspace),
        words_(workspace.template allocate<uint32_t>(data_.get_word_count())),
        random_words_(workspace.template allocate<uint32_t>(is_simd ? 4 * blocks_per_batch : 0)),
        sums_(workspace.template allocate<double>(launch.layout.dense_slot_count())),
        changed_values_(workspace.template allocate<uint32_t>(2 * get_batch_capacity())),
        deltas_(workspace.template allocate<Delta>(2 * get_batch_capacity())),
        model_(data, words_),
        update_(make_warp_update<Update>(data_, launch.parameters.get<Parameters>(), thread_block_,
                                         is_parallel() ? thread_block_.size() : 1, workspace)) {}

  // In units of two updates.
  static uint32_t get_parallel_work(const Data& data) {
    return is_weighted || data.run_ends == nullptr ? 1 : min(data.mean_run_length / 2, 256U);
  }

  static double compute_site_row(const OpaqueParameters& parameters, const double* log_weights,
                                 uint32_t cardinality, uint32_t current, double* row, double* work) {
    return Update::compute_transition_row(parameters.get<Parameters>(), log_weights, cardinality, current,
                                          row, work);
  }

  StateLayout get_state_layout() const {
    return {data_.get_word_count(), data_.get_word_count() + measured_count + is_weighted};
  }

  MANYCHAIN_HOT_LOOP void run(const Group<Exec>& group) {
    steps_ = group.steps;
    for (const uint32_t i : thread_block_.strided_range(data_.get_word_count()))
      words_.set(i, convert<uint32_t>(group.state[i]));
    for (const uint32_t i : thread_block_.strided_range(launch_.layout.dense_slot_count()))
      sums_.set(i, group.sums[i]);
    thread_block_.barrier();
    const Counts counts(model_, launch_.layout, group.sums, sums_);
    for_each_site([&](uint32_t site, UInt32Vec value) {
      counts.open_interval(site, value, steps_.recorded_step_count);
    });
    thread_block_.barrier();

    if constexpr (Exec::size_class > 0 && !is_weighted) {
      fits_integer_sums(model_.get_max_count(), steps_.recorded_step_count, steps_.step_count)
          ? run_steps<UInt32Vec>(group, counts)
          : run_steps<DoubleVec>(group, counts);
    } else {
      run_steps<DoubleVec>(group, counts);
    }

    thread_block_.barrier();
    const uint32_t end_step_count = steps_.recorded_step_count + steps_.step_count;
    for_each_site(
        [&](uint32_t site, UInt32Vec value) { counts.close_interval(site, value, end_step_count); });
    // Words are stored as signed numbers, which a double holds exactly.
    for (const uint32_t i : thread_block_.strided_range(data_.get_word_count()))
      group.state.set(i, convert<double>(words_[i]));
    for (const uint32_t i : thread_block_.strided_range(launch_.layout.dense_slot_count()))
      group.sums.set(i, sums_[i]);
    thread_block_.barrier();
  }

 private:
  using Counts = IndicatorCounts<Model, is_weighted>;
  using Words = typename Exec::template Array<uint32_t>;
  using Change = typename Model::Change;
  using Delta = ElementOf<decltype(Change::delta)>;

  static constexpr bool is_simd = Exec::Lanes::per_thread > 1;
  static constexpr uint32_t measured_count = Model::template Measures<DoubleVec>::size;
  static constexpr uint32_t words_per_step = is_single<RealVec> ? 2 : 4;
  static constexpr uint32_t steps_per_block = 4 / words_per_step;  // a block is one Philox output
  static constexpr uint32_t blocks_per_batch = 8;                  // in SIMD
  static constexpr uint32_t parallel_steps_per_warp = 8;

  // The first word selects the site, and the others its value.
  using StepWords = std::array<UInt32Vec, words_per_step>;

  MANYCHAIN_INLINE bool is_parallel() const {
    return !is_weighted && thread_block_.size() > 1 && data_.run_ends != nullptr;
  }

  MANYCHAIN_INLINE uint32_t get_batch_capacity() const {
    return is_parallel() ? parallel_steps_per_warp * (thread_block_.size() - 1) : 0;
  }

  static MANYCHAIN_INLINE RandomBlock<UInt32Vec> draw_block(StepRandom<UInt32Vec> random,
                                                            uint32_t first_step) {
    random.step = first_step;
    return random.words(0);
  }

  static MANYCHAIN_INLINE StepWords get_step_words(const RandomBlock<UInt32Vec>& block, bool is_second) {
    if constexpr (steps_per_block == 1) {
      return block;
    } else {
      return {is_second ? block[2] : block[0], is_second ? block[3] : block[1]};
    }
  }

  template <class Count>
  MANYCHAIN_INLINE void run_steps(const Group<Exec>& group, const Counts& counts) {
    if (!thread_block_.is_first_warp()) {
      if (is_parallel()) update_batches(group, counts);
      return;
    }
    const auto measured_state = group.state.from(data_.get_word_count());
    SiteSums<Model, Count> sums(launch_.layout, steps_.recorded_step_count, sums_, measured_state);
    if constexpr (is_weighted) update_.initialize_rates(model_);
    if (is_parallel()) {
      record_batches(sums);
    } else if constexpr (is_simd) {
      update_in_simd(group, counts, sums);
    } else {
      update_in_warp<Exec::size_class != 0 && !is_weighted &&
                     (std::is_same_v<Count, UInt32Vec> || !HasIndicators<Model>)>(group, counts, sums);
    }
    sums.finish(measured_state);
    if constexpr (is_weighted) measured_state.set(measured_count, update_.weight());
  }

  // Philox blocks are generated in batches, so that their rounds overlap.
  MANYCHAIN_INLINE void update_in_simd(const Group<Exec>& group, const Counts& counts, auto& sums) {
    uint32_t position = steps_.first_step % data_.site_count;
    const uint32_t end = steps_.first_step + steps_.step_count;
    for (uint32_t step = steps_.first_step; step < end;) {
      const uint32_t batch_start = step - step % steps_per_block;
      const uint32_t batch_end = min(end, batch_start + blocks_per_batch * steps_per_block);
      for (uint32_t first = batch_start; first < batch_end; first += steps_per_block) {
        const RandomBlock<UInt32Vec> block = draw_block(group.random, first);
        unrolled<4>([&](int i) { random_words_.set((first - batch_start) * words_per_step + i, block[i]); });
      }
      for (; step < batch_end; ++step) {
        StepWords random;
        unrolled<words_per_step>(
            [&](int i) { random[i] = random_words_[(step - batch_start) * words_per_step + i]; });
        update_site<true>(select_site(group, step, position, random), random, counts, sums);
        if (++position == data_.site_count) position = 0;
      }
    }
  }

  template <bool HasUnthinnedLoops>
  MANYCHAIN_INLINE void update_in_warp(const Group<Exec>& group, const Counts& counts, auto& sums) {
    uint32_t position = steps_.first_step % data_.site_count;
    const auto advance_position = [&] {
      return std::exchange(position, position + 1 == data_.site_count ? 0 : position + 1);
    };
    const uint32_t end = steps_.first_step + steps_.step_count;
    uint32_t step = steps_.first_step;
    RandomBlock<UInt32Vec> block = draw_block(group.random, step - step % steps_per_block);
    // The fast path has no branch except the loop's, and generates the next block while the updates wait for
    // memory.
    const auto update_unthinned_blocks = [&](auto get_site) {
      MANYCHAIN_KEEP_LOOP
      for (; end - step >= steps_per_block; step += steps_per_block) {
        const RandomBlock<UInt32Vec> current =
            std::exchange(block, draw_block(group.random, step + steps_per_block));
        unrolled<steps_per_block>([&](int i) {
          const StepWords random = get_step_words(current, i == 1);
          update_site<false>(get_site(random[0]), random, counts, sums);
        });
      }
    };
    MANYCHAIN_KEEP_LOOP
    while (step < end) {
      if constexpr (HasUnthinnedLoops) {
        if (launch_.layout.stride_count == 1 && step % steps_per_block == 0) {
          if (data_.scan == Scan::random)
            update_unthinned_blocks([&](UInt32Vec word) { return index_below(data_.site_count, word); });
          if (data_.scan == Scan::fixed_order)
            update_unthinned_blocks(
                [&](UInt32Vec /*word*/) { return data_.get_ordered_site(advance_position()); });
          if (step == end) break;
        }
      }
      const StepWords random = get_step_words(block, step % steps_per_block == 1);
      update_site<true>(select_site(group, step, advance_position(), random), random, counts, sums);
      if (++step % steps_per_block == 0) block = draw_block(group.random, step);
    }
  }

  template <bool IsThinned>
  MANYCHAIN_INLINE void update_site(UInt32Vec index, const StepWords& random, const Counts& counts,
                                    auto& sums) {
    const auto site = model_.get_neighbourhood(index);
    const Change change = draw_change(site, random);
    PackedSites<Exec>(data_, words_).set(site, change.from ^ change.to);
    if constexpr (is_weighted) update_.update_rates(model_, index);
    counts.template move<IsThinned>(site, change.from, change.to, sums.get_recorded_step_count());
    sums.template add_step<IsThinned>(model_, change, get_weight(update_));
  }

  MANYCHAIN_INLINE Change draw_change(const typename Model::Neighbourhood& site, const StepWords& random) {
    return model_.get_change(site, update_(model_, site, random[1], random[words_per_step - 1]));
  }

  MANYCHAIN_INLINE UInt32Vec select_site(const Group<Exec>& group, uint32_t step, uint32_t position,
                                         const StepWords& random) const {
    if constexpr (is_weighted) {
      StepRandom<UInt32Vec> step_random = group.random;
      step_random.step = step;
      return update_.select_site(random[0], words_per_step == 4 ? random[words_per_step / 2] : UInt32Vec(0),
                                 step_random);
    } else {
      return select_next_site(data_, words_, position, random[0]);
    }
  }

  // Consecutive steps within one run of independent sites. The batches' changes are double-buffered.
  struct Batch {
    uint32_t first_step;
    uint32_t position;  // of that step in its sweep
    uint32_t step_count;
    uint32_t first_slot;
  };

  template <class Visit>
  MANYCHAIN_INLINE void for_each_batch(Visit visit) const {
    const uint32_t end = steps_.first_step + steps_.step_count;
    for (Batch batch{steps_.first_step, steps_.first_step % data_.site_count, 0, 0};
         batch.first_step < end;) {
      // A batch that starts at a Philox block's second step is one step shorter, so that the next batch is
      // aligned.
      const uint32_t capacity = get_batch_capacity() - batch.first_step % steps_per_block;
      batch.step_count =
          min(min(end - batch.first_step, data_.run_ends[batch.position] - batch.position), capacity);
      visit(batch);
      batch.first_step += batch.step_count;
      batch.position += batch.step_count;
      if (batch.position == data_.site_count) batch.position = 0;
      batch.first_slot = get_batch_capacity() - batch.first_slot;
    }
  }

  // Several sites share a word, so a batch's changes are written only after all its sites have been read.
  MANYCHAIN_INLINE void update_batches(const Group<Exec>& group, const Counts& counts) {
    if constexpr (!is_simd && !is_weighted) {
      const uint32_t worker = thread_block_.warp_index() - 1;
      const uint32_t worker_count = thread_block_.size() - 1;
      for_each_batch([&](const Batch& batch) {
        const uint32_t skipped_count = batch.first_step % steps_per_block;
        for (const uint32_t first : StridedRange(worker * steps_per_block, skipped_count + batch.step_count,
                                                 worker_count * steps_per_block)) {
          const RandomBlock<UInt32Vec> block =
              draw_block(group.random, batch.first_step - skipped_count + first);
          unrolled<steps_per_block>([&](int i) {
            const uint32_t offset = first + i - skipped_count;  // wraps around before the batch
            if (offset >= batch.step_count) return;
            const auto site = model_.get_neighbourhood(data_.get_ordered_site(batch.position + offset));
            const Change change = draw_change(site, get_step_words(block, i == 1));
            changed_values_.set(batch.first_slot + offset, change.from | change.to << 16);
            deltas_.set(batch.first_slot + offset, change.delta);
            counts.template move<true>(
                site, change.from, change.to,
                steps_.recorded_step_count + (batch.first_step - steps_.first_step) + offset);
          });
        }
        thread_block_.diverged_barrier();
        MANYCHAIN_UNROLL_BY(4)
        for (uint32_t offset = worker; offset < batch.step_count; offset += worker_count) {
          const uint32_t site = data_.get_ordered_site(batch.position + offset);
          const Change change = load_change(batch.first_slot + offset);
          Exec::Lanes::xor_atomically(words_.address(data_.get_word_index(site)),
                                      (change.from ^ change.to) << data_.get_bit_shift(site));
        }
        thread_block_.diverged_barrier();
      });
    }
  }

  // The first warp records a batch while the other warps update the next.
  MANYCHAIN_INLINE void record_batches(auto& sums) const {
    if constexpr (!is_simd && !is_weighted) {
      for_each_batch([&](const Batch& batch) {
        thread_block_.diverged_barrier();
        thread_block_.diverged_barrier();
        const uint32_t end = batch.first_slot + batch.step_count;
        if (launch_.layout.stride_count == 1) {
          MANYCHAIN_UNROLL_BY(8)
          for (uint32_t slot = batch.first_slot; slot < end; ++slot)
            sums.template add_step<false>(model_, load_change(slot), Unweighted());
        } else {
          MANYCHAIN_KEEP_LOOP
          for (uint32_t slot = batch.first_slot; slot < end; ++slot)
            sums.template add_step<true>(model_, load_change(slot), Unweighted());
        }
      });
    }
  }

  MANYCHAIN_INLINE Change load_change(uint32_t slot) const {
    const UInt32Vec values = changed_values_[slot];
    return {values & UInt32Vec(0xFFFF), values >> 16, deltas_[slot]};
  }

  template <class Visit>
  MANYCHAIN_INLINE void for_each_site(Visit visit) const {
    if (launch_.layout.indicator_count == 0) return;
    for (const uint32_t site : thread_block_.strided_range(data_.site_count))
      visit(site, data_.get_value(site, words_));
  }

  const Launch& launch_;
  Segment steps_;
  SiteData data_;
  typename Exec::ThreadBlock thread_block_;
  Words words_;
  Words random_words_;
  typename Exec::template Array<double> sums_;
  Words changed_values_;  // the old value in the low half, and the new one in the high half
  typename Exec::template Array<Delta> deltas_;
  Model model_;
  Update update_;
};

}  // namespace manychain::kernels
