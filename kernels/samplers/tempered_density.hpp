// One level of a continuous model's ladder, as a model for the inner sampler.
#pragma once

#include "kernels/exec/scalar_lanes.hpp"
#include "kernels/samplers/sampler_tables.hpp"

namespace manychain::kernels {

// Its log density is b times the model's plus 1 - b times the reference's. Its coordinates are the model's
// divided by the level's scales, so that one step size serves all levels.
template <class Model>
class TemperedDensity {
 public:
  using Exec = typename Model::Exec;
  using Scalar = typename Exec::Scalar;
  using RealVec = typename Exec::RealVec;
  using DoubleVec = typename Exec::DoubleVec;
  using Vector = typename Exec::Vector;

  // `position` is scratch memory, which has the last point that was evaluated, in the model's coordinates.
  MANYCHAIN_INLINE TemperedDensity(const Model& model, const typename Exec::ThreadBlock& thread_block,
                                   const LadderTables& ladder, uint32_t level, Vector position)
      : model_(model),
        thread_block_(thread_block),
        ladder_(ladder),
        scales_(ladder.scales + std::size_t{level} * model.dimension()),
        inverse_temperature_(ladder.levels[level].inverse_temperature),
        position_(position) {}

  MANYCHAIN_INLINE uint32_t dimension() const { return model_.dimension(); }
  MANYCHAIN_INLINE RealVec get_scale(uint32_t j) const { return RealVec(scales_[j]); }

  MANYCHAIN_INLINE const Model& get_model() const { return model_; }

  // Of a normal model, whose coordinates all have the same scale and reference.
  MANYCHAIN_INLINE double conditional_sd() const {
    const double model_sd = model_.conditional_sd() / scales_[0];
    const double reference_sd = ladder_.reference_sds[0] / scales_[0];
    return 1 / sqrt(inverse_temperature_ / (model_sd * model_sd) +
                    (1 - inverse_temperature_) / (reference_sd * reference_sd));
  }

  MANYCHAIN_HOT_LOOP DoubleVec log_density(Vector scaled) const {
    unscale(scaled);
    return temper_log_density(model_.log_density(position_));
  }

  MANYCHAIN_HOT_LOOP DoubleVec log_density_and_gradient(Vector scaled, Vector gradient) const {
    unscale(scaled);
    const DoubleVec log_density = model_.log_density_and_gradient(position_, gradient);
    temper_gradient(gradient);
    return temper_log_density(log_density);
  }

  MANYCHAIN_HOT_LOOP void gradient(Vector scaled, Vector gradient) const {
    unscale(scaled);
    model_.gradient(position_, gradient);
    temper_gradient(gradient);
  }

  // The rest are at `position`. This omits the normalizing constant.
  MANYCHAIN_HOT_LOOP DoubleVec compute_reference_log_density() const {
    DoubleVec squares(0);
    for (const uint32_t j : thread_block_.strided_range(dimension())) {
      const DoubleVec z = convert<double>(standardize(j));
      squares = fma(z, z, squares);
    }
    return DoubleVec(-0.5) * thread_block_.sum(squares);
  }

  MANYCHAIN_INLINE DoubleVec temper_log_density(DoubleVec log_density) const {
    return DoubleVec(inverse_temperature_) * log_density +
           DoubleVec(1 - inverse_temperature_) * compute_reference_log_density();
  }

  // The level's log density, which is given, less the model's. The level must not be the reference.
  MANYCHAIN_INLINE DoubleVec compute_log_excess(DoubleVec tempered_log_density) const {
    return DoubleVec(1 - 1 / inverse_temperature_) * (tempered_log_density - compute_reference_log_density());
  }

  MANYCHAIN_HOT_LOOP void temper_gradient(Vector gradient) const {
    for (const uint32_t j : thread_block_.strided_range(dimension())) {
      const RealVec reference =
          standardize(j) * RealVec((inverse_temperature_ - 1) / ladder_.reference_sds[j]);
      gradient.set(j, get_scale(j) * fma(RealVec(inverse_temperature_), gradient[j], reference));
    }
  }

 private:
  MANYCHAIN_HOT_LOOP void unscale(Vector scaled) const {
    thread_block_.barrier();
    for (const uint32_t j : thread_block_.strided_range(dimension()))
      position_.set(j, get_scale(j) * scaled[j]);
  }

  MANYCHAIN_INLINE RealVec standardize(uint32_t j) const {
    return (position_[j] - RealVec(ladder_.reference_means[j])) * RealVec(1 / ladder_.reference_sds[j]);
  }

  const Model& model_;
  const typename Exec::ThreadBlock& thread_block_;
  const LadderTables& ladder_;
  const double* scales_;
  double inverse_temperature_;
  Vector position_;
};

}  // namespace manychain::kernels
