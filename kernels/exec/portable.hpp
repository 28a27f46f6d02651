// Attributes and pragmas that differ between nvcc and a host compiler.
#pragma once

#if defined(__CUDACC__)
#define MANYCHAIN_INLINE __host__ __device__ __forceinline__
#define MANYCHAIN_HOT_LOOP __host__ __device__ __forceinline__
#elif defined(MANYCHAIN_FORCE_INLINE)
#define MANYCHAIN_INLINE inline
// One out-of-line copy with all callees inlined, so that SIMD values stay in registers. Marking each callee
// always_inline instead generates the same code, and takes three times as long to compile.
#define MANYCHAIN_HOT_LOOP __attribute__((noinline, flatten))
#else
#define MANYCHAIN_INLINE inline
#define MANYCHAIN_HOT_LOOP
#endif

// For a large function with several callers, where inlining would only increase the compilation time.
#if defined(__CUDACC__)
#define MANYCHAIN_CALLED __host__ __device__ __noinline__
#else
#define MANYCHAIN_CALLED MANYCHAIN_HOT_LOOP
#endif

// Disables unrolling on a GPU, for a loop that seldom runs.
#if defined(__CUDA_ARCH__)
#define MANYCHAIN_KEEP_LOOP _Pragma("unroll 1")
#else
#define MANYCHAIN_KEEP_LOOP
#endif

// Before a hot loop whose consecutive iterations should overlap on a GPU.
#if defined(__CUDA_ARCH__)
#define MANYCHAIN_PRAGMA(text) _Pragma(#text)
#define MANYCHAIN_UNROLL_BY(count) MANYCHAIN_PRAGMA(unroll(count))
#else
#define MANYCHAIN_UNROLL_BY(count)
#endif

// Before a hot loop with a run-time trip count.
#if defined(__CUDA_ARCH__)
#define MANYCHAIN_UNROLL_FOUR MANYCHAIN_UNROLL_BY(4)
#else
#define MANYCHAIN_UNROLL_FOUR MANYCHAIN_UNROLL
#endif

// Before a loop whose trip count is a compile-time constant, at least in a size class.
#if defined(__CUDA_ARCH__)
#define MANYCHAIN_UNROLL _Pragma("unroll")
#elif defined(MANYCHAIN_FORCE_INLINE)
#define MANYCHAIN_UNROLL _Pragma("GCC unroll 4")
#else
#define MANYCHAIN_UNROLL
#endif
