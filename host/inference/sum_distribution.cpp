#include "host/inference/sum_distribution.hpp"

#include <algorithm>
#include <complex>
#include <numbers>

#include "manychain/results.hpp"

namespace manychain {
namespace {

using Complex = std::complex<double>;

constexpr double max_tail_probability_work = 1e9;
constexpr double max_tabulated_entry_count = 1 << 24;

// The conditionals of all cliques, and the children's rows that each entry selects.
class CharacteristicFunction {
 public:
  CharacteristicFunction(const PrunedGraph& graph, const EliminationTree& tree, JunctionTree& inference)
      : graph_(graph), tree_(tree), first_rows_{0} {
    std::vector<std::uint32_t> scope;
    std::vector<std::size_t> offsets;
    for (std::size_t clique = 0; clique < tree.size(); ++clique) {
      const auto row_count = static_cast<std::size_t>(graph.count_states(tree.separators[clique]));
      first_rows_.push_back(first_rows_.back() + row_count);
      scope.assign_range(tree.separators[clique]);
      scope.push_back(tree.variables[clique]);
      conditionals_.items.resize(conditionals_.items.size() + row_count * graph.cardinalities[scope.back()]);
      conditionals_.close_row();
      const std::span<const std::uint32_t> children = tree.children[clique];
      const std::size_t first = child_rows_.size();
      child_rows_.resize(first + conditionals_[clique].size() * children.size());
      for (std::size_t i = 0; i < children.size(); ++i) {
        graph.list_offsets(scope, tree.separators[children[i]], offsets);
        for (std::size_t entry = 0; entry < offsets.size(); ++entry)
          child_rows_[first + entry * children.size() + i] =
              static_cast<std::uint32_t>(first_rows_[children[i]] + offsets[entry]);
      }
    }
    inference.for_each_conditional(
        [&](std::size_t clique, std::size_t first_row, const CliqueProduct::Block& block) {
          Eigen::ArrayXXd::Map(&conditionals_.items[conditionals_.starts[clique] + first_row * block.cols()],
                               block.cols(), block.rows()) = block.transpose();
        });
    subtree_means_.resize(first_rows_.back());
  }

  // The mean of the product of `phases` at the values of the tree's variables.
  Complex evaluate(const std::vector<Complex>& phases) {
    Complex result = 1;
    const double* conditional = conditionals_.items.data();
    const std::uint32_t* child_row = child_rows_.data();
    for (std::size_t clique = 0; clique < tree_.size(); ++clique) {
      const std::uint32_t variable = tree_.variables[clique];
      for (std::size_t row = first_rows_[clique]; row < first_rows_[clique + 1]; ++row) {
        Complex mean = 0;
        for (std::uint32_t rank = 0; rank < graph_.cardinalities[variable]; ++rank) {
          Complex term = *conditional++ * phases[graph_.get_value(variable, rank)];
          for (std::size_t i = tree_.children[clique].size(); i > 0; --i)
            term *= subtree_means_[*child_row++];
          mean += term;
        }
        subtree_means_[row] = mean;
      }
      if (tree_.separators[clique].empty()) result *= subtree_means_[first_rows_[clique]];
    }
    return result;
  }

 private:
  const PrunedGraph& graph_;
  const EliminationTree& tree_;
  std::vector<std::size_t> first_rows_;
  RaggedArray<double> conditionals_;
  std::vector<std::uint32_t> child_rows_;
  std::vector<Complex> subtree_means_;
};

}  // namespace

// The characteristic function at the roots of unity determines the sum's distribution.
double compute_sum_tail_probability(const PrunedGraph& graph, const EliminationTree& tree,
                                    JunctionTree& inference, double threshold) {
  std::size_t largest_sum = 0;
  std::size_t max_value = 0;
  for (std::uint32_t variable = 0; variable < graph.cardinalities.size(); ++variable) {
    const std::size_t value = graph.get_value(variable, graph.cardinalities[variable] - 1);
    if (graph.cardinalities[variable] == 1) threshold -= static_cast<double>(value);
    if (graph.cardinalities[variable] > 1) largest_sum += value;
    max_value = std::max(max_value, value);
  }
  if (threshold < 0) return 1;
  const auto first_above = static_cast<std::size_t>(threshold) + 1;
  if (first_above > largest_sum) return 0;
  const std::size_t point_count = largest_sum + 1 + largest_sum % 2;  // odd, and above every sum
  double work = 0;
  for (std::size_t clique = 0; clique < tree.size(); ++clique) {
    work += graph.count_states(tree.separators[clique]) * graph.cardinalities[tree.variables[clique]] *
            static_cast<double>(1 + tree.children[clique].size());
  }
  if (work > 2 * max_tabulated_entry_count ||
      work * static_cast<double>(point_count) / 2 > max_tail_probability_work)
    return no_value;

  const auto get_root_of_unity = [&](std::size_t exponent) {
    return std::polar(1.0, 2 * std::numbers::pi * static_cast<double>(exponent % point_count) /
                               static_cast<double>(point_count));
  };
  CharacteristicFunction characteristic(graph, tree, inference);
  auto scaled_probability = static_cast<double>(point_count - first_above);
  std::vector<Complex> phases(max_value + 1);
  for (std::size_t frequency = 1; 2 * frequency < point_count; ++frequency) {
    for (std::size_t value = 0; value < phases.size(); ++value)
      phases[value] = get_root_of_unity(frequency * value);
    const Complex tail =
        (get_root_of_unity(frequency * first_above) - 1.0) / (1.0 - get_root_of_unity(frequency));
    scaled_probability += 2 * (characteristic.evaluate(phases) * std::conj(tail)).real();
  }
  return std::clamp(scaled_probability / static_cast<double>(point_count), 0.0, 1.0);
}

}  // namespace manychain
