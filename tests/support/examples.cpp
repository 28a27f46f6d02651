#include "tests/support/examples.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>
#include <sstream>

#include "host/models/continuous_model.hpp"

#include "host/models/zip.hpp"

namespace manychain::test {
namespace {

using Eigen::Index;
using Eigen::VectorXd;

long double compute_success_probability(Link link, long double predictor) {
  return link == Link::probit ? std::erfc(-predictor / std::numbers::sqrt2_v<long double>) / 2
                              : 1 / (1 + std::exp(-predictor));
}

// A literal implementation of Neal's description, on the full matrix.
Eigen::MatrixXd make_nested_antithetic_matrix(const VectorXd& p, bool is_descending) {
  std::vector<Index> order(p.size());
  std::ranges::iota(order, 0);
  std::ranges::stable_sort(order, [&](Index a, Index b) { return p[a] < p[b] * (1 - 1e-11); });
  if (is_descending) std::ranges::reverse(order);
  Eigen::MatrixXd moves = Eigen::MatrixXd::Zero(p.size(), p.size());
  const auto sum_from = [&](std::size_t first) {
    return std::accumulate(order.begin() + static_cast<Index>(first), order.end(), 0.0,
                           [&](double sum, Index j) { return sum + p[j]; });
  };
  const auto exchange_flow = [&](Index focal, std::size_t first, double inflow) {
    for (std::size_t later = first; later < order.size() && p[focal] > 0; ++later) {
      moves(order[later], focal) = inflow;
      moves(focal, order[later]) = inflow * p[order[later]] / p[focal];
    }
  };
  double f = 1;
  for (std::size_t i = 0; i + 1 < order.size(); ++i) {
    const double q = p[order[i]];
    const double s = sum_from(i + 1);
    const double q2 = p[order[i + 1]];
    const double t = sum_from(i + 2);
    if (is_descending && q < s && q2 >= t && t > 0) {
      moves(order[i], order[i + 1]) = f * (q + q2 - t) / 2 / q;
      moves(order[i + 1], order[i]) = f * (q + q2 - t) / 2 / q2;
      exchange_flow(order[i], i + 2, f * (q - q2 + t) / (2 * t));
      exchange_flow(order[i + 1], i + 2, f * (q2 - q + t) / (2 * t));
      break;
    }
    exchange_flow(order[i], i + 1, q < s ? f * q / s : f);
    if (q >= s) break;
    f *= 1 - q / s;
  }
  return moves;
}

double compute_move_probability(const std::string& kernel, const VectorXd& p, Index from, Index to) {
  if (p[to] == 0) return 0;
  if (kernel == "gibbs") return p[to];
  if (kernel == "metropolised-gibbs") return p[to] / std::max(1 - p[from], 1 - p[to]);
  if (kernel.ends_with("nam")) return make_nested_antithetic_matrix(p, kernel == "zdnam")(from, to);
  return (kernel == "metropolis" ? std::min(1.0, p[to] / p[from]) : p[to] / (p[from] + p[to])) /
         static_cast<double>(p.size() - 1);
}

}  // namespace

std::string RegressionExample::csv() const {
  std::string text = "y";
  for (Index j = 1; j < design.cols(); ++j) text += fmt::format(",x{}", j);
  for (Index row = 0; row < design.rows(); ++row) {
    text += signs[row] > 0 ? "\n1" : "\n0";
    for (Index j = 1; j < design.cols(); ++j) text += fmt::format(",{}", design(row, j));
  }
  return text;
}

ModelPointer RegressionExample::model() const {
  return make_model_from_csv(csv(), {.link = link, .prior_sd = prior_sd});
}

double RegressionExample::log_density(const VectorXd& coefficients) const {
  long double total = -0.5 * coefficients.squaredNorm() / (prior_sd * prior_sd);
  const VectorXd predictors = signs.cwiseProduct(design * coefficients);
  for (const double predictor : predictors) total += std::log(compute_success_probability(link, predictor));
  return static_cast<double>(total);
}

VectorXd RegressionExample::gradient(const VectorXd& coefficients) const {
  VectorXd derivatives = signs.cwiseProduct(design * coefficients);
  for (double& entry : derivatives) {
    const long double x = entry;
    const long double density =
        link == Link::probit ? std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi_v<long double>)
                             : compute_success_probability(link, x) * compute_success_probability(link, -x);
    entry = static_cast<double>(density / compute_success_probability(link, x));
  }
  return design.transpose() * signs.cwiseProduct(derivatives) - coefficients / (prior_sd * prior_sd);
}

RegressionExample make_random_regression(Link link, int row_count, int column_count, std::uint64_t seed) {
  RandomSource random(seed, 0);
  RegressionExample example{link, 3, Eigen::MatrixXd::Ones(row_count, column_count), VectorXd(row_count)};
  for (int row = 0; row < row_count; ++row) {
    double latent = 0.3 + random.normal();
    for (int j = 1; j < column_count; ++j) {
      const double standard = random.normal();
      example.design(row, j) = (standard + j % 3) * (1 + j % 5);
      latent += (j % 2 == 0 ? -1 : 1) * standard / std::sqrt(column_count);
    }
    example.signs[row] = latent > 0 ? 1 : -1;
  }
  return example;
}

ModelPointer make_model_from_csv(const std::string& csv, const RegressionOptions& options) {
  return read_regression({csv, "data.csv"}, options);
}

SampleOptions make_seeded_options(std::uint64_t seed) {
  SampleOptions options;
  options.seed = seed;
  options.device = DeviceChoice::cpu;
  return options;
}

CompareOptions make_compare_options(std::vector<std::string> kernels, std::vector<std::uint32_t> thin,
                                    std::uint32_t step_count) {
  CompareOptions options;
  options.kernels = std::move(kernels);
  options.thin = std::move(thin);
  options.steps = step_count;
  options.quantities = {"sum"};
  options.device = DeviceChoice::cpu;
  options.seed = 1;
  return options;
}

const QuantitySummary& find_quantity(const SampleResult& result, const std::string& name) {
  return *std::ranges::find(result.quantities, name, &QuantitySummary::name);
}

// The model's approximation only positions the grid, which extends far beyond its error.
Posterior compute_by_quadrature(const RegressionExample& example, int sds) {
  const int grid_radius = 4 * sds;
  constexpr double spacing = 0.25;
  const ModelPointer model = example.model();
  const AffineTransform transform =
      dynamic_cast<const ContinuousModel&>(*model).get_approximation()->modes[0].to_dense(
          model->description().dimension);
  const double peak = example.log_density(transform.centre);
  double mass = 0;
  VectorXd first = VectorXd::Zero(2);
  VectorXd second = VectorXd::Zero(2);
  for (int a = -grid_radius; a <= grid_radius; ++a) {
    for (int b = -grid_radius; b <= grid_radius; ++b) {
      const VectorXd offset = transform.scale * Eigen::Vector2d(a * spacing, b * spacing);
      const double weight = std::exp(example.log_density(transform.centre + offset) - peak);
      mass += weight;
      first += weight * offset;
      second += weight * offset.cwiseAbs2();
    }
  }
  return {transform.centre + first / mass, (second / mass - (first / mass).cwiseAbs2()).cwiseSqrt()};
}

FactorGraph make_random_graph(const std::vector<std::uint32_t>& cardinalities, int factor_count,
                              double zero_fraction, std::uint64_t seed) {
  RandomSource random(seed, 0);
  FactorGraph graph{cardinalities, {}};
  for (int index = 0; index < factor_count; ++index) {
    Factor& factor = graph.factors.emplace_back();
    std::size_t entry_count = 1;
    for (int member = 0; member <= index % 3; ++member) {
      const std::uint32_t variable = random.below(cardinalities.size());
      if (std::ranges::contains(factor.scope, variable)) continue;
      factor.scope.push_back(variable);
      entry_count *= cardinalities[variable];
    }
    while (factor.log_weights.size() < entry_count) {
      factor.log_weights.push_back(random.uniform() < zero_fraction ? std::log(0.0) : 0.6 * random.normal());
    }
  }
  return graph;
}

FactorGraph make_potts_graph(const PottsOptions& options) {
  FactorGraph graph{std::vector(std::size_t{options.rows} * options.columns, options.values), {}};
  std::vector<double> table(std::size_t{options.values} * options.values);
  for (std::size_t value = 0; value < options.values; ++value)
    table[value * (options.values + 1)] = options.coupling;
  for (std::uint32_t row = 0; row < options.rows; ++row) {
    for (std::uint32_t column = 0; column < options.columns; ++column) {
      const std::uint32_t site = row * options.columns + column;
      graph.factors.push_back({{site, row * options.columns + (column + 1) % options.columns}, table});
      graph.factors.push_back({{site, (row + 1) % options.rows * options.columns + column}, table});
    }
  }
  return graph;
}

std::vector<Assignment> list_states(const FactorGraph& graph) {
  Assignment values(graph.cardinalities.size());
  std::vector<std::uint32_t> variables(values.size());
  std::ranges::iota(variables, 0);
  std::vector<Assignment> states;
  graph.for_each_state(variables, values, [&] { states.push_back(values); });
  return states;
}

VectorXd probabilities(const FactorGraph& graph) {
  const std::vector<Assignment> states = list_states(graph);
  VectorXd weights(states.size());
  for (Index i = 0; i < weights.size(); ++i) weights[i] = std::exp(graph.log_density(states[i]));
  return weights / weights.sum();
}

Eigen::MatrixXd make_site_matrix(const FactorGraph& graph, const std::string& kernel, std::size_t site) {
  const VectorXd weights = probabilities(graph);
  const Index cardinality = graph.cardinalities[site];
  Index stride = 1;
  for (std::size_t later = site + 1; later < graph.cardinalities.size(); ++later)
    stride *= graph.cardinalities[later];
  Eigen::MatrixXd matrix = Eigen::MatrixXd::Zero(weights.size(), weights.size());
  for (Index from = 0; from < weights.size(); ++from) {
    const Index current = from / stride % cardinality;
    const Index base = from - current * stride;
    const VectorXd line = weights(Eigen::seqN(base, cardinality, stride));
    for (Index value = 0; value < cardinality && weights[from] > 0; ++value) {
      if (value != current)
        matrix(from, base + value * stride) =
            compute_move_probability(kernel, line / line.sum(), current, value);
    }
    matrix(from, from) = 1 - matrix.row(from).sum();
  }
  return matrix;
}

Eigen::MatrixXd make_transition_matrix(const FactorGraph& graph, const std::string& kernel) {
  Eigen::MatrixXd total = make_site_matrix(graph, kernel, 0);
  for (std::size_t site = 1; site < graph.cardinalities.size(); ++site)
    total += make_site_matrix(graph, kernel, site);
  return total / static_cast<double>(graph.cardinalities.size());
}

VectorXd compute_centred_sums(const FactorGraph& graph) {
  const std::vector<Assignment> states = list_states(graph);
  VectorXd sums(states.size());
  for (Index i = 0; i < sums.size(); ++i) sums[i] = std::accumulate(states[i].begin(), states[i].end(), 0.0);
  return sums.array() - probabilities(graph).dot(sums);
}

// Forward recursion: `past` is the probability of each state times the expected sum so far, given that state.
double compute_finite_variance(const FactorGraph& graph, const std::vector<Eigen::MatrixXd>& cycle,
                               const VectorXd& centred, int step_count, int thin) {
  const VectorXd weighted = probabilities(graph).cwiseProduct(centred);
  VectorXd past = VectorXd::Zero(centred.size());
  double total = 0;
  for (int step = 1; step <= step_count; ++step) {
    past = cycle[(step - 1) % cycle.size()].transpose() * past;
    if (step % thin != 0) continue;
    total += (2 * past + weighted).dot(centred);
    past += weighted;
  }
  const int kept_count = step_count / thin;
  return step_count * total / kept_count / kept_count;
}

FactorGraph make_random_forest(const std::vector<std::uint32_t>& cardinalities, double zero_fraction,
                               std::uint64_t seed) {
  RandomSource random(seed, 0);
  FactorGraph graph{cardinalities, {}};
  const auto shuffle = [&](std::vector<std::uint32_t> items) {
    for (std::size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[random.below(i)]);
    return items;
  };
  const auto add_table = [&](const std::vector<std::uint32_t>& scope) {
    Factor factor{shuffle(scope), {}};
    Assignment values(cardinalities.size());
    graph.for_each_state(scope, values, [&] {
      const bool is_zero = !factor.log_weights.empty() && random.uniform() < zero_fraction;
      factor.log_weights.push_back(is_zero ? -std::numeric_limits<double>::infinity() : random.normal());
    });
    graph.factors.insert(graph.factors.begin() + random.below(graph.factors.size() + 1), factor);
  };
  std::vector<std::uint32_t> order(cardinalities.size());
  std::ranges::iota(order, 0);
  order = shuffle(order);
  add_table({});
  for (std::size_t next = 0; next < order.size();) {
    std::vector<std::uint32_t> scope;
    if (next > 0 && random.uniform() < 0.85) scope.push_back(order[random.below(next)]);
    for (std::uint32_t added = random.below(2); added < 2 && next < order.size(); ++added)
      scope.push_back(order[next++]);
    add_table(scope);
    scope.resize(1 + random.below(scope.size()));
    add_table(scope);
  }
  return graph;
}

ZipExample make_random_zip(std::uint32_t row_count, std::uint32_t column_count, std::uint64_t seed) {
  std::ostringstream csv;
  Truth truth = simulate_zip({.rows = row_count, .columns = column_count, .seed = seed}, csv);
  return {read_zip({csv.str(), "counts.csv"}), std::move(truth)};
}

namespace {

Eigen::ArrayXd compute_conditional(const FactorGraph& graph, Assignment values, std::size_t site,
                                   double power) {
  Eigen::ArrayXd logs(graph.cardinalities[site]);
  for (values[site] = 0; values[site] < logs.size(); ++values[site])
    logs[values[site]] = power * graph.log_density(values);
  const Eigen::ArrayXd weights = (logs - logs.maxCoeff()).unaryExpr([](double log) { return std::exp(log); });
  return weights / weights.sum();
}

}  // namespace

Eigen::VectorXd compute_tempered_rates(const FactorGraph& graph, const Assignment& values, double power) {
  return Eigen::VectorXd::NullaryExpr(static_cast<Eigen::Index>(values.size()), [&](Eigen::Index site) {
    return compute_conditional(graph, values, site, power)[values[site]] /
           compute_conditional(graph, values, site, 1)[values[site]];
  });
}

Eigen::MatrixXd make_tempered_matrix(const FactorGraph& graph, double power) {
  const std::vector<Assignment> states = list_states(graph);
  const auto size = static_cast<Eigen::Index>(states.size());
  Eigen::MatrixXd matrix = Eigen::MatrixXd::Zero(size, size);
  for (Eigen::Index from = 0; from < size; ++from) {
    if (std::isinf(graph.log_density(states[from]))) continue;
    const Eigen::VectorXd rates = compute_tempered_rates(graph, states[from], power);
    for (Eigen::Index site = 0; site < rates.size(); ++site) {
      const Eigen::ArrayXd moves = compute_conditional(graph, states[from], site, power);
      Assignment to = states[from];
      for (to[site] = 0; to[site] < moves.size(); ++to[site])
        matrix(from, std::ranges::lower_bound(states, to) - states.begin()) +=
            rates[site] / rates.sum() * moves[to[site]];
    }
  }
  return matrix;
}

}  // namespace manychain::test
