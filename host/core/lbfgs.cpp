#include "host/core/lbfgs.hpp"

#include <array>
#include <cmath>

namespace manychain {

using Eigen::VectorXd;

Lbfgs::Lbfgs(VectorXd position, double value, VectorXd gradient, double first_step_length)
    : position_(std::move(position)), gradient_(std::move(gradient)), value_(value) {
  follow_gradient(first_step_length);
}

void Lbfgs::tell(double value, const VectorXd& gradient) {
  const double predicted_gain = step_scale_ * gradient_.dot(direction_);
  if (!(value >= value_ + 1e-4 * predicted_gain) || !std::isfinite(value) || !gradient.allFinite()) {
    step_scale_ /= step_scale_ < 1e-4 ? 1000 : 4;  // the first step may be too long by any factor
    is_finished_ = predicted_gain < 1e-10 || step_scale_ < 1e-150;
    return;
  }
  Secant secant{step_scale_ * direction_, gradient_ - gradient, 0};
  secant.curvature = secant.step.dot(secant.gradient_decrease);
  position_ += secant.step;
  value_ = value;
  gradient_ = gradient;
  const double step_length = secant.step.norm();
  if (!(secant.curvature > 1e-12 * step_length * secant.gradient_decrease.norm())) {
    secants_.clear();  // the function is locally convex, so the step length doubles
    return follow_gradient(2 * step_length);
  }
  if (secants_.size() == history_size) secants_.pop_front();
  secants_.push_back(std::move(secant));
  update_direction();
  is_finished_ = gradient_.dot(direction_) < 1e-6;
  step_scale_ = 1;
}

void Lbfgs::follow_gradient(double step_length) {
  direction_ = step_length * gradient_.stableNormalized();
  step_scale_ = 1;
  is_finished_ = gradient_.isZero(0);
}

// The two-loop recursion.
void Lbfgs::update_direction() {
  direction_ = gradient_;
  std::array<double, history_size> coefficients{};
  for (std::size_t i = secants_.size(); i-- > 0;) {
    coefficients[i] = secants_[i].step.dot(direction_) / secants_[i].curvature;
    direction_ -= coefficients[i] * secants_[i].gradient_decrease;
  }
  direction_ *= secants_.back().curvature / secants_.back().gradient_decrease.squaredNorm();
  for (std::size_t i = 0; i < secants_.size(); ++i) {
    const double correction = secants_[i].gradient_decrease.dot(direction_) / secants_[i].curvature;
    direction_ += (coefficients[i] - correction) * secants_[i].step;
  }
}

}  // namespace manychain
