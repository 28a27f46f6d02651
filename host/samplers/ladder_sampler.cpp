#include "host/samplers/ladder_sampler.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "host/core/random_source.hpp"
#include "host/runtime/chain_batch.hpp"
#include "host/samplers/registry.hpp"

namespace manychain {
namespace {

using kernels::LevelStatistic;

constexpr std::uint32_t ladder_pilot_chain_count = 64;
constexpr double ladder_time_fraction = 0.4;  // of what is left for the adaptation and the warm-up
constexpr std::uint32_t min_round_step_count = 8;
constexpr std::uint32_t min_final_round_step_count = 32;
constexpr std::uint32_t max_round_step_count = 512;
constexpr int max_ladder_round_count = 40;
constexpr double saturated_rejection = 0.9;
constexpr double max_rejection_spread = 0.15;  // above the mean, in a ladder that is left as it is
constexpr double ladder_launch_seconds = 0.1;

void add_ladder_tables(const Ladder& ladder, const Device& device, DeviceModel& model) {
  std::vector<kernels::LadderLevel> levels;
  for (const auto [inverse_temperature, guess] :
       std::views::zip(ladder.inverse_temperatures, ladder.log_ratio_guesses))
    levels.push_back({inverse_temperature, guess});
  model.tables.ladder = {model.add_buffer(device, levels),
                         static_cast<std::uint32_t>(levels.size()),
                         model.add_buffer(device, ladder.reference_means),
                         model.add_buffer(device, ladder.reference_sds),
                         model.add_buffer(device, ladder.scales),
                         model.add_buffer(device, ladder.jump_maps),
                         model.add_buffer(device, ladder.jump_log_determinants),
                         static_cast<std::uint32_t>(ladder.jump_log_determinants.size())};
}

// Chains that run only to place the levels. Each round continues from the replicas of the one before.
class LadderPilot {
 public:
  LadderPilot(const PreparedSampler& prepared, const Model& model, const Preparation& preparation)
      : preparation_(preparation),
        sampler_(prepared.sampler),
        starts_(prepared.starts),
        shape_{{ladder_pilot_chain_count, 1},
               {.measured_count = model.description().measured_count},
               preparation.seed,
               get_stream_id(StreamPurpose::ladder_pilot, preparation.sampler_index),
               preparation.precision},
        deadline_(std::lerp(preparation.monitor.seconds(), std::min(preparation.deadline, 1e30),
                            ladder_time_fraction)) {}

  bool is_late() const { return preparation_.monitor.seconds() > deadline_; }

  // The first quarter of the steps is not recorded.
  void run_round(const Ladder& ladder, std::uint32_t step_count) {
    DeviceSampler sampler = sampler_;
    add_ladder_tables(ladder, preparation_.device, sampler.model);
    shape_.seed += 1ULL << 48;  // each round has its own random numbers
    chains_.emplace(preparation_.device, sampler, shape_, starts_);
    run_steps(step_count / 4);
    chains_->clear_sums();
    run_steps(step_count - step_count / 4);
    statistics_ = chains_->reduce();
  }

  std::vector<double> get_means(LevelStatistic statistic, std::size_t level_count) const {
    std::vector<double> means(level_count);
    for (std::uint32_t level = 0; level < level_count; ++level)
      means[level] = statistics_.compute_mean_per_step(
          statistics_.layout.statistic_slot(kernels::get_statistic_index(level, statistic)));
    return means;
  }

  // Level i of the next round starts from the replica at level sources[i].
  void keep_replicas(const std::vector<std::size_t>& sources, std::size_t old_level_count) {
    const ChainTable states = chains_->read_states();
    const kernels::StateLayout& layout = chains_->get_state_layout();
    const std::size_t replica_size = layout.replica_slot_count / old_level_count;
    starts_.assign(states.get_chain_count(), Start(layout.get_observed_slot_count()));
    for (const auto& [chain, start] : std::views::enumerate(starts_)) {
      for (const std::size_t source : sources) {
        for (std::size_t slot = 0; slot < replica_size; ++slot)
          start.push_back(states(chain, layout.get_observed_slot_count() + source * replica_size + slot));
      }
    }
  }

 private:
  void run_steps(std::uint32_t step_count) {
    for (std::uint32_t launch_step_count = 1; step_count > 0; step_count -= launch_step_count) {
      launch_step_count = std::min(launch_step_count_, step_count);
      if (chains_->launch(launch_step_count).get().seconds < ladder_launch_seconds / 2)
        launch_step_count_ = std::min(max_round_step_count, 2 * launch_step_count_);
      preparation_.monitor.report(1 - 100 / (100.0 + chains_->get_total_step_count()));
      if (is_late()) return;
    }
  }

  const Preparation& preparation_;
  DeviceSampler sampler_;
  std::vector<Start> starts_;
  BatchShape shape_;
  double deadline_;
  std::uint32_t launch_step_count_ = 1;
  std::optional<ChainBatch> chains_;
  ChainStatistics statistics_;
};

// Replicas that are far from their level's bulk reject most moves, so a factor recovers in later rounds.
double choose_step_change(double factor, double acceptance, double min_acceptance) {
  if (acceptance < min_acceptance) return acceptance < min_acceptance / 3 ? 0.5 : 0.8;
  return acceptance > std::sqrt(min_acceptance) ? std::min(1.5, 1 / factor) : 1;
}

// For each new level, the coldest old one that is no colder, but never the reference.
std::vector<std::size_t> find_source_levels(const std::vector<double>& old_levels,
                                            const std::vector<double>& new_levels) {
  std::vector<std::size_t> sources;
  sources.reserve(new_levels.size());
  for (const double level : new_levels) {
    const std::size_t source =
        std::ranges::lower_bound(old_levels, level, std::greater()) - old_levels.begin();
    sources.push_back(std::min(source, old_levels.size() - 2));
  }
  return sources;
}

}  // namespace

std::vector<double> equalize_rejections(const std::vector<double>& inverse_temperatures,
                                        const std::vector<double>& rejections, std::uint32_t level_count) {
  std::vector<double> barriers{0};
  for (const double rejection : rejections) barriers.push_back(barriers.back() + std::max(rejection, 1e-6));
  std::vector<double> levels{1};
  for (std::uint32_t level = 1; level + 1 < level_count; ++level) {
    const double barrier = barriers.back() * level / (level_count - 1);
    const std::size_t cold = std::ranges::upper_bound(barriers, barrier) - barriers.begin() - 1;
    const double fraction = (barrier - barriers[cold]) / (barriers[cold + 1] - barriers[cold]);
    const double high = inverse_temperatures[cold];
    const double low = inverse_temperatures[cold + 1];
    // Next to the reference, a saturated rate says nothing about the scale, so the levels descend steeply.
    const double exponent = rejections[cold] > saturated_rejection ? 8 : 1;
    levels.push_back(low > 0 ? high * std::pow(low / high, fraction)
                             : high * std::pow(1 - fraction, exponent));
  }
  levels.push_back(0);
  return levels;
}

LadderSampler::LadderSampler(const SamplerArguments& arguments, double expected_level_count)
    : Sampler(arguments),
      inner_(make_inner_sampler(arguments)),
      level_count_(arguments.options.read_integer("levels", 2, max_level_count)) {
  const SamplerTraits& inner = inner_->get_traits();
  // A single-site sampler makes a sweep at each level, and any other a step.
  const bool is_swept = get_model().description().dimension == 0 && !inner.updates_many_sites;
  traits_.cost = {
      is_swept ? 1 : inner.cost.steps_per_sweep,
      (is_swept ? inner.cost.get_sweep_seconds() : inner.cost.step_seconds) *
          (level_count_ ? *level_count_ : std::clamp<double>(expected_level_count, 3, max_level_count))};
  traits_.cost.has_long_warmup = true;
  traits_.is_time_homogeneous = false;
  traits_.has_portable_paths = inner.has_portable_paths;
  traits_.is_step_size_adapted = inner.is_step_size_adapted;
}

DeviceModel LadderSampler::upload(const Coordinates& coordinates, const Device& device,
                                  Precision precision) const {
  if (coordinates.ladder.inverse_temperatures.size() < 2)
    throw std::invalid_argument("a ladder needs 2 levels");
  DeviceModel model = upload_inner(coordinates, device, precision);
  add_ladder_tables(coordinates.ladder, device, model);
  return model;
}

Start LadderSampler::make_start(const std::vector<double>& point, const Coordinates& coordinates) const {
  return inner_->make_start(point, coordinates);
}

std::string LadderSampler::explain_slow_mixing(const std::vector<std::uint32_t>& /*tracked*/) const {
  return "Replicas cross the ladder slowly, as at a first-order transition or between modes of very "
         "different widths.";
}

// Twice as many levels as the communication barrier give the most round trips for the work.
void LadderSampler::add_tuned_ladder(PreparedSampler& prepared, double min_inverse_temperature,
                                     const Preparation& preparation,
                                     const LadderCompletion& complete_ladder) const {
  const DeviceSampler loaded = load(preparation.device, preparation.precision);
  prepared.sampler.entry = loaded.entry;
  prepared.sampler.group_width = loaded.group_width;
  Ladder& ladder = prepared.coordinates.ladder;
  std::vector<double>& levels = ladder.inverse_temperatures;
  const double halving_count = std::max(1.0, -std::log2(min_inverse_temperature));
  const std::uint32_t initial_count =
      preparation.skips_adaptation
          ? 4
          : level_count_.value_or(static_cast<std::uint32_t>(std::min(halving_count + 2, 48.0)));
  levels.assign(initial_count, 0);
  for (std::uint32_t level = 0; level + 1 < initial_count; ++level)
    levels[level] = std::exp2(-halving_count * level / std::max(1U, initial_count - 2));
  std::vector<double> step_factors(levels.size(), 1);
  const auto update_ladder = [&] {
    ladder.log_ratio_guesses.assign(levels.size(), 0);
    if (complete_ladder) complete_ladder(ladder, step_factors);
  };
  update_ladder();

  LadderPilot pilot(prepared, get_model(), preparation);
  std::uint32_t step_count = min_round_step_count;
  for (int round = 1; !preparation.skips_adaptation; ++round) {
    pilot.run_round(ladder, step_count);
    const std::vector<double> rejections = pilot.get_means(LevelStatistic::rejection, levels.size() - 1);
    const double barrier = std::accumulate(rejections.begin(), rejections.end(), 0.0);
    const double max_rejection = std::ranges::max(rejections);
    const auto level_count = level_count_.value_or(
        static_cast<std::uint32_t>(std::clamp<double>(std::ceil(2 * barrier) + 1, 3, max_level_count)));
    bool is_settled =
        max_rejection < barrier / static_cast<double>(rejections.size()) + max_rejection_spread &&
        std::abs(std::log(1.0 * level_count / static_cast<double>(levels.size()))) < 0.15;
    for (const auto& [factor, acceptance] :
         std::views::zip(step_factors, pilot.get_means(LevelStatistic::acceptance, levels.size() - 1))) {
      const double change = choose_step_change(factor, acceptance, get_entry().acceptance_goal);
      factor *= change;
      is_settled = is_settled && change >= 1;
    }
    if ((is_settled && step_count >= min_final_round_step_count) || step_count == max_round_step_count ||
        round == max_ladder_round_count || pilot.is_late()) {
      // By Jensen's inequality, this exceeds the log ratio by the divergence of the two levels, which is
      // small.
      const std::vector<double> potentials = pilot.get_means(LevelStatistic::potential, levels.size() - 1);
      for (const auto [level, potential] : std::views::enumerate(potentials))
        ladder.log_ratio_guesses[level] = (levels[level] - levels[level + 1]) * potential;
      break;
    }
    const std::vector<double> old_levels =
        std::exchange(levels, equalize_rejections(levels, rejections, level_count));
    const std::vector<std::size_t> sources = find_source_levels(old_levels, levels);
    pilot.keep_replicas(sources, old_levels.size());
    step_factors = std::ranges::to<std::vector>(
        sources | std::views::transform([&](std::size_t source) { return step_factors[source]; }));
    update_ladder();
    if (max_rejection < saturated_rejection || round % 4 == 0) step_count *= 2;
  }
  add_ladder_tables(ladder, preparation.device, prepared.sampler.model);
}

}  // namespace manychain
