// Synthetic data, written as each model's input. Each function throws InputError for bad options.
#pragma once

#include <iosfwd>
#include <optional>

#include "manychain/models.hpp"
#include "manychain/results.hpp"

namespace manychain {

// The values that the data were drawn from, under the names of the model's quantities.
using Truth = std::vector<NamedValue>;

struct TableSimulation {
  std::uint32_t rows = 50;
  std::uint32_t columns = 2;
  std::vector<double> coefficients;  // of a regression; if given, they set the number of columns
  std::uint64_t seed = 1;
};

// Standard normal predictors x1, x2, ... and a response y. The first coefficient is the intercept.
Truth simulate_regression(Link link, const TableSimulation& options, std::ostream& csv);

// Counts, from parameters drawn from the prior.
Truth simulate_zip(const TableSimulation& options, std::ostream& csv);

// Binary predictors, each left empty with probability `missing`, and a response y.
Truth simulate_missing_covariates(const TableSimulation& options, double noise_sd, double missing,
                                  std::ostream& csv);

enum class GraphShape { tree, path, star, grid, torus };

struct GraphSimulation {
  GraphShape shape = GraphShape::tree;
  std::uint32_t vertices = 30;
  std::uint64_t seed = 1;
  // For simulate_uai: an edge's table is exp(J) for equal values and exp(-J) otherwise, with J normal of this
  // sd.
  std::optional<double> spin_glass{};
  // For simulate_uai: the sd of the log weights in a vertex's table. The default is 1, or 0 with spin_glass.
  std::optional<double> random_field{};
};

// A table for each variable and each edge, by default with standard normal log weights.
void simulate_uai(const GraphSimulation& options, std::uint32_t values, std::ostream& uai);

// An infection drawn from the prior, where each vertex is inspected with probability `inspected`.
Truth simulate_network(const GraphSimulation& options, const NetworkOptions& model, double inspected,
                       std::ostream& edges_csv, std::ostream& inspections_csv);

}  // namespace manychain
