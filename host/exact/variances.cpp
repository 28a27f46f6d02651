#include "host/exact/variances.hpp"

#include <Eigen/Eigenvalues>
#include <cmath>
#include <numeric>

namespace manychain {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr double tolerance = 1e-9;
constexpr double unit_eigenvalue_tolerance = 1e-12;
constexpr Index min_lanczos_step_count = 16;
constexpr Index max_lanczos_step_count = 1500;

struct Spectrum {
  VectorXd eigenvalues;  // ascending
  VectorXd weights;
};

// Refines the spectrum until `read` returns the same values twice in succession. Returns an empty vector if
// it does not converge.
template <class Read>
std::vector<double> run_lanczos(const MarkovChain& chain, const VectorXd& centred, const WorkMeter& meter,
                                Read read) {
  const VectorXd& pi = chain.probabilities();
  const double variance = pi.dot(centred.cwiseAbs2());
  if (variance == 0) return read(Spectrum{VectorXd::Zero(1), VectorXd::Zero(1)});
  VectorXd diagonal(max_lanczos_step_count);
  VectorXd off_diagonal(max_lanczos_step_count);
  VectorXd current = centred / std::sqrt(variance);
  VectorXd previous = VectorXd::Zero(pi.size());
  std::vector<double> last;
  for (Index step = 0, next_check_step = min_lanczos_step_count;
       step < max_lanczos_step_count && meter(chain.compute_cycle_cost()); ++step) {
    previous *= step == 0 ? 0 : -off_diagonal[step - 1];
    previous.noalias() += chain.matrices()[0] * current;
    diagonal[step] = pi.dot(previous.cwiseProduct(current));
    previous -= diagonal[step] * current;
    previous.array() -= pi.dot(previous);  // rounding would otherwise reintroduce the constant vector
    off_diagonal[step] = std::sqrt(pi.dot(previous.cwiseAbs2()));
    previous.swap(current);
    current /= off_diagonal[step];
    const bool is_exhausted = off_diagonal[step] < unit_eigenvalue_tolerance;
    if (step + 1 < next_check_step && !is_exhausted) continue;
    next_check_step += next_check_step / 3;

    Eigen::SelfAdjointEigenSolver<MatrixXd> solver;
    solver.computeFromTridiagonal(diagonal.head(step + 1), off_diagonal.head(step));
    meter(3 * std::pow(step, 3));
    std::vector<double> estimates =
        read(Spectrum{solver.eigenvalues(), variance * solver.eigenvectors().row(0).cwiseAbs2()});
    const auto agree = [](double a, double b) {
      return a == b || std::abs(a - b) <= tolerance * std::abs(a) + 1e-14;
    };
    if (is_exhausted || std::ranges::equal(estimates, last, agree)) return estimates;
    last = std::move(estimates);
  }
  return {};
}

// The variance of the mean of `draw_count` values of unit variance whose correlation at lag k is `ratio`^k.
double compute_variance_of_mean(double ratio, double draw_count) {
  const double gap = 1 - ratio;
  if (gap * draw_count < 1e-4) return 1 - gap * (draw_count * draw_count - 1) / (3 * draw_count);
  const double decayed =
      ratio > 0.5 ? -std::expm1(draw_count * std::log1p(-gap)) : 1 - std::pow(ratio, draw_count);
  return ((1 + ratio) / gap - 2 * ratio * decayed / (draw_count * gap * gap)) / draw_count;
}

ExactVariance compute_spectral_variance(const Spectrum& spectrum, std::uint32_t step_count,
                                        std::uint32_t stride) {
  const std::uint32_t kept_count = step_count / stride;
  ExactVariance variance{0, 0};
  for (Index i = 0; i < spectrum.weights.size(); ++i) {
    const double weight = spectrum.weights[i];
    const double ratio = std::pow(std::clamp(spectrum.eigenvalues[i], -1.0, 1.0), stride);
    variance.finite += weight * step_count * compute_variance_of_mean(ratio, std::max(kept_count, 1U));
    if (1 - ratio > unit_eigenvalue_tolerance) {
      variance.limit += weight * stride * (1 + ratio) / (1 - ratio);
    } else if (weight > unit_eigenvalue_tolerance * spectrum.weights.sum()) {
      variance.limit = infinity;
    }
  }
  return variance;
}

// With h the expected sum from a kept step on, that step adds 2 E[f h] - E[f^2] to the variance of the sum.
// Far from the end, h and these terms are periodic in the layers.
ExactVariance compute_recursive_variance(const MarkovChain& chain, const VectorXd& centred,
                                         const VarianceRequest& request, std::uint32_t stride,
                                         const WorkMeter& meter) {
  const VectorXd weighted = chain.probabilities().cwiseProduct(centred);
  const std::size_t layer_count = chain.layers().size();
  std::size_t period = 1;
  while (period * stride % layer_count != 0) ++period;
  const std::size_t kept_count = request.step_count / stride;
  std::size_t layer = (request.first_step + kept_count * stride) % layer_count;
  MatrixXd remaining_sums = centred.replicate(1, static_cast<Index>(chain.layers()[layer].size()));
  std::vector<double> terms;
  bool has_converged = false;
  while (!has_converged && meter(chain.compute_cycle_cost() * static_cast<double>(period * stride) /
                                 static_cast<double>(layer_count))) {
    const MatrixXd before = remaining_sums;
    for (std::size_t term = 0; term < period; ++term) {
      terms.push_back(2 * (weighted.transpose() * remaining_sums).mean() - weighted.dot(centred));
      for (std::uint32_t step = 0; step < stride; ++step)
        remaining_sums =
            chain.compute_expectation(layer = (layer + layer_count - 1) % layer_count, remaining_sums);
      remaining_sums.colwise() += centred;
    }
    has_converged = (remaining_sums - before).norm() <= tolerance / 1000 * remaining_sums.norm();
  }
  if (!has_converged && terms.size() < kept_count) return {};

  const std::span<const double> last = std::span(terms).last(period);
  const double period_sum = std::accumulate(last.begin(), last.end(), 0.0);
  const auto computed_count = static_cast<std::ptrdiff_t>(std::min(kept_count, terms.size()));
  const std::size_t extrapolated_count = kept_count - computed_count;
  const std::size_t extrapolated_period_count = extrapolated_count / period;
  const double total =
      std::accumulate(terms.begin(), terms.begin() + computed_count, 0.0) +
      period_sum * static_cast<double>(extrapolated_period_count) +
      std::accumulate(last.begin(), last.begin() + static_cast<std::ptrdiff_t>(extrapolated_count % period),
                      0.0);
  return {request.step_count * total / std::pow(kept_count, 2),
          has_converged ? stride * period_sum / static_cast<double>(period) : no_value};
}

}  // namespace

std::vector<ExactVariance> compute_variances_by_spectrum(const MarkovChain& chain, const VectorXd& centred,
                                                         const VarianceRequest& request,
                                                         const WorkMeter& meter) {
  const std::vector<double> numbers = run_lanczos(chain, centred, meter, [&](const Spectrum& spectrum) {
    std::vector<double> read;
    for (const std::uint32_t stride : request.strides) {
      const ExactVariance variance = compute_spectral_variance(spectrum, request.step_count, stride);
      read.insert(read.end(), {variance.finite, variance.limit});
    }
    return read;
  });
  std::vector<ExactVariance> variances(request.strides.size());
  for (std::size_t i = 0; 2 * i < numbers.size(); ++i) {
    variances[i] = {numbers[2 * i], std::isinf(numbers[2 * i + 1]) ? no_value : numbers[2 * i + 1]};
  }
  return variances;
}

std::vector<ExactVariance> compute_variances_by_recursion(const MarkovChain& chain, const VectorXd& centred,
                                                          const VarianceRequest& request,
                                                          const WorkMeter& meter) {
  std::vector<ExactVariance> variances;
  variances.reserve(request.strides.size());
  for (const std::uint32_t stride : request.strides)
    variances.push_back(compute_recursive_variance(chain, centred, request, stride, meter));
  return variances;
}

double compute_spectral_gap(const MarkovChain& chain, const WorkMeter& meter) {
  const VectorXd& pi = chain.probabilities();
  RandomSource random(0, 0);
  // Scaled so that rare states, where a slow mode may hide, count as much as common ones.
  VectorXd start =
      pi.unaryExpr([&](double probability) { return random.normal() / std::sqrt(probability + 1e-24); });
  start.array() -= pi.dot(start);
  const std::vector<double> gap = run_lanczos(chain, start, meter, [](const Spectrum& spectrum) {
    return std::vector{std::max(0.0, 1 - spectrum.eigenvalues.maxCoeff())};
  });
  return gap.empty() || pi.size() == 1 ? no_value : gap[0];
}

}  // namespace manychain
