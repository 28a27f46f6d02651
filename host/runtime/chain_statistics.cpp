#include "host/runtime/chain_statistics.hpp"

#include <cmath>

namespace manychain {

double compute_standard_error(const Values& values, const Values& weights) {
  const double mean = (weights * values).sum();
  const Values contributions = weights * (values - mean);
  const auto count = static_cast<double>(values.size());
  return std::sqrt((contributions * contributions).sum() * count / (count - 1));
}

std::uint32_t ChainStatistics::sum_slot(std::uint32_t stride, std::uint32_t quantity) const {
  return is_indicator(quantity) ? layout.count_slot(stride, quantity - layout.measured_count)
                                : layout.sum_slot(stride, quantity);
}

std::uint32_t ChainStatistics::square_slot(std::uint32_t stride, std::uint32_t quantity) const {
  return is_indicator(quantity) ? sum_slot(stride, quantity) : layout.square_slot(stride, quantity);
}

Values get_superchain_sizes(kernels::Superchains superchains) {
  Values sizes(superchains.count);
  for (std::uint32_t k = 0; k < superchains.count; ++k) sizes[k] = superchains.size(k);
  return sizes;
}

double ChainStatistics::compute_mean_sum(std::uint32_t slot) const {
  double total = 0;
  for (std::uint32_t k = 0; k < superchains.count; ++k) total += sizes[k] * get_moments(slot)[k].mean;
  return total / superchains.chain_count;
}

Dispersion ChainStatistics::compute_dispersion(std::uint32_t slot, double draw_count) const {
  const double mean = compute_mean_sum(slot);
  Dispersion result{.mean = mean / draw_count, .mean_squares = Values(superchains.count)};
  const double square_scale = 1 / (draw_count * draw_count);
  for (std::uint32_t k = 0; k < superchains.count; ++k) {
    const kernels::Moments& superchain = get_moments(slot)[k];
    const double size = sizes[k];
    const double deviation = superchain.mean - mean;
    result.between += size * deviation * deviation * square_scale;
    result.within += superchain.squares * square_scale;
    result.fourth_powers +=
        (superchain.fourth_powers +
         deviation *
             (4 * superchain.cubes + deviation * (6 * superchain.squares + size * deviation * deviation))) *
        square_scale * square_scale;
    result.mean_squares[k] = (superchain.squares / size + deviation * deviation) * square_scale;
  }
  return result;
}

std::vector<kernels::Linearisation> ChainStatistics::compute_linearisations() const {
  std::vector<double> weights;
  weights.reserve(layout.stride_count);
  for (std::uint32_t stride = 0; stride < layout.stride_count; ++stride)
    weights.push_back(compute_mean_sum(layout.weight_slot(stride)));
  std::vector<kernels::Linearisation> result(layout.slot_count());
  for (std::uint32_t slot = kernels::SumLayout::diagnostic_slot_count; slot < layout.statistic_slot(0);
       ++slot) {
    const std::uint32_t stride = layout.get_stride_index(slot);
    const double ratio = compute_mean_sum(slot) / weights[stride];
    result[slot] = {layout.weight_slot(stride), ratio, get_kept_count(stride) / weights[stride],
                    get_kept_count(stride) * ratio};
  }
  return result;
}

}  // namespace manychain
