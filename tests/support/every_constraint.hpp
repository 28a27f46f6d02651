// A user model with every kind of constraint and data, known moments, and a hand-written gradient.
#pragma once

#include <manychain/own_model.hpp>

using namespace manychain::own;

// Calls every function, so that each is compiled and compared on every kind of lanes. Requires p in (0, 1)
// and x > 1.
template <class Real>
MANYCHAIN_FUNCTION Real every_function(const Real& p, const Real& x) {
  return sqrt(x) + abs(p) + pow(x, p) + pow(p, 3) + tanh(p) + log_mix(p, x, 1) + normal_lcdf(-x) +
         lognormal_lpdf(x, p, 2) + student_t_lpdf(p, x, 0, 1) + cauchy_lpdf(p, 0, x) +
         double_exponential_lpdf(p, 0, x) + uniform_lpdf(p, 0, x) + exponential_lpdf(p, x) +
         gamma_lpdf(p, x, 2) + inv_gamma_lpdf(p, 2, x) + beta_lpdf(p, x, 2) + bernoulli_lpmf(1, p) +
         bernoulli_logit_lpmf(0, x) + binomial_lpmf(1, 3, p) + binomial_logit_lpmf(1, 3, x) +
         poisson_lpmf(2, x) + poisson_log_lpmf(2, p) + neg_binomial_2_lpmf(2, p, x);
}

template <class Model>
MANYCHAIN_FUNCTION void log_density(Model& m) {
  const auto scales = m.reals("scales", 2, 3);
  const auto picks = m.indices("picks", m.integer("N"), 3);
  // Two declaration orders, since compilers may evaluate the operands of an expression in either order.
  typename Model::Real free;
  typename Model::Real above;
  double far = 0;
  if constexpr (Model::Real::derivative_count > 0) {
    far = m.real("far");
    above = m.parameter("above", lower(2));
    free = m.parameter("free");
  } else {
    free = m.parameter("free");
    above = m.parameter("above", lower(2));
    far = m.real("far");
  }
  const auto below = m.parameters("below", 2, upper(-1));
  const auto within = m.parameter("within", between(1, 5));
  const auto rising = m.ordered("rising", 3, lower(0));
  const auto shares = m.simplex("shares", 3);

  m.add(normal_lpdf(free, far, scales(1, 0)) - above + below[0] + 2 * below[1] - rising[2] + log(within));
  for (int i = 0; i < picks.size(); ++i) m.add(log(shares[picks[i]]));
  m.report("gap", rising[2] - rising[1]);
  m.report("everything", every_function(shares[0] / 2 + 0.25, within) + dirichlet_lpdf(shares, within) +
                             dot(scales, 1, shares));
}

template <class Model>
MANYCHAIN_FUNCTION void gradient(Model& m) {
  const auto picks = m.indices("picks", m.integer("N"), 3);
  const auto free = m.parameter("free");
  m.add_slope(free, (m.real("far") - free) / square(m.reals("scales", 2, 3)(1, 0)) * m.real("error"));
  m.add_slope(m.parameter("above", lower(2)), -1);
  const auto below = m.parameters("below", 2, upper(-1));
  m.add_slope(below[0], 1);
  m.add_slope(below[1], 2);
  const auto within = m.parameter("within", between(1, 5));
  m.add_slope(within, 1 / within);
  m.add_slope(m.ordered("rising", 3, lower(0))[2], -1);
  const auto shares = m.simplex("shares", 3);
  for (int i = 0; i < picks.size(); ++i) m.add_slope(shares[picks[i]], 1 / shares[picks[i]]);
}
