// The measured quantities of a single-site sampler and their unthinned sums, which stay in registers during a
// launch.
#pragma once

#include <array>

#include "kernels/accumulators/thinning.hpp"
#include "kernels/models/site_measures.hpp"

namespace manychain::kernels {

// Whether step_count values of at most max_count sum to less than 2^31, and the squares of all recorded
// values to less than 2^53. Integer sums are then bit-identical to sums in double.
MANYCHAIN_INLINE bool fits_integer_sums(double max_count, uint32_t recorded_step_count, uint32_t step_count) {
  return max_count * (step_count + 1.0) < 0x1p31 &&
         max_count * max_count * (static_cast<double>(recorded_step_count) + step_count) < 0x1p53;
}

// The sum of one quantity and of its squares. In double, they continue from the stored sums.
template <class Value>
struct RunningMoments {
  Value sum;
  Value squares;

  MANYCHAIN_INLINE void load(const auto& slots) { *this = {slots[0], slots[1]}; }
  MANYCHAIN_INLINE void add(Value value, auto weight) {
    const Value weighted = weight * value;
    *this = {sum + weighted, squares + weighted * value};
  }
  MANYCHAIN_INLINE void store(const auto& slots) const {
    slots.set(0, sum);
    slots.set(1, squares);
  }
};

template <>
struct RunningMoments<uint32_t> {
  uint32_t sum;
  uint64_t squares;

  MANYCHAIN_INLINE void load(const auto& /*slots*/) { *this = {0, 0}; }
  MANYCHAIN_INLINE void add(uint32_t value, Unweighted /*weight*/) {
    *this = {sum + value, squares + uint64_t{value} * value};
  }
  MANYCHAIN_INLINE void store(const auto& slots) const {
    slots.add(0, static_cast<double>(sum));
    slots.add(1, static_cast<double>(squares));
  }
};

// Applies one chain's changes to its measured quantities, and adds each step to the dense sums. The sums of
// stride 1 are written to `sums` only by `finish`.
template <class Model, class Count>
class SiteSums {
 public:
  using Exec = typename Model::Exec;
  using DoubleVec = typename Exec::DoubleVec;
  using UInt32Vec = typename Exec::UInt32Vec;
  using Slots = typename Exec::template Array<double>;

  // `state` starts at the measured quantities.
  MANYCHAIN_INLINE SiteSums(const SumLayout& layout, uint32_t recorded_step_count, Slots sums, Slots state)
      : layout_(layout), thinning_(layout, recorded_step_count), sums_(sums) {
    measures_.for_each(
        [&](uint32_t i, auto& value, auto& moments) {
          value = convert<ElementOf<std::remove_reference_t<decltype(value)>>>(state[i]);
          moments.load(sums.from(layout.sum_slot(0, i)));
        },
        moments_);
  }

  MANYCHAIN_INLINE uint32_t get_recorded_step_count() const { return thinning_.get_step_count(); }

  // IsThinned may be false if the layout's only stride is 1.
  template <bool IsThinned, class Weight>
  MANYCHAIN_INLINE void add_step(const Model& model, const typename Model::Change& change, Weight weight) {
    model.measure(change, measures_);
    move_count_ = move_count_ + min(change.from ^ change.to, UInt32Vec(1));
    measures_.for_each([&](uint32_t /*i*/, auto value, auto& moments) { moments.add(value, weight); },
                       moments_);
    const uint32_t stride_mask = thinning_.template advance<IsThinned>();
    const auto add = [&](uint32_t slot, DoubleVec term) { sums_.add(slot, term); };
    record_weight(layout_, stride_mask, weight, add);
    if (stride_mask == 1) return;
    measures_.for_each([&](uint32_t i, auto value) {
      record_moments(layout_, stride_mask - 1, i, convert<double>(value), weight, add);
    });
  }

  MANYCHAIN_INLINE void finish(Slots state) {
    sums_.add(SumLayout::moves_slot, convert<double>(move_count_));
    measures_.for_each(
        [&](uint32_t i, auto value, const auto& moments) {
          state.set(i, convert<double>(value));
          moments.store(sums_.from(layout_.sum_slot(0, i)));
        },
        moments_);
  }

 private:
  const SumLayout& layout_;
  Thinning thinning_;
  Slots sums_;
  typename Model::template Measures<Count> measures_;
  typename Model::template Measures<RunningMoments<Count>, RunningMoments<DoubleVec>> moments_;
  UInt32Vec move_count_{0};
};

}  // namespace manychain::kernels
