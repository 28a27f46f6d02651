// A Metropolis move between two known modes of a continuous model.
#pragma once

#include "kernels/random/step_random.hpp"
#include "kernels/samplers/acceptance.hpp"
#include "kernels/samplers/tempered_density.hpp"

namespace manychain::kernels {

// Tempering shifts the mass from a narrow mode to a wide one, exponentially in the dimension, so swaps alone
// seldom bring a replica to the narrow one. This proposes the affine map from the heaviest mode's normal
// approximation to another's, or its inverse, with equal probability. Step t takes the other modes in turn.
template <class Model>
class ModeJump {
 public:
  using Exec = typename Model::Exec;
  using Scalar = typename Exec::Scalar;
  using RealVec = typename Exec::RealVec;

  MANYCHAIN_INLINE ModeJump(const LadderTables& ladder, uint32_t dimension,
                            typename Exec::Workspace& workspace)
      : ladder_(ladder),
        position_(workspace.template allocate<Scalar>(ladder.jump_count > 0 ? dimension : 0)),
        gradient_(workspace.template allocate<Scalar>(ladder.jump_count > 0 ? dimension : 0)) {}

  // Returns 1 where `point` has moved. Every warp must call it.
  MANYCHAIN_HOT_LOOP RealVec step(const TemperedDensity<Model>& density,
                                  const typename Exec::ThreadBlock& thread_block,
                                  const StepRandom<typename Exec::UInt32Vec>& random,
                                  Point<Exec>& point) const {
    const uint32_t dimension = density.dimension();
    const uint32_t jump = random.step % ladder_.jump_count;
    const std::size_t map_size = std::size_t{dimension + 1} * dimension;
    const double* const forward = ladder_.jump_maps + 2 * map_size * jump;
    const auto u = random.template uniforms<Scalar>(decision_quad);
    const auto is_forward = u[0] < RealVec(0.5);
    const auto get_entry = [&](std::size_t entry) {
      return select(is_forward, RealVec(forward[entry]), RealVec(forward[map_size + entry]));
    };
    thread_block.barrier();
    for (const uint32_t j : thread_block.strided_range(dimension)) {
      const std::size_t row = std::size_t{j} * (dimension + 1);
      RealVec image = get_entry(row + dimension);
      for (uint32_t i = 0; i < dimension; ++i)
        image = fma(get_entry(row + i), density.get_scale(i) * point.position[i], image);
      position_.set(j, divide(image, density.get_scale(j)));
    }
    const Point<Exec> proposal{position_, gradient_, density.log_density_and_gradient(position_, gradient_)};
    const RealVec log_determinant(ladder_.jump_log_determinants[jump]);
    const auto outcome =
        accept_or_reject<Metropolis>(convert<Scalar>(proposal.log_density - point.log_density) +
                                         select(is_forward, log_determinant, -log_determinant),
                                     u[1]);
    move_if_accepted(outcome, thread_block.strided_range(dimension), proposal, point);
    return outcome.moved;
  }

 private:
  const LadderTables& ladder_;
  typename Exec::Vector position_;
  typename Exec::Vector gradient_;
};

}  // namespace manychain::kernels
