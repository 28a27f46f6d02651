#include "host/exact/answers.hpp"

#include <fmt/format.h>

#include <cmath>
#include <deque>

#include "host/core/spelling.hpp"
#include "host/exact/properties.hpp"
#include "host/exact/variances.hpp"
#include "manychain/errors.hpp"

namespace manychain {
namespace {

constexpr double max_entry_count = 1 << 27;

// Work is counted in multiplications; a core does about 1e9 per second.
struct WorkLimits {
  double work_per_result;
  int max_dense_state_count;
};
constexpr WorkLimits automatic_limits{2e8, 1024};
constexpr WorkLimits requested_limits{1e11, 4096};
constexpr double max_automatic_work = 1e9;
constexpr double typical_cycle_count = 60;
constexpr double max_product_count = 50000;  // matrix-vector products per result, for any matrix size

std::string format_state_count(const SiteModel& model) {
  double digits = 0;
  for (std::uint32_t site = 0; site < model.get_site_count(); ++site)
    digits += std::log10(model.get_cardinality(site));
  return digits < 15 ? fmt::format("{:.0f}", count_states(model)) : fmt::format("about 10^{:.0f}", digits);
}

class ExactSolver {
 public:
  ExactSolver(const SiteModel& model, const CompareOptions& options, Monitor& monitor, double deadline,
              CompareResult& result)
      : options_(options),
        deadline_(deadline),
        limits_(options.exact == ExactChoice::always ? requested_limits : automatic_limits),
        monitor_(monitor),
        result_(result),
        space_(model) {}

  void add_sampler(std::size_t index, const Sampler& sampler, const std::vector<Quantity>& quantities) {
    if (sampler.get_traits().cost.is_independent) return add_independent_sampler(index, quantities);
    if (sampler.get_traits().updates_many_sites) return;
    const MarkovChain chain(space_, sampler, monitor_);
    KernelRun& run = result_.run.kernels[index];
    ChainProperties& properties = run.exact.emplace(compute_properties(chain));
    if (!properties.irreducible || !properties.stationary) report_invalid_chain(sampler, properties);
    const bool has_spectrum = chain.is_homogeneous() && properties.reversible;
    if (has_spectrum)
      properties.spectral_gap = properties.irreducible ? compute_spectral_gap(chain, make_work_meter(0)) : 0;
    if (has_spectrum && !run.is_weighted && result_.run.kernels.size() > 1)
      reversible_.emplace_back(sampler.get_spec().text, chain.matrices()[0]);

    const VarianceRequest request{run.warmup, run.steps, options_.thin};
    const auto solve = has_spectrum ? compute_variances_by_spectrum : compute_variances_by_recursion;
    for (std::size_t q = 0; q < quantities.size(); ++q) {
      const std::optional<std::uint32_t> tracked = quantities[q].tracked;
      const std::vector<ExactVariance> variances =
          tracked ? solve(chain, chain.centred(*tracked), request,
                          make_work_meter(static_cast<double>(q) / static_cast<double>(quantities.size())))
                  : std::vector<ExactVariance>(options_.thin.size(), {0, 0});
      fill_rows(index, q, variances);
    }
  }

  void add_orderings() {
    for (const auto& better : reversible_) {
      for (const auto& worse : reversible_) {
        if (&better == &worse) continue;
        result_.orderings.push_back(
            {better.first, worse.first, peskun_dominates(better.second, worse.second),
             efficiency_dominates(better.second, worse.second, limits_.max_dense_state_count, monitor_)});
        monitor_.report(1);
      }
    }
  }

  bool is_incomplete() const { return is_incomplete_; }

 private:
  void add_independent_sampler(std::size_t index, const std::vector<Quantity>& quantities) {
    const std::uint32_t step_count = result_.run.kernels[index].steps;
    for (std::size_t q = 0; q < quantities.size(); ++q) {
      const std::optional<std::uint32_t> tracked = quantities[q].tracked;
      const double variance = tracked ? space_.probabilities().dot(space_.centred(*tracked).cwiseAbs2()) : 0;
      std::vector<ExactVariance> variances;
      variances.reserve(options_.thin.size());
      for (const std::uint32_t stride : options_.thin)
        variances.push_back({variance * step_count / std::max(1U, step_count / stride), variance * stride});
      fill_rows(index, q, variances);
    }
  }

  void fill_rows(std::size_t sampler_index, std::size_t quantity,
                 const std::vector<ExactVariance>& variances) {
    for (std::size_t stride = 0; stride < variances.size(); ++stride) {
      VarianceRow& row =
          result_.rows[(quantity * result_.run.kernels.size() + sampler_index) * variances.size() + stride];
      row.exact_variance = variances[stride].finite;
      row.exact_asymptotic_variance = variances[stride].limit;
    }
  }

  void report_invalid_chain(const Sampler& sampler, const ChainProperties& properties) {
    const char* const reducible = sampler.get_traits().is_time_homogeneous
                                      ? "the chain is reducible: some states cannot be reached from others."
                                      : "the chain is reducible under this scan; try scan=random.";
    result_.converged = false;
    result_.warnings.push_back(
        fmt::format("{}: {} No length of run can mend that.", sampler.get_spec().text,
                    properties.stationary ? reducible : "the kernel does not keep the target."));
  }

  WorkMeter make_work_meter(double progress) {
    return [this, progress, remaining_work = limits_.work_per_result](double work) mutable {
      monitor_.report(progress);
      remaining_work -= std::max(work, limits_.work_per_result / max_product_count);
      const bool may_continue = remaining_work > 0 && monitor_.seconds() < deadline_;
      is_incomplete_ = is_incomplete_ || !may_continue;
      return may_continue;
    };
  }

  const CompareOptions& options_;
  double deadline_;
  WorkLimits limits_;
  Monitor& monitor_;
  CompareResult& result_;
  StateSpace space_;
  std::deque<std::pair<std::string, Transitions>> reversible_;
  bool is_incomplete_ = false;
};

}  // namespace

bool should_compute_exact_results(const Model& model, const CompareOptions& options,
                                  std::span<const SamplerPointer> samplers, std::size_t quantity_count) {
  const bool is_required = options.exact == ExactChoice::always;
  const auto* const discrete = dynamic_cast<const SiteModel*>(&model);
  if (discrete == nullptr && is_required)
    throw InputError(format_option("exact") + " needs a discrete model");
  if (discrete == nullptr || options.exact == ExactChoice::never) return false;
  if (count_states(*discrete) > max_enumerated_state_count) {
    if (!is_required) return false;
    throw InputError(fmt::format("{}: the model has {} states, and the limit is {}", format_option("exact"),
                                 format_state_count(*discrete), max_enumerated_state_count));
  }
  double work = 0;
  for (const SamplerPointer& pointer : samplers) {
    const Sampler& sampler = *pointer;
    const auto* const site_sampler = dynamic_cast<const SiteSampler*>(&sampler);
    const double entry_count = compute_cycle_cost_bound(
        *discrete, site_sampler != nullptr ? site_sampler->get_scan_plan().scan : kernels::Scan::random);
    if (entry_count > max_entry_count && is_required) {
      throw InputError(
          fmt::format("{}: on these {} states, {} has {:.3g} transitions, and the limit is {:.3g}",
                      format_option("exact"), format_state_count(*discrete), sampler.get_spec().text,
                      entry_count, max_entry_count));
    }
    work += entry_count * typical_cycle_count *
            static_cast<double>((quantity_count + 2) *
                                (sampler.get_traits().is_time_homogeneous ? 1 : options.thin.size()));
  }
  return is_required || work <= max_automatic_work;
}

void add_exact_results(const Model& model, const CompareOptions& options,
                       std::span<const SamplerPointer> samplers, const std::vector<Quantity>& quantities,
                       Monitor& monitor, double deadline, CompareResult& result) {
  monitor.begin("exact answers");
  bool is_complete = false;
  try {
    monitor.check();
    ExactSolver solver(dynamic_cast<const SiteModel&>(model), options, monitor, deadline, result);
    for (std::size_t index = 0; index < samplers.size(); ++index)
      solver.add_sampler(index, *samplers[index], quantities);
    solver.add_orderings();
    is_complete = !solver.is_incomplete();
  } catch (const TimeLimitExceeded&) {
    result.orderings.clear();  // a partial list would imply that the missing orderings do not hold
  }
  if (!is_complete && result.converged) {
    result.warnings.emplace_back(
        "some exact values are left out, as they did not settle in the work or time allowed.");
  }
}

}  // namespace manychain
