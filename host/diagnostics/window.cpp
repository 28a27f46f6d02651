#include "host/diagnostics/window.hpp"

#include <algorithm>
#include <cmath>

#include "host/runtime/chain_store.hpp"

namespace manychain {
namespace {

constexpr std::uint32_t batch_count = 16;

void copy_sums(Window::PartialSums& partial, const ChainStatistics& statistics) {
  partial.step_count = statistics.steps;
  partial.sums.resize(statistics.moments.size());
  std::ranges::transform(statistics.moments, partial.sums.begin(), &kernels::Moments::mean);
}

}  // namespace

std::vector<std::uint32_t> Window::get_reduction_steps(std::uint32_t step_count,
                                                       kernels::Superchains superchains) const {
  const std::uint64_t part_count = superchains.count < min_error_superchain_count ? batch_count : 2;
  std::vector<std::uint32_t> reduction_steps;
  for (std::uint64_t part = 1; part <= part_count; ++part) {
    const auto step = static_cast<std::uint32_t>(part * step_count / part_count);
    if (step > (reduction_steps.empty() ? latest_.steps : reduction_steps.back()))
      reduction_steps.push_back(step);
  }
  return reduction_steps;
}

void Window::add(ChainStatistics statistics, bool is_midpoint) {
  latest_ = std::move(statistics);
  if (is_midpoint) {
    copy_sums(midpoint_, latest_);
    copy_sums(after_midpoint_, {});
  } else if (latest_.steps <= 2 * midpoint_.step_count + 1) {
    copy_sums(after_midpoint_, latest_);
  }
  if (latest_.superchains.count < min_error_superchain_count) copy_sums(batch_ends_.emplace_back(), latest_);
}

void Window::clear() {
  latest_ = {.moments = release_memory()};
  latest_.moments.clear();
  copy_sums(midpoint_, latest_);
  copy_sums(after_midpoint_, latest_);
  batch_ends_.clear();
}

void Window::PartialSums::serialize(Archive& archive) {
  archive("step_count", step_count);
  archive("sums", sums);
}

void Window::serialize(Archive& archive, const kernels::SumLayout& layout) {
  archive("first_step", first_step_);
  archive("superchains", latest_.superchains);
  archive("step_count", latest_.steps);
  archive("moments", latest_.moments);
  archive("midpoint", midpoint_);
  archive("after_midpoint", after_midpoint_);
  archive("batch_ends", batch_ends_);
  const std::size_t sum_count = std::size_t{layout.slot_count()} * latest_.superchains.count;
  const auto is_valid = [&](const PartialSums& partial) {
    return partial.step_count == 0 || partial.sums.size() == sum_count;
  };
  archive.require(latest_.moments.size() == sum_count && is_valid(midpoint_) && is_valid(after_midpoint_) &&
                  std::ranges::all_of(batch_ends_, is_valid));
  latest_.layout = layout;
  latest_.sizes = get_superchain_sizes(latest_.superchains);
}

double Window::get_resolution(std::uint32_t quantity) const {
  if (quantity >= rounding_errors_.size() || latest_.steps == 0) return default_resolution;
  const double move_count = latest_.compute_mean_per_step(kernels::SumLayout::moves_slot) *
                            (first_step_ + static_cast<double>(latest_.steps));
  const RoundingErrors& errors = rounding_errors_[quantity];
  return std::max(default_resolution, std::hypot(errors.from_start, errors.per_move * std::sqrt(move_count)));
}

Values Window::get_sums(const PartialSums& partial, std::uint32_t slot) const {
  const std::size_t count = latest_.superchains.count;
  return {&partial.sums[slot * count], count};
}

double Window::estimate_standard_error(const std::vector<Term>& terms, std::uint32_t stride) const {
  Values averages(latest_.superchains.count);
  for (const auto [slot, weight] : terms) {
    for (std::size_t k = 0; k < averages.size(); ++k)
      averages[k] += weight * latest_.get_moments(slot)[k].mean;
  }
  averages /= latest_.get_kept_count(stride);
  const double superchain_error = compute_standard_error(averages, latest_.get_weights());
  return batch_ends_.empty() ? superchain_error
                             : std::max(superchain_error, estimate_batch_error(terms, stride));
}

double Window::estimate_batch_error(const std::vector<Term>& terms, std::uint32_t stride) const {
  const Values superchain_weights = latest_.get_weights();
  std::vector<double> averages;
  std::vector<double> weights;
  Values previous_sums(superchain_weights.size());
  std::uint32_t previous_kept_count = 0;
  for (const PartialSums& end : batch_ends_) {
    const std::uint32_t kept_count = end.step_count / latest_.layout.strides[stride];
    if (kept_count == previous_kept_count) continue;
    Values sums(superchain_weights.size());
    for (const auto [slot, weight] : terms) sums += weight * get_sums(end, slot);
    for (std::size_t k = 0; k < superchain_weights.size(); ++k) {
      averages.push_back((sums[k] - previous_sums[k]) / (kept_count - previous_kept_count));
      weights.push_back(superchain_weights[k] * (kept_count - previous_kept_count) /
                        latest_.get_kept_count(stride));
    }
    previous_sums = sums;
    previous_kept_count = kept_count;
  }
  return compute_standard_error(Values(averages.data(), averages.size()),
                                Values(weights.data(), weights.size()));
}

std::optional<Values> Window::compute_drift(std::uint32_t slot) const {
  if (after_midpoint_.step_count <= midpoint_.step_count || midpoint_.step_count == 0) return std::nullopt;
  const Values early = get_sums(midpoint_, slot);
  const Values late = get_sums(after_midpoint_, slot) - early;
  return Values(late / static_cast<double>(after_midpoint_.step_count - midpoint_.step_count) -
                early / static_cast<double>(midpoint_.step_count));
}

}  // namespace manychain
