// A normal target with equal correlations, in time linear in its dimension.
#pragma once

#include "kernels/exec/scalar_lanes.hpp"
#include "kernels/models/gaussian_data.hpp"

namespace manychain::kernels {

// Every function that takes a position acts as a barrier, so every warp must call it.
template <class Execution>
class Gaussian {
 public:
  using Exec = Execution;
  using Data = GaussianData;
  using RealVec = typename Exec::RealVec;
  using DoubleVec = typename Exec::DoubleVec;
  using Vector = typename Exec::Vector;

  MANYCHAIN_INLINE Gaussian(const Data& data, const typename Exec::ThreadBlock& thread_block,
                            typename Exec::Workspace& /*workspace*/)
      : data_(data), thread_block_(thread_block) {}

  static uint32_t get_parallel_work(const Data& data) { return (data.dimension + 3) / 4; }

  MANYCHAIN_INLINE uint32_t dimension() const { return data_.dimension; }
  MANYCHAIN_INLINE double conditional_sd() const { return data_.conditional_sd; }

  MANYCHAIN_INLINE DoubleVec log_density(Vector position) const {
    return log_density(position, [](uint32_t /*j*/, RealVec /*derivative*/) {});
  }

  MANYCHAIN_INLINE DoubleVec log_density_and_gradient(Vector position, Vector gradient) const {
    return log_density(position, [&](uint32_t j, RealVec derivative) { gradient.set(j, derivative); });
  }

  MANYCHAIN_INLINE void gradient(Vector position, Vector gradient) const {
    multiply(data_.precision, position, [&](uint32_t j, RealVec product) { gradient.set(j, -product); });
  }

  template <class Record>
  MANYCHAIN_INLINE void report(Vector position, Record record) const {
    multiply(data_.to_reported, position, record);
  }

 private:
  template <class Visit>
  MANYCHAIN_INLINE DoubleVec log_density(Vector position, Visit visit_derivative) const {
    DoubleVec squares(0);
    multiply(data_.precision, position, [&](uint32_t j, RealVec product) {
      visit_derivative(j, -product);
      squares = squares + convert<double>(product * position[j]);
    });
    return DoubleVec(-0.5) * thread_block_.sum(squares);
  }

  // Calls visit(j, entry) for this warp's entries of matrix * position.
  template <class Visit>
  MANYCHAIN_INLINE void multiply(ExchangeableMatrix matrix, Vector position, Visit visit) const {
    DoubleVec sum(0);
    for (const uint32_t j : thread_block_.strided_range(data_.dimension))
      sum = sum + convert<double>(position[j]);
    const RealVec mean =
        convert<typename Exec::Scalar>(thread_block_.sum(sum) * DoubleVec(1.0 / data_.dimension));
    for (const uint32_t j : thread_block_.strided_range(data_.dimension))
      visit(j, fma(RealVec(matrix.contrast_eigenvalue), position[j] - mean,
                   RealVec(matrix.mean_eigenvalue) * mean));
  }

  Data data_;
  typename Exec::ThreadBlock thread_block_;
};

}  // namespace manychain::kernels
