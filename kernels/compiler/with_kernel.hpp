// The model MANYCHAIN_BASE_MODEL with a single sampler: the `Kernel` of the header MANYCHAIN_USER_KERNEL.
#pragma once

#include MANYCHAIN_BASE_MODEL_HEADER
#include MANYCHAIN_USER_KERNEL

namespace manychain::kernels {

template <class Exec>
struct WithKernel : MANYCHAIN_BASE_MODEL<Exec> {
  using Base = MANYCHAIN_BASE_MODEL<Exec>;
  using Base::Base;
  using UserSampler = ::Kernel;

  static constexpr bool tempers_user_sampler =
      SamplerSet{MANYCHAIN_USER_SAMPLER_SET} == SamplerSet::tempering;
};

}  // namespace manychain::kernels
