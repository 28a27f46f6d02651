// Counts the kept steps that each site spent at each value, at a cost per step that is independent of the
// model's size.
#pragma once

#include "kernels/accumulators/sum_layout.hpp"
#include "kernels/models/packed_sites.hpp"

namespace manychain::kernels {

template <class Model>
concept HasIndicators = requires(const Model& model) { model.get_graph_site(0); };

// Adds each chain's term to the indicator of its value at one site.
template <class Exec, class DoubleVec>
MANYCHAIN_INLINE void add_to_indicators(typename Exec::template Array<double> counts, GraphSite site,
                                        DoubleVec value, DoubleVec term) {
  using Lanes = typename Exec::Lanes;
  if (site.cardinality == 2) return Lanes::add_in_place(counts.address(site.first_indicator), value * term);
  if (site.cardinality <= Lanes::per_thread / 4) {
    for (uint32_t k = 0; k < site.cardinality; ++k)
      Lanes::add_in_place(counts.address(site.indicator(k)),
                          select(value == DoubleVec(k), term, DoubleVec(0)));
    return;
  }
  const auto values = unpack(value);
  const auto terms = unpack(term);
  for (uint32_t lane = 0; lane < values.size(); ++lane)
    ScalarLanes::add_in_place(&counts.at(site.indicator(static_cast<uint32_t>(values[lane])), lane),
                              terms[lane]);
}

// A value held from kept step a to kept step b adds b - a: -a when its interval opens, and b when it closes.
// For a weighted sampler, a and b are cumulative weights. Both kinds sum exactly, so closing every interval
// at the end of a launch leaves the counts bit-identical.
template <class Model, bool IsWeighted>
class IndicatorCounts {
 public:
  using Exec = typename Model::Exec;
  using UInt32Vec = typename Exec::UInt32Vec;
  using DoubleVec = typename Exec::DoubleVec;
  using Sums = typename Exec::template Array<double>;

  // `dense_sums` is the copy of the dense slots that the launch updates at every step.
  MANYCHAIN_INLINE IndicatorCounts(const Model& model, const SumLayout& layout, Sums sums, Sums dense_sums)
      : model_(model), layout_(layout), sums_(sums), dense_sums_(dense_sums) {}

  // For these two, `site` is the same in every chain.
  MANYCHAIN_INLINE void open_interval(uint32_t site, UInt32Vec value, uint32_t step_count) const {
    add(site, value, step_count, -1);
  }
  MANYCHAIN_INLINE void close_interval(uint32_t site, UInt32Vec value, uint32_t step_count) const {
    add(site, value, step_count, 1);
  }

  // IsThinned may be false if the layout's only stride is 1.
  template <bool IsThinned>
  MANYCHAIN_INLINE void move(const typename Model::Neighbourhood& site, UInt32Vec from, UInt32Vec to,
                             uint32_t step_count) const {
    if constexpr (HasIndicators<Model>) {
      if (model_.is_in_lockstep()) return move_in_lockstep(first_lane(site.index), from, to, step_count);
      const auto sites = unpack(site.index);
      const auto old_values = unpack(from);
      const auto new_values = unpack(to);
      const auto add_interval = [&](uint32_t stride) {
        const auto times = unpack(get_elapsed_time(stride, step_count));
        const auto counts = sums_.from(layout_.count_slot(stride, 0));
        for (uint32_t lane = 0; lane < sites.size(); ++lane) {
          // Skipping an unchanged value saves memory traffic on a GPU; on a CPU the branch would mispredict.
          if (sites.size() == 1 && old_values[lane] == new_values[lane]) continue;
          const GraphSite site_entry = model_.get_graph_site(sites[lane]);
          const auto add_to = [&](uint32_t value, double term) {
            ScalarLanes::add_in_place(&counts.at(site_entry.indicator(value), lane), term);
          };
          if (site_entry.cardinality == 2) {
            add_to(1, times[lane] * static_cast<int>(old_values[lane] - new_values[lane]));
          } else {
            add_to(old_values[lane], times[lane]);
            add_to(new_values[lane], -times[lane]);
          }
        }
      };
      add_interval(0);
      MANYCHAIN_KEEP_LOOP
      for (uint32_t stride = 1; IsThinned && stride < layout_.stride_count; ++stride) add_interval(stride);
    }
  }

 private:
  MANYCHAIN_INLINE void move_in_lockstep(uint32_t site, UInt32Vec from, UInt32Vec to,
                                         uint32_t step_count) const {
    if (model_.get_graph_site(site).cardinality == 2) return add(site, from - to, step_count, 1);
    close_interval(site, from, step_count);
    open_interval(site, to, step_count);
  }

  MANYCHAIN_INLINE DoubleVec get_elapsed_time(uint32_t stride, uint32_t step_count) const {
    if constexpr (IsWeighted) return dense_sums_[layout_.weight_slot(stride)];
    return DoubleVec(stride == 0 ? step_count : step_count / layout_.strides[stride]);
  }

  MANYCHAIN_INLINE void add(uint32_t site, UInt32Vec value, uint32_t step_count, double sign) const {
    if constexpr (HasIndicators<Model>) {
      const GraphSite site_entry = model_.get_graph_site(site);
      for (uint32_t stride = 0; stride < layout_.stride_count; ++stride)
        add_to_indicators<Exec>(sums_.from(layout_.count_slot(stride, 0)), site_entry, convert<double>(value),
                                DoubleVec(sign) * get_elapsed_time(stride, step_count));
    }
  }

  const Model& model_;
  const SumLayout& layout_;
  Sums sums_;
  Sums dense_sums_;
};

}  // namespace manychain::kernels
