// The nested antithetic modifications of Gibbs sampling: Neal, arXiv:2403.18054.
#pragma once

#include "kernels/samplers/site_rules.hpp"

namespace manychain::kernels {

// Each value in order is the focal value, and exchanges as much probability flow as possible with the later
// values. `remaining` is the fraction of the later values' probability that is not yet allocated. After the
// current value has been focal, `remaining` is 0 and each later value gets its weight times `scale`.
template <bool IsDescending>
struct NestedAntithetic {
  static constexpr bool reorders_values = true;

  template <class Moves, class RealVec>
  static MANYCHAIN_INLINE RealVec compute_move_weights(Moves& moves, uint32_t cardinality, RealVec current) {
    sort<RealVec>(moves, cardinality);
    RealVec later_sum(0);
    MANYCHAIN_UNROLL
    for (uint32_t offset = 0; offset < cardinality; ++offset) {
      moves.scratch.set(cardinality - 1 - offset, later_sum);
      later_sum = later_sum + moves.weights[cardinality - 1 - offset];
    }

    Stage<RealVec> previous{RealVec(1), RealVec(0), RealVec(0), RealVec(0), RealVec(0)};
    RealVec scale(0);
    MANYCHAIN_UNROLL
    for (uint32_t i = 0; i < cardinality; ++i) {
      Stage<RealVec> stage = compute_single_stage(moves, i, current, previous.remaining);
      if (IsDescending && i + 2 < cardinality)
        stage = pair_if_needed(moves, i, current, previous.remaining, stage);
      moves.weights.set(i, fma(scale, moves.weights[i], stage.to_focal + previous.to_next));
      scale = scale + stage.scale_from_next + previous.scale_after_next;
      previous = stage;
    }
    return RealVec(1);
  }

 private:
  static constexpr double min_divisor = 1e-30;  // replaces a divisor of 0, whose quotient is never used

  template <class RealVec>
  struct Stage {
    RealVec remaining;
    RealVec to_focal;
    RealVec scale_from_next;
    RealVec to_next;
    RealVec scale_after_next;
  };

  template <class RealVec>
  struct Entry {
    RealVec weight;
    RealVec label;
  };

  // Orders the two entries, treating `first` as the larger where weight > limit.
  template <class RealVec>
  static MANYCHAIN_INLINE void compare_and_swap(Entry<RealVec>& first, Entry<RealVec>& second, RealVec weight,
                                                RealVec limit) {
    const auto is_first_larger = weight > limit;
    const Entry<RealVec> smaller{min(first.weight, second.weight),
                                 select(is_first_larger, second.label, first.label)};
    const Entry<RealVec> larger{max(first.weight, second.weight),
                                select(is_first_larger, first.label, second.label)};
    first = IsDescending ? larger : smaller;
    second = IsDescending ? smaller : larger;
  }

  // Insertion sort, which keeps ties in index order when ascending and reverses them when descending. It
  // inserts two entries at a time, which halves the loads and stores.
  template <class RealVec, class Moves>
  static MANYCHAIN_INLINE void sort(Moves& moves, uint32_t cardinality) {
    const auto store_entry = [&](uint32_t index, const Entry<RealVec>& entry) {
      moves.weights.set(index, entry.weight);
      moves.labels.set(index, entry.label);
    };
    moves.labels.set(0, RealVec(0));
    MANYCHAIN_UNROLL
    for (uint32_t size = cardinality % 2; size < cardinality; size += 2) {
      Entry<RealVec> one{moves.weights[size], RealVec(size)};
      Entry<RealVec> other{moves.weights[size + 1], one.label + RealVec(1)};
      compare_and_swap(one, other, one.weight, other.weight);
      const std::array inserted{one.weight, other.weight};
      MANYCHAIN_UNROLL
      for (uint32_t i = 0; i < size; ++i) {
        Entry<RealVec> entry{moves.weights[i], moves.labels[i]};
        compare_and_swap(entry, other, moves.weights[i], inserted[1]);
        compare_and_swap(entry, one, moves.weights[i], inserted[0]);
        store_entry(i, entry);
      }
      store_entry(size, one);
      store_entry(size + 1, other);
    }
  }

  template <class Moves, class RealVec>
  static MANYCHAIN_INLINE Stage<RealVec> compute_single_stage(const Moves& moves, uint32_t i, RealVec current,
                                                              RealVec remaining) {
    const RealVec zero(0);
    const RealVec focal = moves.weights[i];
    const RealVec later_sum = moves.scratch[i];
    // The division does not depend on `remaining`, so it is off the critical path.
    const RealVec factor = remaining * divide(RealVec(1), max(max(focal, later_sum), RealVec(min_divisor)));
    const auto is_current = moves.labels[i] == current;
    return {select(is_current, zero, factor * max(later_sum - focal, zero)),
            select(is_current, zero, factor * focal), select(is_current, factor, zero), zero, zero};
  }

  // If the next value would keep a self-transition, it and the focal value are processed as a pair.
  template <class Moves, class RealVec>
  static MANYCHAIN_INLINE Stage<RealVec> pair_if_needed(const Moves& moves, uint32_t i, RealVec current,
                                                        RealVec remaining, const Stage<RealVec>& single) {
    const RealVec zero(0);
    const RealVec focal = moves.weights[i];
    const RealVec next = moves.weights[i + 1];
    const RealVec rest = moves.scratch[i + 1];
    const auto is_paired = select(next < rest, zero, moves.scratch[i] - focal) > zero;
    if (!any(is_paired)) return single;
    const RealVec inverse_current_weight =
        divide(RealVec(1), max(select(moves.labels[i] == current, focal, next), RealVec(min_divisor)));
    const RealVec swap_probability =
        remaining * RealVec(0.5) * (focal + next - rest) * inverse_current_weight;
    const RealVec to_focal =
        remaining * min(divide(focal - next + rest, max(rest + rest, RealVec(min_divisor))), RealVec(1));
    const RealVec to_next = remaining - to_focal;

    const auto select_by_current = [&](RealVec if_focal, RealVec if_next, RealVec if_later) {
      return select(moves.labels[i] == current, if_focal,
                    select(moves.labels[i + 1] == current, if_next, if_later));
    };
    return {select(is_paired, zero, single.remaining),
            select(is_paired, select_by_current(zero, swap_probability, to_focal), single.to_focal),
            select(is_paired, zero, single.scale_from_next),
            select(is_paired, select_by_current(swap_probability, zero, to_next), zero),
            select(is_paired, select_by_current(to_focal, to_next, zero) * inverse_current_weight, zero)};
  }
};

using Unam = NestedAntithetic<false>;
using Zdnam = NestedAntithetic<true>;

}  // namespace manychain::kernels
