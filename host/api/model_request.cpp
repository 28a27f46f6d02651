#include "host/api/model_request.hpp"

#include <fmt/format.h>

#include <charconv>

#include "host/core/text.hpp"

namespace manychain::api {
namespace {

Link get_link(const ModelRequest& request) { return request.name == "probit" ? Link::probit : Link::logit; }

ModelPointer load_regression(ModelRequest& request) {
  RegressionOptions options = request.regression;
  options.link = get_link(request);
  return read_regression(std::move(*request.input), options);
}

ModelPointer load_potts(ModelRequest& request) {
  const std::string& size = request.input->name;
  PottsOptions options{0, 0, request.cardinality, request.network.coupling};
  const char* const end = size.data() + size.size();
  const auto rows = std::from_chars(size.data(), end, options.rows);
  if (rows.ec == std::errc() && rows.ptr != end && (*rows.ptr == 'x' || *rows.ptr == 'X')) {
    const auto columns = std::from_chars(rows.ptr + 1, end, options.columns);
    if (columns.ec == std::errc() && columns.ptr == end) return make_potts(options);
  }
  throw InputError("the size of a Potts torus is ROWSxCOLUMNS, as in 8x8, not " + quote(size));
}

ModelPointer load_missing_covariates(ModelRequest& request) {
  const RegressionOptions& shared = request.regression;
  return read_missing_covariates(std::move(*request.input),
                                 {shared.response, shared.predictors, shared.drop_missing, request.noise_sd,
                                  shared.prior_sd, shared.decimal_mark});
}

ModelPointer load_zip(ModelRequest& request) {
  CountLayout layout = request.counts;
  layout.decimal_mark = request.regression.decimal_mark;
  if (layout.labels == std::vector<std::string>{"none"}) layout.labels.emplace();
  return read_zip(std::move(*request.input), request.regression.drop_missing, layout);
}

ModelPointer load_user_model(ModelRequest& request) {
  return request.user_data ? make_own_model(request.name, std::move(*request.user_data), request.user)
                           : read_own_model(request.name, std::move(request.input), request.user);
}

ModelKind make_regression_kind(const char* name) {
  return {name,
          "a CSV file",
          {"response", "success", "predictors", "categorical", "numeric", "decimal_mark", "drop_missing",
           "no_intercept", "drop_first_level", "prior_sd", "prior_covariance"},
          {},
          load_regression,
          {"rows", "columns", "coefficients"},
          [](const ModelRequest& request, SimulationStreams out) {
            return simulate_regression(get_link(request), request.table, out.data);
          }};
}

}  // namespace

const std::vector<ModelKind>& get_model_kinds() {
  static const std::vector<ModelKind> kinds{
      make_regression_kind("probit"),
      make_regression_kind("logit"),
      {"uai",
       "a UAI file",
       {"evidence", "table_order", "table_scale"},
       {},
       [](ModelRequest& request) {
         return read_uai(std::move(*request.input), std::move(request.evidence), request.uai);
       },
       {"vertices", "shape", "values", "spin_glass", "random_field"},
       [](const ModelRequest& request, SimulationStreams out) {
         simulate_uai(request.graph, request.cardinality, out.data);
         return Truth();
       }},
      {"potts", "a size such as 8x8", {"values", "coupling"}, {"values", "coupling"}, load_potts},
      {"network",
       "a CSV file of edges",
       {"inspections", "similar_names", "coupling", "field", "detection"},
       {},
       [](ModelRequest& request) {
         return read_network(std::move(*request.input), std::move(request.inspections), request.network);
       },
       {"vertices", "shape", "inspections", "inspected", "coupling", "field", "detection"},
       [](const ModelRequest& request, SimulationStreams out) {
         return simulate_network(request.graph, request.network, request.inspection_probability, out.data,
                                 out.inspections);
       }},
      {"zip",
       "a CSV file of counts",
       {"first_row", "labels", "totals", "decimal_mark", "drop_missing"},
       {},
       load_zip,
       {"rows", "columns"},
       [](const ModelRequest& request, SimulationStreams out) {
         return simulate_zip(request.table, out.data);
       }},
      {"missing-covariates",
       "a CSV file",
       {"response", "predictors", "decimal_mark", "drop_missing", "noise_sd", "prior_sd"},
       {},
       load_missing_covariates,
       {"rows", "columns", "coefficients", "noise_sd", "missing"},
       [](const ModelRequest& request, SimulationStreams out) {
         return simulate_missing_covariates(request.table, request.noise_sd, request.missing_probability,
                                            out.data);
       }},
      {"gaussian",
       nullptr,
       {"dimension", "correlation"},
       {},
       [](ModelRequest& request) { return make_gaussian(request.gaussian); }},
      {user_model_name, "", {"automatic_gradient"}, {}, load_user_model}};
  return kinds;
}

const ModelKind& find_model_kind(const ModelRequest& request) {
  std::vector<std::string> names;
  for (const ModelKind& kind : get_model_kinds()) {
    if (kind.name == (request.name.ends_with(".hpp") ? user_model_name : request.name)) return kind;
    names.push_back(kind.name);
  }
  throw InputError(describe_unknown_name("model", request.name, names));
}

ModelPointer load_model(ModelRequest& request) {
  const ModelKind& kind = find_model_kind(request);
  if (kind.input != nullptr && *kind.input != '\0' && !request.input)
    throw InputError(fmt::format("the {} model needs {}", kind.name, kind.input));
  if (kind.input == nullptr && request.input)
    throw InputError(
        fmt::format("the {} model takes no input, but got {}", kind.name, quote(request.input->name)));
  return kind.load(request);
}

}  // namespace manychain::api
