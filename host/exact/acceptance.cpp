#include "manychain/acceptance.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "manychain/errors.hpp"

namespace manychain {
namespace {

constexpr double flow_tolerance = 1e-12;

void check_problem(const std::vector<double>& target, const StateMatrix& proposal) {
  if (!std::ranges::all_of(target, [](double weight) { return weight > 0 && std::isfinite(weight); }))
    throw InputError("the target's weights must be positive and finite");
  const auto is_distribution = [&](const std::vector<double>& row) {
    return row.size() == target.size() && std::ranges::min(row) >= 0 &&
           std::abs(std::accumulate(row.begin(), row.end(), 0.0) - 1) < 1e-9;
  };
  if (proposal.size() != target.size() || !std::ranges::all_of(proposal, is_distribution))
    throw InputError(
        fmt::format("the proposal must be {0} rows of {0} probabilities that add up to 1", target.size()));
}

}  // namespace

StateMatrix kernel_with_flow(const std::vector<double>& target, const StateMatrix& proposal,
                             const Flow& flow) {
  check_problem(target, proposal);
  StateMatrix kernel(target.size(), std::vector<double>(target.size()));
  for (std::size_t x = 0; x < target.size(); ++x) {
    for (std::size_t y = 0; y < target.size(); ++y) {
      if (x == y) continue;
      const double forward_flow = flow(x, y);
      const double proposed = target[x] * proposal[x][y];
      if (!(forward_flow >= 0 && forward_flow <= proposed * (1 + flow_tolerance)))
        throw InputError(fmt::format("g({}, {}) is {}, outside 0 to {}", x, y, forward_flow, proposed));
      if (!(std::abs(forward_flow - flow(y, x)) <= flow_tolerance * forward_flow))
        throw InputError(fmt::format("g is not symmetric in {} and {}", x, y));
      kernel[x][y] = forward_flow / target[x];
    }
    kernel[x][x] = std::max(0.0, 1 - std::accumulate(kernel[x].begin(), kernel[x].end(), 0.0));
  }
  return kernel;
}

}  // namespace manychain
