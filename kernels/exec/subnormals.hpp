// The floating-point mode of a thread that runs chains.
#pragma once

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace manychain::kernels {

// Flushes subnormal numbers to zero within a scope. They cost some x86 processors 100 cycles each, and no
// sampler needs them.
class FlushSubnormals {
#if defined(__x86_64__)
 public:
  FlushSubnormals() { _mm_setcsr(saved_ | flush_results_and_operands); }
  ~FlushSubnormals() { _mm_setcsr(saved_); }
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;

 private:
  static constexpr unsigned flush_results_and_operands = 0x8040;
  unsigned saved_ = _mm_getcsr();
#endif
};

}  // namespace manychain::kernels
