// Gibbs on a zero-inflated Poisson table, with Gamma(1, 1) and Beta(1, 1) priors.
#pragma once

#include "kernels/distributions/rejection_samplers.hpp"
#include "kernels/integrators/point.hpp"
#include "kernels/samplers/acceptance.hpp"
#include "kernels/samplers/parameters.hpp"

namespace manychain::kernels {

struct CountTableParameters {
  bool has_scale_move = true;
  bool has_ridge_move = true;

  void visit_fields(auto visit) {
    visit("has_scale_move", has_scale_move);
    visit("has_ridge_move", has_ridge_move);
  }
};

// The likelihood is constant along (c alpha, beta / c), a direction in which the other updates mix slowly.
// The scale move draws c from its conditional: Liu and Sabatti, "Generalised Gibbs sampler and multigrid
// Monte Carlo" (2000).
template <class Model>
class CountTableGibbs {
 public:
  using Exec = typename Model::Exec;
  using Scalar = typename Exec::Scalar;
  using RealVec = typename Exec::RealVec;
  using DoubleVec = typename Exec::DoubleVec;
  using Random = StepRandom<typename Exec::UInt32Vec>;
  using Vector = typename Exec::Vector;
  using Parameters = CountTableParameters;

  static constexpr CachedFields cached_fields = CachedFields::position;

  MANYCHAIN_INLINE CountTableGibbs(uint32_t /*dimension*/, typename Exec::Workspace& /*workspace*/) {}

  MANYCHAIN_INLINE Outcome<RealVec> step(const Model& model, const typename Exec::ThreadBlock& thread_block,
                                         const Parameters& parameters, const Random& random,
                                         Point<Exec>& point) const {
    const Vector alpha = point.position;
    const Vector beta = alpha.from(model.get_row_count());
    const Vector pi = beta.from(model.get_column_count());
    thread_block.barrier();
    const DoubleVec alpha_sum = model.compute_sums(point.position)[0];
    for (const uint32_t j : thread_block.strided_range(model.get_column_count())) {
      const uint32_t variate_index = 1 + model.get_row_count() + 4 * j;
      if (parameters.has_ridge_move && model.get_excess_count(j) < 2 * model.get_row_count())
        move_along_ridge(model, j, point.position, alpha_sum,
                         random.template uniforms<Scalar>((variate_index + 3) * quads_per_rejection));
      const RealVec structural_count = model.draw_structural_zeros(j, alpha, beta[j], pi[j], random);
      beta.set(j, divide(draw_gamma(RealVec(1 + model.get_column_total(j)), random, variate_index),
                         RealVec(1) + model.compute_column_exposure(j, alpha)));
      const RealVec structural = draw_gamma(RealVec(1) + structural_count, random, variate_index + 1);
      pi.set(j,
             divide(structural, structural + draw_gamma(RealVec(1 + model.get_row_count()) - structural_count,
                                                        random, variate_index + 2)));
    }
    thread_block.barrier();
    for (const uint32_t i : thread_block.strided_range(model.get_row_count())) {
      alpha.set(i, divide(draw_gamma(RealVec(1 + model.get_row_total(i)), random, 1 + i),
                          RealVec(1) + model.compute_row_exposure(i, beta)));
    }
    if (parameters.has_scale_move) {
      const auto sums = model.compute_sums(point.position);
      const double order = static_cast<double>(model.get_row_count()) - model.get_column_count();
      const RealVec scale = convert<Scalar>(generalised_inverse_gaussian(order, sums[0], sums[1], random, 0));
      for (const uint32_t i : thread_block.strided_range(model.get_row_count()))
        alpha.set(i, alpha[i] * scale);
      for (const uint32_t j : thread_block.strided_range(model.get_column_count()))
        beta.set(j, divide(beta[j], scale));
    }
    return {RealVec(1), RealVec(1), RealVec(0)};
  }

 private:
  // In a column of small counts, the data identify little more than (1 - pi) beta, while conditioning on the
  // structural-zero indicators constrains both parameters. So a Metropolis step moves along that ridge with
  // the indicators marginalized out. Only counts above 1 carry information about the position on the ridge.
  static MANYCHAIN_HOT_LOOP void move_along_ridge(const Model& model, uint32_t column, Vector position,
                                                  DoubleVec alpha_sum, std::array<RealVec, 4> u) {
    const Vector beta = position.from(model.get_row_count() + column);
    const Vector pi = beta.from(model.get_column_count());
    const double excess = model.get_excess_count(column);
    const RealVec log_factor = normal_quantile(u[0]) * u[2] * RealVec(3 / sqrt(1 + max(excess, 0.0)));
    const RealVec next_beta = beta[0] * exp(log_factor);
    const RealVec moved_pi = RealVec(1) - (RealVec(1) - pi[0]) * exp(-log_factor);
    const RealVec next_pi = select(moved_pi > RealVec(0), moved_pi, pi[0]);
    const auto zero_terms =
        model.compute_zero_log_ratio(column, position, {next_beta, beta[0]}, {next_pi, pi[0]});
    const DoubleVec power(model.get_power());
    const DoubleVec log_ratio =
        zero_terms[0] + DoubleVec(excess) * convert<double>(log_factor) -
        convert<double>(next_beta - beta[0]) * (DoubleVec(1) + power * alpha_sum - power * zero_terms[1]);
    const auto outcome = accept_or_reject<Metropolis>(
        select(moved_pi > RealVec(0), convert<Scalar>(log_ratio), -infinity<RealVec>()), u[1]);
    beta.set(0, select_moved(outcome, next_beta, beta[0]));
    pi.set(0, select_moved(outcome, next_pi, pi[0]));
  }

  static MANYCHAIN_HOT_LOOP RealVec draw_gamma(RealVec shape, const Random& random, uint32_t variate_index) {
    return standard_gamma(shape, random, variate_index * quads_per_rejection);
  }
};

}  // namespace manychain::kernels
