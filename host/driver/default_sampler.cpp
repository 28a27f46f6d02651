#include "host/driver/default_sampler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "host/core/random_source.hpp"
#include "host/diagnostics/summary.hpp"
#include "host/driver/sampler_run.hpp"
#include "host/driver/settings.hpp"

namespace manychain {
namespace {

constexpr std::uint32_t trial_chain_count = 64;
constexpr std::uint32_t trial_sampler_index = 1;    // for random numbers that the run does not use
constexpr double trial_time_fraction = 0.02;        // of the time limit, in core seconds for each candidate
constexpr double acceptable_time_fraction = 0.2;    // of the time limit, in core seconds for the whole run
constexpr std::uint32_t min_trial_step_count = 16;  // in sweeps, if a step updates one site
constexpr std::uint32_t max_trial_doubling_count = 6;
constexpr double mixed_variance_fraction = 0.25;
constexpr double min_tested_indicator_sd = 0.1;

// A fallback is tried only if this many steps of one chain take less than the time limit on one core.
constexpr double min_fallback_step_count = 20000;

struct Trial {
  const DefaultProposal* proposal = nullptr;
  double seconds_per_draw =
      infinity;  // a lower bound unless it has mixed; infinite if it was too costly to run
  bool has_mixed = false;
};

// The largest share of a quantity's variance that lies between the chains' means.
double compute_unmixed_fraction(const Window& window) {
  double fraction = 0;
  for (std::uint32_t quantity = 0; quantity < window.statistics().get_tracked_count(); ++quantity) {
    const TrackedSummary summary = summarise(window, quantity);
    if (!summary.constant && (!summary.is_binary || summary.sd >= min_tested_indicator_sd))
      fraction = std::max(fraction, summary.autocorrelation_time / window.get_step_count());
  }
  return fraction;
}

// Doubles a window until the chains mix within it, the budget is spent, or it cannot beat `best`.
Trial run_trial(const DefaultProposal& proposal, const Trial& best, const DefaultContext& context,
                const Device& cpu, Precision precision) {
  const SamplerPointer sampler = make_sampler(context.model, proposal.text, cpu, context.monitor);
  const CostEstimate& cost = sampler->get_traits().cost;
  std::uint32_t step_count =
      min_trial_step_count * (sampler->get_traits().updates_many_sites ? 1 : cost.steps_per_sweep);
  const auto is_affordable = [&] {
    return trial_chain_count * cost.step_seconds * step_count <= trial_time_fraction * context.time_limit;
  };
  Trial trial{&proposal};
  if (!is_affordable()) return trial;
  const PreparedSampler prepared =
      sampler->prepare({cpu, precision, context.seed, trial_sampler_index, trial_chain_count, context.monitor,
                        context.time_limit / 4});
  const BatchShape shape{{trial_chain_count, trial_chain_count},
                         make_layout(context.model.description(), {1}, {}),
                         context.seed,
                         get_stream_id(StreamPurpose::chains, trial_sampler_index),
                         precision};
  ChainBatch chains(cpu, prepared.sampler, shape, prepared.starts);
  const auto run_trial_steps = [&] {
    chains.clear_sums();
    for (std::uint32_t part = 0; part < min_trial_step_count; ++part) {
      chains.launch(step_count / min_trial_step_count);
      context.monitor.report(1.0 * part / min_trial_step_count);
    }
  };
  run_trial_steps();
  for (std::uint32_t doubling = 0; doubling <= max_trial_doubling_count && is_affordable();
       ++doubling, step_count *= 2) {
    run_trial_steps();
    Window window = make_window(context.model, precision, cost);
    window.set_first_step(chains.get_total_step_count() - step_count);
    window.add(chains.reduce(), false);
    const double fraction = compute_unmixed_fraction(window);
    trial = {&proposal, fraction * step_count * cost.step_seconds, fraction <= mixed_variance_fraction};
    if (trial.has_mixed || (best.has_mixed && trial.seconds_per_draw > best.seconds_per_draw)) break;
  }
  return trial;
}

DefaultSampler make_choice(const DefaultProposal& proposal, std::string reason) {
  return {proposal.text, proposal.gpu_text.empty() ? proposal.text : proposal.gpu_text, std::move(reason)};
}

DefaultSampler choose_by_pilot(const std::vector<DefaultProposal>& proposals, const DefaultContext& context,
                               const Device& cpu, Precision precision, double expected_draw_count) {
  const auto list_role = [&](DefaultRole role) {
    return proposals |
           std::views::filter([role](const DefaultProposal& proposal) { return proposal.role == role; });
  };
  context.monitor.begin("choosing a kernel");
  Trial best{&proposals.front()};
  for (const DefaultProposal& proposal : list_role(DefaultRole::candidate)) {
    const Trial trial = run_trial(proposal, best, context, cpu, precision);
    if (trial.seconds_per_draw == infinity) break;  // the later candidates cost more, even to plan
    if (trial.has_mixed && (!best.has_mixed || trial.seconds_per_draw < best.seconds_per_draw)) best = trial;
    // Another trial would cost more than it could save.
    if (best.has_mixed &&
        best.seconds_per_draw * expected_draw_count < acceptable_time_fraction * context.time_limit)
      break;
  }
  if (best.has_mixed) return make_choice(*best.proposal, "it mixed best in a pilot");
  for (const DefaultProposal& proposal : list_role(DefaultRole::fallback)) {
    if (context.model.description().dimension > 0 ||
        min_fallback_step_count * make_sampler(context.model, proposal.text, cpu, context.monitor)
                                      ->get_traits()
                                      .cost.step_seconds <=
            context.time_limit)
      return make_choice(proposal, proposal.reason + ", and no simpler kernel mixed in a pilot");
  }
  return make_choice(proposals.front(),
                     "no kernel was seen to mix in a pilot, and a costlier one would not finish");
}

}  // namespace

DefaultSampler choose_default_sampler(const DefaultContext& context, const Device& cpu, Precision precision,
                                      double expected_draw_count) try {
  const std::vector<DefaultProposal> proposals = list_default_proposals(context, cpu);
  if (proposals.size() == 1) return make_choice(proposals.front(), proposals.front().reason);
  return choose_by_pilot(proposals, context, cpu, precision, expected_draw_count);
} catch (const TimeLimitExceeded&) {
  const std::string first = list_samplers(context.model, cpu).front();
  return {first, first, "the time ran out before a choice was made"};
}

}  // namespace manychain
