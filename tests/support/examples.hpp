// Generated models, and reference results from methods that share no code with the samplers.
#pragma once

#include <Eigen/Core>
#include <string>

#include "host/core/factor_graph.hpp"
#include "host/core/random_source.hpp"
#include "manychain/manychain.hpp"

namespace manychain::test {

struct RegressionExample {
  Link link;
  double prior_sd;
  Eigen::MatrixXd design;  // the first column is the intercept
  Eigen::VectorXd signs;   // 1 for a success, -1 for a failure

  std::string csv() const;
  ModelPointer model() const;
  double log_density(const Eigen::VectorXd& coefficients) const;
  Eigen::VectorXd gradient(const Eigen::VectorXd& coefficients) const;
};

// Its columns have different centres and scales.
RegressionExample make_random_regression(Link link, int row_count, int column_count, std::uint64_t seed = 1);

ModelPointer make_model_from_csv(const std::string& csv, const RegressionOptions& options = {});

// Selects the CPU, so that a machine with a GPU gives the same results.
SampleOptions make_seeded_options(std::uint64_t seed = 1);

// Also selects the CPU, and the quantity `sum`.
CompareOptions make_compare_options(std::vector<std::string> kernels, std::vector<std::uint32_t> thin,
                                    std::uint32_t step_count);

const QuantitySummary& find_quantity(const SampleResult& result, const std::string& name);

struct Posterior {
  Eigen::VectorXd mean;
  Eigen::VectorXd sd;
};

// For two coefficients, on a grid that extends `sds` standard deviations of the normal approximation.
Posterior compute_by_quadrature(const RegressionExample& example, int sds = 20);

// Scopes have one to three variables, in random order. About `zero_fraction` of the entries are zero.
FactorGraph make_random_graph(const std::vector<std::uint32_t>& cardinalities, int factor_count,
                              double zero_fraction, std::uint64_t seed);

// A forest of similar factors, some of whose scopes are contained in others.
FactorGraph make_random_forest(const std::vector<std::uint32_t>& cardinalities, double zero_fraction,
                               std::uint64_t seed);

struct ZipExample {
  ModelPointer model;
  Truth truth;
};

ZipExample make_random_zip(std::uint32_t row_count, std::uint32_t column_count, std::uint64_t seed);

FactorGraph make_potts_graph(const PottsOptions& options);

std::vector<Assignment> list_states(const FactorGraph& graph);

// In the order of all_states.
Eigen::VectorXd probabilities(const FactorGraph& graph);
Eigen::MatrixXd make_site_matrix(const FactorGraph& graph, const std::string& kernel, std::size_t site);
Eigen::MatrixXd make_transition_matrix(const FactorGraph& graph,
                                       const std::string& kernel);  // of a random scan
Eigen::VectorXd compute_tempered_rates(const FactorGraph& graph, const Assignment& values,
                                       double power);  // of each site
Eigen::MatrixXd make_tempered_matrix(const FactorGraph& graph, double power);
Eigen::VectorXd compute_centred_sums(const FactorGraph& graph);

// Returns `step_count` times the variance of a stationary chain's mean of `centred` over the kept steps. The
// steps apply the matrices of `cycle` in order.
double compute_finite_variance(const FactorGraph& graph, const std::vector<Eigen::MatrixXd>& cycle,
                               const Eigen::VectorXd& centred, int step_count, int thin);

inline const std::vector<std::string> site_sampler_names{
    "gibbs", "metropolised-gibbs", "metropolis", "barker", "unam", "zdnam"};

}  // namespace manychain::test
