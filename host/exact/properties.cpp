#include "host/exact/properties.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <numeric>

namespace manychain {
namespace {

using Eigen::VectorXd;

constexpr double rounding_tolerance = 1e-11;

// Breadth-first search from the first state. Every state has positive stationary probability, so none is
// transient, and reaching all of them proves irreducibility. The period divides every edge's depth
// difference.
void compute_connectivity(const MarkovChain& chain, ChainProperties& properties) {
  const auto& layers = chain.layers();
  const auto state_count = static_cast<std::size_t>(chain.space().size());
  std::vector<std::vector<int>> depths;  // [layer][phase * states + state]
  depths.reserve(layers.size());
  for (const auto& layer : layers) depths.emplace_back(layer.size() * state_count, -1);
  std::vector<std::size_t> frontier{0};
  depths[0][0] = 0;
  int period = 0;
  for (int depth = 0; !frontier.empty(); ++depth) {
    std::vector<int>& next_depths = depths[(depth + 1) % layers.size()];
    std::vector<std::size_t> next;
    for (const std::size_t node : frontier) {
      for (const auto& choice : layers[depth % layers.size()][node / state_count]) {
        for (Transitions::InnerIterator move(chain.matrices()[choice.matrix],
                                             static_cast<Eigen::Index>(node % state_count));
             move; ++move) {
          const std::size_t target = choice.next_phase * state_count + move.col();
          if (next_depths[target] < 0) {
            next_depths[target] = depth + 1;
            next.push_back(target);
          }
          if (period != static_cast<int>(layers.size()))
            period = std::gcd(period, depth + 1 - next_depths[target]);
        }
      }
    }
    frontier = std::move(next);
  }
  properties.irreducible = !std::ranges::contains(depths[0], -1);
  properties.period = period / static_cast<std::uint32_t>(layers.size());
}

template <class Predicate>
bool all_entries_satisfy(const Transitions& matrix, Predicate predicate) {
  for (Eigen::Index row = 0; row < matrix.rows(); ++row) {
    for (Transitions::InnerIterator entry(matrix, row); entry; ++entry) {
      if (!predicate(row, entry.col(), entry.value())) return false;
    }
  }
  return true;
}

// In-place Cholesky factorization, by panels so that `monitor` can interrupt it.
bool is_positive_definite(Eigen::MatrixXd& matrix, const Monitor& monitor) {
  constexpr Eigen::Index max_panel_width = 64;
  for (Eigen::Index size = matrix.rows(); size > 0; size -= max_panel_width) {
    monitor.check();
    const Eigen::Index width = std::min(size, max_panel_width);
    auto remainder = matrix.bottomRightCorner(size, size);
    const Eigen::LLT<Eigen::MatrixXd> factors(remainder.topLeftCorner(width, width));
    if (factors.info() != Eigen::Success) return false;
    auto panel = remainder.bottomLeftCorner(size - width, width);
    factors.matrixU().solveInPlace<Eigen::OnTheRight>(panel);
    remainder.bottomRightCorner(size - width, size - width)
        .selfadjointView<Eigen::Lower>()
        .rankUpdate(panel, -1);
  }
  return true;
}

}  // namespace

// A linear identity that holds for random functions holds for all, with probability 1.
ChainProperties compute_properties(const MarkovChain& chain) {
  const VectorXd& pi = chain.probabilities();
  RandomSource random(0, 0);
  const VectorXd f = VectorXd::NullaryExpr(pi.size(), [&] { return random.normal(); });
  const VectorXd g = VectorXd::NullaryExpr(pi.size(), [&] { return random.normal(); });
  const VectorXd moved_f = chain.compute_cycle_expectation(f);
  ChainProperties properties{.states = static_cast<std::uint32_t>(pi.size())};
  properties.stationary = std::abs(pi.dot(moved_f - f)) < rounding_tolerance;
  properties.reversible =
      std::abs(pi.dot(g.cwiseProduct(moved_f) - f.cwiseProduct(chain.compute_cycle_expectation(g)))) <
      rounding_tolerance;
  compute_connectivity(chain, properties);
  return properties;
}

bool peskun_dominates(const Transitions& better, const Transitions& worse) {
  return all_entries_satisfy(worse, [&](Eigen::Index from, Eigen::Index to, double probability) {
    return from == to || better.coeff(from, to) >= probability - rounding_tolerance;
  });
}

std::optional<bool> efficiency_dominates(const Transitions& better, const Transitions& worse,
                                         int max_dense_state_count, const Monitor& monitor) {
  if (peskun_dominates(better, worse)) return true;
  if ((worse.diagonal() - better.diagonal()).minCoeff() < -rounding_tolerance) return false;
  if (better.rows() > max_dense_state_count) return std::nullopt;
  // A reversible matrix is similar to the symmetric one of the geometric means of its opposite entries.
  const auto symmetrize = [](const Transitions& matrix) {
    const Eigen::MatrixXd dense = matrix;
    return Eigen::MatrixXd(dense.cwiseProduct(dense.transpose()).cwiseSqrt());
  };
  Eigen::MatrixXd difference = symmetrize(worse) - symmetrize(better);
  difference.diagonal().array() += 10 * rounding_tolerance;
  return is_positive_definite(difference, monitor);
}

}  // namespace manychain
