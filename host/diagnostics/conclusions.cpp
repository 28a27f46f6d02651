#include "host/diagnostics/conclusions.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cmath>

#include "host/samplers/site_sampler.hpp"

namespace manychain {
namespace {

constexpr const char* peskun = "Peskun's ordering";
constexpr const char* efficiency = "efficiency dominance";

// Whether a site sampler may keep its value at a binary site whose values are equally probable. On binary
// sites, lazy samplers equal Gibbs and the others equal Metropolis.
bool is_lazy(const SiteSampler& sampler) {
  const std::array<double, 2> log_weights{};
  std::array<double, 8> row_and_work{};
  sampler.compute_row(log_weights.data(), 2, 0, row_and_work.data(), &row_and_work[2]);
  return row_and_work[1] < 0.75;
}

// Returns the theorem by which `better` never has the larger asymptotic variance, or null.
const char* find_dominance(const Sampler& better, const Sampler& worse, const CompareResult& result) {
  const std::optional<std::string>& family = better.get_traits().ordering_family;
  if (!family || family != worse.get_traits().ordering_family) return nullptr;
  for (const Ordering& order : result.orderings) {
    if (order.better == better.get_spec().text && order.worse == worse.get_spec().text &&
        order.efficiency.value_or(false))
      return order.peskun ? peskun : efficiency;
  }
  if (better.get_spec().name == worse.get_spec().name) return peskun;
  if (better.get_spec().is_user_header() || worse.get_spec().is_user_header()) return nullptr;
  const auto* const discrete = dynamic_cast<const SiteModel*>(&better.get_model());
  if (discrete != nullptr && discrete->get_max_cardinality() == 2) {
    return !is_lazy(dynamic_cast<const SiteSampler&>(better)) ||
                   is_lazy(dynamic_cast<const SiteSampler&>(worse))
               ? peskun
               : nullptr;
  }
  for (const Theorem& theorem : list_theorems(better.get_entry())) {
    if (worse.get_spec().name == theorem.worse) return theorem.is_peskun ? peskun : efficiency;
  }
  return nullptr;
}

std::pair<Guarantee, std::string> find_guarantee(const CompareResult& result, const Sampler& sampler,
                                                 const Sampler& baseline, std::uint32_t stride,
                                                 std::uint32_t step_count) {
  const char* const no_better = find_dominance(baseline, sampler, result);
  if (stride > 1) {
    if (!sampler.get_traits().is_time_homogeneous)
      return {};  // the transition must be the same at every step
    if (&sampler == &baseline)
      return step_count % stride == 0 ? std::pair{Guarantee::no_better, "the thinning theorem"}
                                      : std::pair{Guarantee::none, ""};
    if (no_better == nullptr) return {};
    return {Guarantee::no_better, fmt::format("{} and the thinning theorem", no_better)};
  }
  const char* const no_worse = find_dominance(sampler, baseline, result);
  if (no_worse != nullptr) return {no_better != nullptr ? Guarantee::equal : Guarantee::no_worse, no_worse};
  if (no_better != nullptr) return {Guarantee::no_better, no_better};
  return {};
}

// "better", or "better in 2 and undecided in 1 of 3 quantities".
std::string format_findings(const std::array<int, 3>& counts) {
  const int total = counts[0] + counts[1] + counts[2];
  std::vector<std::string> parts;
  for (const Finding finding : {Finding::better, Finding::worse, Finding::undecided}) {
    const int count = counts[static_cast<std::size_t>(finding)];
    if (count == total) return to_string(total == 0 ? Finding::undecided : finding);
    if (count > 0) parts.push_back(fmt::format("{} in {}", to_string(finding), count));
  }
  return fmt::format("{} of {} quantities", fmt::join(parts, " and "), total);
}

std::string describe_guarantee(const Conclusion& conclusion) {
  if (conclusion.guarantee == Guarantee::none) return "No theorem guarantees an order.";
  return fmt::format("By {}, it is {} per step in the long run.", conclusion.theorem,
                     to_string(conclusion.guarantee));
}

}  // namespace

std::vector<Theorem> list_theorems(const kernels::SamplerInfo& better) {
  std::vector<Theorem> theorems;
  for (const char* const worse : better.peskun_dominated) {
    if (worse != nullptr) theorems.push_back({worse, true});
  }
  if (better.efficiency_dominated != nullptr) theorems.push_back({better.efficiency_dominated, false});
  return theorems;
}

const char* to_string(Finding finding) {
  return std::array{"undecided", "better", "worse"}[static_cast<std::size_t>(finding)];
}

const char* to_string(Guarantee guarantee) {
  return std::array{"none", "no worse", "no better", "the same"}[static_cast<std::size_t>(guarantee)];
}

Finding classify_ratio(const Estimate& ratio) {
  if (ratio.high < 1) return Finding::better;
  return ratio.low > 1 ? Finding::worse : Finding::undecided;
}

std::vector<Conclusion> make_conclusions(std::span<const SamplerPointer> samplers,
                                         const std::vector<std::uint32_t>& strides,
                                         const CompareResult& result) {
  const std::size_t variant_count = samplers.size() * strides.size();
  std::vector<Conclusion> conclusions;
  for (std::size_t variant = 0; variant < variant_count; ++variant) {
    const Sampler& sampler = *samplers[variant / strides.size()];
    const std::uint32_t stride = strides[variant % strides.size()];
    if (&sampler == samplers.front().get() && stride == 1) continue;
    std::array<int, 3> per_step{};
    std::array<int, 3> per_sweep{};
    std::array<int, 3> per_second{};
    for (std::size_t row = variant; row < result.rows.size(); row += variant_count) {
      if (std::isnan(result.rows[row].ratio.value)) continue;
      ++per_step[static_cast<std::size_t>(result.rows[row].finding)];
      if (!std::isnan(result.rows[row].ratio_per_sweep.value))
        ++per_sweep[static_cast<std::size_t>(classify_ratio(result.rows[row].ratio_per_sweep))];
      ++per_second[static_cast<std::size_t>(result.rows[row].finding_per_second)];
    }
    Conclusion conclusion{sampler.get_spec().text, stride};
    std::tie(conclusion.guarantee, conclusion.theorem) =
        find_guarantee(result, sampler, *samplers.front(), stride, result.run.kernels.front().steps);
    conclusion.text =
        fmt::format("{}{} against {}: per step {}{}; per second {}. {}", sampler.get_spec().text,
                    stride > 1 ? fmt::format(" thinned by {}", stride) : "",
                    samplers.front()->get_spec().text, format_findings(per_step),
                    per_sweep == std::array<int, 3>{} ? "" : "; per sweep " + format_findings(per_sweep),
                    format_findings(per_second), describe_guarantee(conclusion));
    conclusions.push_back(std::move(conclusion));
  }
  return conclusions;
}

}  // namespace manychain
