#include "host/output/json.hpp"

#include <cmath>

namespace manychain {
namespace {

constexpr int format_version = 1;

Json interval_to_json(const Estimate& estimate) {
  return std::isnan(estimate.low) ? Json() : Json::array({estimate.low, estimate.high});
}

Json convert_to_json(const ChainProperties& chain) {
  return {{"states", chain.states},         {"stationary", chain.stationary},
          {"reversible", chain.reversible}, {"irreducible", chain.irreducible},
          {"period", chain.period},         {"spectral_gap", chain.spectral_gap}};
}

Json convert_to_json(const Tempering& tempering) {
  return {{"inverse_temperatures", tempering.inverse_temperatures},
          {"barrier", tempering.barrier},
          {"round_trips", tempering.round_trips},
          {"log_partition", tempering.log_partition},
          {"log_partition_mcse", tempering.log_partition_mcse}};
}

Json convert_to_json(const KernelRun& kernel) {
  Json statistics = Json::object();
  for (const auto& [name, value] : kernel.statistics) statistics[name] = value;
  return {
      {"kernel", kernel.kernel},
      {"warmup", kernel.warmup},
      {"steps", kernel.steps},
      {"steps_per_sweep", kernel.steps_per_sweep},
      {"step_size", kernel.step_size},
      {"leapfrog", std::isnan(kernel.leapfrog_steps) ? Json() : Json(std::lround(kernel.leapfrog_steps))},
      {"integrator", kernel.integrator.empty() ? Json() : Json(kernel.integrator)},
      {"force", kernel.integrator.empty() ? Json() : Json(kernel.uses_reduced_force ? "reduced" : "exact")},
      {"largest_gradient", kernel.largest_gradient},
      {"metric", kernel.metric.empty() ? Json() : Json(kernel.metric)},
      {"statistics", statistics},
      {"weighted", kernel.is_weighted},
      {"move_rate", kernel.move_rate},
      {"stuck_rate", kernel.stuck_rate},
      {"divergences", kernel.divergences},
      {"tuning_seconds", kernel.tuning_seconds},
      {"warmup_seconds", kernel.warmup_seconds},
      {"sampling_seconds", kernel.sampling_seconds},
      {"tempering", kernel.tempering ? convert_to_json(*kernel.tempering) : Json()},
      {"exact", kernel.exact ? convert_to_json(*kernel.exact) : Json()}};
}

Json convert_to_json(const std::vector<ModelFact>& facts) {
  Json list = Json::array();
  for (const ModelFact& fact : facts) list.push_back({{"label", fact.label}, {"text", fact.text}});
  return list;
}

Json convert_to_json(const Calculation& result) {
  return {{"format", format_version},
          {"converged", result.converged},
          {"warnings", result.warnings},
          {"run",
           {{"model", result.model.empty() ? Json() : Json(result.model)},
            {"facts", convert_to_json(result.facts)},
            {"total_seconds", result.total_seconds}}}};
}

Json convert_to_json(const Result& result) {
  const RunRecord& run = result.run;
  Json kernels = Json::array();
  std::string names;
  for (const KernelRun& kernel : run.kernels) {
    kernels.push_back(convert_to_json(kernel));
    names += (names.empty() ? "" : ",") + kernel.kernel;
  }
  return {{"format", format_version},
          {"converged", result.converged},
          {"partial", result.is_partial},
          {"warnings", result.warnings},
          {"run",
           {{"model", run.model},
            {"facts", convert_to_json(run.facts)},
            {"kernel", names},
            {"device", run.device},
            {"backend", run.backend},
            {"precision", run.precision},
            {"chains", run.chains},
            {"superchains", run.superchains},
            {"warmup", run.warmup},
            {"steps", run.steps},
            {"seed", run.seed},
            {"sampling_seconds", run.sampling_seconds},
            {"total_seconds", run.total_seconds},
            {"kernels", kernels}}}};
}

}  // namespace

Json to_json(const SampleResult& result) {
  Json document = convert_to_json(result);
  document["run"]["thin"] = result.thin;
  Json& quantities = document["quantities"] = Json::array();
  for (const QuantitySummary& quantity : result.quantities) {
    quantities.push_back(
        {{"name", quantity.name},
         {"mean", quantity.mean},
         {"sd", quantity.sd},
         {"mcse", quantity.mcse},
         {"ess", quantity.ess},
         {"rhat", quantity.rhat},
         {"q05", quantity.q05},
         {"q50", quantity.q50},
         {"q95", quantity.q95},
         {"constant", quantity.constant},
         {"unseen_bound", quantity.unseen_bound},
         {"undefined_reason", quantity.undefined_reason.empty() ? Json() : Json(quantity.undefined_reason)}});
  }
  return document;
}

Json to_json(const CompareResult& result) {
  Json document = convert_to_json(result);
  Json& rows = document["rows"] = Json::array();
  for (const VarianceRow& row : result.rows) {
    rows.push_back({{"kernel", row.kernel},
                    {"thin", row.thin},
                    {"quantity", row.quantity},
                    {"mean", row.mean},
                    {"mcse", row.mcse},
                    {"variance", row.variance.value},
                    {"variance_interval", interval_to_json(row.variance)},
                    {"ratio", row.ratio.value},
                    {"ratio_interval", interval_to_json(row.ratio)},
                    {"ratio_per_second", row.ratio_per_second.value},
                    {"ratio_per_second_interval", interval_to_json(row.ratio_per_second)},
                    {"ratio_at_equal_cost", row.ratio_at_equal_cost.value},
                    {"ratio_at_equal_cost_interval", interval_to_json(row.ratio_at_equal_cost)},
                    {"finding", to_string(row.finding)},
                    {"finding_per_second", to_string(row.finding_per_second)},
                    {"autocorrelation_time", row.autocorrelation_time},
                    {"exact_variance", row.exact_variance},
                    {"exact_asymptotic_variance", row.exact_asymptotic_variance},
                    {"ratio_per_sweep", row.ratio_per_sweep.value},
                    {"ratio_per_sweep_interval", interval_to_json(row.ratio_per_sweep)}});
  }
  document["orderings"] = Json::array();
  for (const Ordering& order : result.orderings) {
    document["orderings"].push_back({{"better", order.better},
                                     {"worse", order.worse},
                                     {"peskun", order.peskun},
                                     {"efficiency", order.efficiency ? Json(*order.efficiency) : Json()}});
  }
  document["conclusions"] = Json::array();
  for (const Conclusion& conclusion : result.conclusions) {
    const bool is_guaranteed = conclusion.guarantee != Guarantee::none;
    document["conclusions"].push_back(
        {{"kernel", conclusion.kernel},
         {"thin", conclusion.thin},
         {"guarantee", is_guaranteed ? Json(to_string(conclusion.guarantee)) : Json()},
         {"theorem", is_guaranteed ? Json(conclusion.theorem) : Json()},
         {"text", conclusion.text}});
  }
  document["run"]["record_cost"] = result.record_cost;
  document["best_strides"] = Json::array();
  for (const BestStride& best : result.best_strides) {
    document["best_strides"].push_back({{"kernel", best.kernel},
                                        {"quantity", best.quantity},
                                        {"thin", best.thin},
                                        {"ratio", best.ratio.value},
                                        {"ratio_interval", interval_to_json(best.ratio)}});
  }
  return document;
}

Json to_json(const ExactResult& result) {
  Json document = convert_to_json(result);
  document["log_partition"] = result.log_partition;
  document["log_probability_of_mode"] = result.log_probability_of_mode;
  // Appended, since looking each key up would take quadratic time.
  Json::object_t mode;
  mode.reserve(result.mode.size());
  for (const NamedValue& variable : result.mode)
    mode.emplace_back(variable.name, std::lround(variable.value));
  document["mode"] = std::move(mode);
  Json& quantities = document["quantities"] = Json::array();
  for (const ExactQuantity& quantity : result.quantities)
    quantities.emplace_back(
        Json::object_t{{"name", quantity.name}, {"mean", quantity.mean}, {"at_mode", quantity.at_mode}});
  return document;
}

Json to_json(const OptimizeResult& result) {
  Json document = convert_to_json(result);
  document["log_posterior"] = result.log_posterior;
  document["iterations"] = result.iterations;
  for (const NamedValue& estimate : result.estimates)
    document["quantities"].push_back({{"name", estimate.name}, {"estimate", estimate.value}});
  return document;
}

Json to_json(const EvaluateResult& result) {
  Json document = convert_to_json(result);
  document["parameters"] = result.parameters;
  Json& points = document["points"] = Json::array();
  for (const EvaluatedPoint& point : result.points)
    points.push_back({{"log_density", point.log_density}, {"gradient", point.gradient}});
  return document;
}

Json to_json(const ClaimsResult& result) {
  Json document = convert_to_json(result);
  for (const ClaimRow& row : result.rows) {
    document["claims"].push_back({{"topic", row.topic},
                                  {"claim", row.claim},
                                  {"measure", row.measure},
                                  {"relation", to_string(row.relation)},
                                  {"theory", row.theory},
                                  {"measured", row.measured.value},
                                  {"measured_interval", interval_to_json(row.measured)},
                                  {"verdict", row.holds ? "holds" : "fails"}});
  }
  return document;
}

Json to_json(const std::vector<DeviceListing>& devices) {
  Json listed = Json::array();
  for (const DeviceListing& device : devices) {
    listed.push_back({{"device", device.device},
                      {"backend", device.backend},
                      {"usable", device.usable},
                      {"detail", device.detail}});
  }
  return {{"format", format_version}, {"devices", listed}};
}

}  // namespace manychain
