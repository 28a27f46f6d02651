// Updates of one coordinate of a normal target. Its residual, the distance from its conditional mean in
// conditional standard deviations, is -gradient * conditional_sd.
#pragma once

#include "kernels/integrators/point.hpp"
#include "kernels/random/step_random.hpp"
#include "kernels/samplers/acceptance.hpp"
#include "kernels/samplers/parameters.hpp"
#include "kernels/samplers/site_updates.hpp"
#include "kernels/samplers/weights.hpp"

namespace manychain::kernels {

// Each chain's selected coordinate, whose index is held in floating point. Every warp must construct it.
template <class Model>
class SelectedCoordinate {
 public:
  using Exec = typename Model::Exec;
  using RealVec = typename Exec::RealVec;

  MANYCHAIN_INLINE SelectedCoordinate(const Model& model, const typename Exec::ThreadBlock& thread_block,
                                      const Point<Exec>& point, RealVec index)
      : model_(model),
        coordinates_(thread_block.strided_range(model.dimension())),
        point_(point),
        index_(index) {
    RealVec derivative(0);
    for (const uint32_t j : coordinates_)
      derivative = select(index == RealVec(j), point.gradient[j], derivative);
    residual_ = convert<typename Exec::Scalar>(thread_block.sum(convert<double>(derivative))) *
                RealVec(-model.conditional_sd());
  }

  MANYCHAIN_INLINE RealVec residual() const { return residual_; }

  MANYCHAIN_INLINE void move_to(RealVec residual) const {
    const RealVec change = (residual - residual_) * RealVec(model_.conditional_sd());
    for (const uint32_t j : coordinates_)
      point_.position.add(j, select(index_ == RealVec(j), change, RealVec(0)));
    model_.gradient(point_.position, point_.gradient);
  }

 private:
  const Model& model_;
  StridedRange coordinates_;
  const Point<Exec>& point_;
  RealVec index_;
  RealVec residual_;
};

// A Metropolis step proposes persistence * residual + step_size * noise.
struct CoordinateParameters {
  bool is_systematic = false;
  uint32_t metropolis_coordinate_count = 0;  // the leading ones; the others get Gibbs draws
  double persistence = 1;
  double step_size = 0;

  void visit_fields(auto visit) {
    visit("is_systematic", is_systematic);
    visit("metropolis_coordinate_count", metropolis_coordinate_count);
    visit("persistence", persistence);
    visit("step_size", step_size);
  }
};

// Gibbs, and Metropolis-within-Gibbs if the parameters give some coordinates a Metropolis step.
template <class Model>
class CoordinateUpdate {
 public:
  using Exec = typename Model::Exec;
  using Scalar = typename Exec::Scalar;
  using RealVec = typename Exec::RealVec;
  using Parameters = CoordinateParameters;

  static constexpr CachedFields cached_fields = CachedFields::gradient;

  MANYCHAIN_INLINE CoordinateUpdate(uint32_t /*dimension*/, typename Exec::Workspace& /*workspace*/) {}

  MANYCHAIN_INLINE Outcome<RealVec> step(const Model& model, const typename Exec::ThreadBlock& thread_block,
                                         const Parameters& parameters,
                                         const StepRandom<typename Exec::UInt32Vec>& random,
                                         Point<Exec>& point) const {
    const auto u = random.template uniforms<Scalar>(decision_quad);
    const RealVec index = parameters.is_systematic
                              ? RealVec(random.step % model.dimension())
                              : min(convert<Scalar>(convert<uint32_t>(u[0] * RealVec(model.dimension()))),
                                    RealVec(model.dimension() - 1));
    const SelectedCoordinate<Model> selected(model, thread_block, point, index);
    const RealVec noise = normal_quantile(u[1]);
    RealVec next = noise;
    Outcome<RealVec> outcome{RealVec(1), RealVec(1), RealVec(0)};
    if (parameters.metropolis_coordinate_count > 0) {
      const RealVec current = selected.residual();
      const RealVec proposed =
          fma(RealVec(parameters.step_size), noise, RealVec(parameters.persistence) * current);
      const RealVec reverse_noise =
          (current - RealVec(parameters.persistence) * proposed) * RealVec(1 / parameters.step_size);
      const RealVec log_ratio = RealVec(0.5) * ((current * current - reverse_noise * reverse_noise) +
                                                (noise * noise - proposed * proposed));
      const auto is_metropolis = index < RealVec(parameters.metropolis_coordinate_count);
      outcome = accept_or_reject<Metropolis>(select(is_metropolis, log_ratio, RealVec(0)), u[2]);
      outcome.diverged = RealVec(0);
      next = select(is_metropolis, select_moved(outcome, proposed, current), noise);
    }
    selected.move_to(next);
    return outcome;
  }
};

// Zanella and Roberts, arXiv:1805.00541. With the power b and the residual z, a coordinate's rate is
// sqrt(b) exp((1 - b) z^2 / 2). Rates are kept relative to the largest, which may be past any float.
template <class Model>
class TemperedCoordinates {
 public:
  using Exec = typename Model::Exec;
  using Scalar = typename Exec::Scalar;
  using RealVec = typename Exec::RealVec;
  using DoubleVec = typename Exec::DoubleVec;
  using Parameters = TemperingParameters;

  static constexpr CachedFields cached_fields = CachedFields::gradient;
  static constexpr bool is_weighted = true;

  MANYCHAIN_INLINE TemperedCoordinates(uint32_t dimension, typename Exec::Workspace& workspace)
      : rates_(workspace.template allocate<Scalar>(dimension)) {}

  MANYCHAIN_INLINE void update_rates(const Model& model, const typename Exec::ThreadBlock& thread_block,
                                     const Parameters& parameters, const Point<Exec>& point) {
    const RealVec exponent_scale((1 - parameters.power) / 2 * model.conditional_sd() *
                                 model.conditional_sd());
    thread_block.barrier();
    RealVec max_square(0);
    for (uint32_t j = 0; j < model.dimension(); ++j)
      max_square = max(max_square, point.gradient[j] * point.gradient[j]);
    DoubleVec partial_sum(0);
    for (const uint32_t j : thread_block.strided_range(model.dimension())) {
      rates_.set(j, exp(exponent_scale * (point.gradient[j] * point.gradient[j] - max_square)));
      partial_sum = partial_sum + convert<double>(rates_[j]);
    }
    total_ = convert<Scalar>(thread_block.sum(partial_sum));
    const RealVec scale(model.dimension() / sqrt(parameters.power));
    weight_ = round_weight(convert<double>(divide(scale * exp(-exponent_scale * max_square), total_)));
  }

  MANYCHAIN_INLINE Outcome<RealVec> step(const Model& model, const typename Exec::ThreadBlock& thread_block,
                                         const Parameters& parameters,
                                         const StepRandom<typename Exec::UInt32Vec>& random,
                                         Point<Exec>& point) {
    const auto u = random.template uniforms<Scalar>(decision_quad);
    const RealVec index =
        select_by_weight(rates_, model.dimension(), u[0] * total_, RealVec(model.dimension() - 1));
    SelectedCoordinate<Model>(model, thread_block, point, index)
        .move_to(normal_quantile(u[1]) * RealVec(1 / sqrt(parameters.power)));
    update_rates(model, thread_block, parameters, point);
    return {RealVec(1), RealVec(1), RealVec(0)};
  }

  MANYCHAIN_INLINE DoubleVec weight() const { return weight_; }

 private:
  typename Exec::Vector rates_;
  RealVec total_{0};
  DoubleVec weight_{0};
};

}  // namespace manychain::kernels
