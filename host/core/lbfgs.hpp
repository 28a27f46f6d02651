// L-BFGS maximisation with an ask/tell interface, so that many starts share one batched evaluation.
#pragma once

#include <Eigen/Core>
#include <deque>

namespace manychain {

class Lbfgs {
 public:
  // `value` and `gradient` are finite. The first step is along the gradient.
  Lbfgs(Eigen::VectorXd position, double value, Eigen::VectorXd gradient, double first_step_length);

  bool is_finished() const { return is_finished_; }
  double get_value() const { return value_; }
  const Eigen::VectorXd& get_position() const { return position_; }
  const Eigen::VectorXd& get_gradient() const { return gradient_; }

  Eigen::VectorXd ask() const { return position_ + step_scale_ * direction_; }

  // Takes the value and the gradient at the point that ask returned. They need not be finite.
  void tell(double value, const Eigen::VectorXd& gradient);

 private:
  static constexpr std::size_t history_size = 12;

  struct Secant {
    Eigen::VectorXd step;
    Eigen::VectorXd gradient_decrease;
    double curvature;  // their inner product
  };

  void update_direction();
  void follow_gradient(double step_length);

  Eigen::VectorXd position_;
  Eigen::VectorXd gradient_;
  Eigen::VectorXd direction_;
  double value_;
  double step_scale_ = 1;
  bool is_finished_ = false;
  std::deque<Secant> secants_;
};

}  // namespace manychain
