// Throughput probe: logit HMC with an FP16 tensor-core force and a float-accurate accept step.
// Compile with -DCOLUMN_COUNT (a multiple of 8), -DWARP_COUNT and -DTILE_COUNT (16-chain tiles per warp).
// It has a flat prior, no divergence handling and float moments, so it measures a ceiling, not a product.
#include <cuda_fp16.h>

constexpr int k_steps = (COLUMN_COUNT + 15) / 16;
constexpr int n_tiles = COLUMN_COUNT / 8;
using Fragment =
    float[TILE_COUNT][n_tiles][4];  // mma accumulator layout: chains g, g + 8; columns 2t, 2t + 1

struct Design {
  const uint4* forward_high;  // [row tile][k step][lane]: B fragments of scale * X^T / 2
  const uint4* forward_low;   // the rounding error of forward_high
  const uint2* backward;      // [row tile][n tile][lane]: B fragments of scale * X / 2
  const float4* offsets;      // [row tile][t]: half the linear predictor at the mode
  const float* column_sums;   // of the rounded X / 2
  int row_tile_count;
  float inverse_scale;
};

__device__ __forceinline__ void mma(float (&c)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3},{%4,%5,%6,%7},{%8,%9},{%0,%1,%2,%3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

__device__ __forceinline__ unsigned pack_half2(float low, float high) {
  const __half2 packed = __floats2half2_rn(low, high);
  return *reinterpret_cast<const unsigned*>(&packed);
}

__device__ __forceinline__ float get_half_residual(float x) { return x - __half2float(__float2half_rn(x)); }

__device__ __forceinline__ float approximate_tanh(float x) {
  asm("tanh.approx.f32 %0, %0;" : "+f"(x));
  return x;
}

__device__ __forceinline__ uint4 generate_philox(uint4 c, unsigned key0) {
  unsigned key1 = 0;
#pragma unroll
  for (int round = 0; round < 10; ++round, key0 += 0x9E3779B9u, key1 += 0xBB67AE85u)
    c = {__umulhi(0xCD9E8D57u, c.z) ^ c.y ^ key0, 0xCD9E8D57u * c.z, __umulhi(0xD2511F53u, c.x) ^ c.w ^ key1,
         0xD2511F53u * c.x};
  return c;
}

__device__ __forceinline__ float to_uniform(unsigned word) { return ((word >> 9) + 0.5f) * 0x1p-23f; }

__device__ __forceinline__ float sum_quad(float x) {
  x += __shfl_xor_sync(~0u, x, 1);
  return x + __shfl_xor_sync(~0u, x, 2);
}

#define FOR(i, count) _Pragma("unroll") for (int i = 0; i < (count); ++i)

// The force must be the same function of the position in both modes, so it uses the high product alone.
template <bool WithDensity>
__device__ __forceinline__ void evaluate(const Design& design, const Fragment& position, Fragment& force,
                                         double (&log_density)[TILE_COUNT][2]) {
  __shared__ float4 force_partials[WARP_COUNT][TILE_COUNT][n_tiles][32];
  __shared__ double density_partials[WARP_COUNT][TILE_COUNT][16];
  const int lane = threadIdx.x, warp = threadIdx.y;
  unsigned high[TILE_COUNT][k_steps][4] = {}, low[TILE_COUNT][k_steps][4] = {};
  FOR (m, TILE_COUNT)
    FOR (j, n_tiles)
      FOR (h, 2) {
        const float x = position[m][j][2 * h], y = position[m][j][2 * h + 1];
        high[m][j / 2][2 * (j % 2) + h] = pack_half2(x, y);
        if (WithDensity)
          low[m][j / 2][2 * (j % 2) + h] = pack_half2(get_half_residual(x), get_half_residual(y));
        force[m][j][2 * h] = force[m][j][2 * h + 1] = 0;
      }
  double totals[TILE_COUNT][2] = {};
#pragma unroll 2
  for (int tile = warp; tile < design.row_tile_count; tile += WARP_COUNT) {
    float product[TILE_COUNT][2][4] = {}, correction[TILE_COUNT][2][4] = {};
    FOR (k, k_steps) {
      const uint4 b = __ldg(design.forward_high + (tile * k_steps + k) * 32 + lane);
      FOR (m, TILE_COUNT) {
        mma(product[m][0], high[m][k], b.x, b.y), mma(product[m][1], high[m][k], b.z, b.w);
      }
      if (WithDensity) {
        const uint4 r = __ldg(design.forward_low + (tile * k_steps + k) * 32 + lane);
        FOR (m, TILE_COUNT) {
          mma(correction[m][0], low[m][k], b.x, b.y), mma(correction[m][1], low[m][k], b.z, b.w);
          mma(correction[m][0], high[m][k], r.x, r.y), mma(correction[m][1], high[m][k], r.z, r.w);
        }
      }
    }
    const float4 o = __ldg(design.offsets + tile * 4 + lane % 4);
    const float offsets[2][2] = {{o.x, o.y}, {o.z, o.w}};
    unsigned slopes[TILE_COUNT][4];
    FOR (m, TILE_COUNT)
      FOR (c, 2) {
        float linear = 0, factors = 1;
        FOR (h, 2) {
          float half_eta[2];
          FOR (i, 2) half_eta[i] = fmaf(product[m][h][2 * c + i], design.inverse_scale, offsets[h][i]);
          slopes[m][2 * h + c] = pack_half2(approximate_tanh(half_eta[0]), approximate_tanh(half_eta[1]));
          if (WithDensity)
            FOR (i, 2) {
              const float exact = fmaf(correction[m][h][2 * c + i], design.inverse_scale, half_eta[i]);
              linear += fminf(exact, 0);
              factors = fmaf(factors, __expf(-2 * fabsf(exact)), factors);
            }
        }
        if (WithDensity) totals[m][c] += 2 * linear - __logf(factors);
      }
    FOR (j, n_tiles) {
      const uint2 b = __ldg(design.backward + (tile * n_tiles + j) * 32 + lane);
      FOR (m, TILE_COUNT) mma(force[m][j], slopes[m], b.x, b.y);
    }
  }
  FOR (m, TILE_COUNT) {
    FOR (j, n_tiles)
      force_partials[warp][m][j][lane] = {force[m][j][0], force[m][j][1], force[m][j][2], force[m][j][3]};
    if (WithDensity)
      FOR (c, 2) {
        double total = totals[m][c] + __shfl_xor_sync(~0u, totals[m][c], 1);
        total += __shfl_xor_sync(~0u, total, 2);
        if (lane % 4 == 0) density_partials[warp][m][8 * c + lane / 4] = total;
      }
  }
  __syncthreads();
  FOR (m, TILE_COUNT) {
    FOR (j, n_tiles) {
      float sum[4] = {};
      FOR (w, WARP_COUNT) {
        const float4 part = force_partials[w][m][j][lane];
        sum[0] += part.x, sum[1] += part.y, sum[2] += part.z, sum[3] += part.w;
      }
      FOR (i, 4)
        force[m][j][i] =
            fmaf(-sum[i], design.inverse_scale, design.column_sums[8 * j + 2 * (lane % 4) + i % 2]);
    }
    if (WithDensity)
      FOR (c, 2) {
        log_density[m][c] = 0;
        FOR (w, WARP_COUNT) log_density[m][c] += density_partials[w][m][8 * c + lane / 4];
      }
  }
  __syncthreads();
}

// Every warp of a block integrates the same chains redundantly and sums its own share of the rows.
extern "C" __global__ void __launch_bounds__(32 * WARP_COUNT)
    run_hmc(const uint4* forward_high, const uint4* forward_low, const uint2* backward, const float4* offsets,
            const float* column_sums, int row_tile_count, float inverse_scale, int used_column_count,
            int step_count, int leapfrog_count, float step_size, float* positions, double* log_densities,
            float* acceptance_rates) {
  __shared__ float saved[2][TILE_COUNT][n_tiles][4][32];
  const Design design{forward_high, forward_low,    backward,     offsets,
                      column_sums,  row_tile_count, inverse_scale};
  const int lane = threadIdx.x;
  const auto get_chain = [&](int m, int c) { return (blockIdx.x * TILE_COUNT + m) * 16 + 8 * c + lane / 4; };
  const auto get_column = [&](int j, int i) { return 8 * j + 2 * (lane % 4) + i % 2; };
  Fragment position = {}, momentum, force;
  double current[TILE_COUNT][2], proposed[TILE_COUNT][2];
  float accepted[TILE_COUNT][2] = {};
  evaluate<true>(design, position, force, current);
  for (unsigned step = 0; step < step_count; ++step) {
    if (threadIdx.y == 0)
      FOR (m, TILE_COUNT)
        FOR (j, n_tiles)
          FOR (i, 4) saved[0][m][j][i][lane] = position[m][j][i], saved[1][m][j][i][lane] = force[m][j][i];
    float kinetic[TILE_COUNT][2] = {};
    FOR (m, TILE_COUNT)
      FOR (j, n_tiles) {
        const uint4 words = generate_philox({unsigned(get_column(j, 0)), step, get_chain(m, 0), 0}, 1);
        FOR (c, 2) {
          const float radius = sqrtf(-2 * __logf(to_uniform(c ? words.z : words.x)));
          float normals[2];
          __sincosf(6.2831853f * (to_uniform(c ? words.w : words.y) - 0.5f), &normals[0], &normals[1]);
          FOR (i, 2) {
            const float p = get_column(j, i) < used_column_count ? radius * normals[i] : 0;
            kinetic[m][c] = fmaf(p, p, kinetic[m][c]);
            momentum[m][j][2 * c + i] = fmaf(-0.5f * step_size, force[m][j][2 * c + i], p);
          }
        }
      }
    for (int leap = 0; leap < leapfrog_count; ++leap) {
      FOR (m, TILE_COUNT)
        FOR (j, n_tiles)
          FOR (i, 4) {
            momentum[m][j][i] = fmaf(step_size, force[m][j][i], momentum[m][j][i]);
            position[m][j][i] = fmaf(step_size, momentum[m][j][i], position[m][j][i]);
          }
      if (leap + 1 < leapfrog_count) evaluate<false>(design, position, force, proposed);
    }
    evaluate<true>(design, position, force, proposed);
    FOR (m, TILE_COUNT)
      FOR (c, 2) {
        FOR (j, n_tiles)
          FOR (i, 2) {
            const float p = fmaf(0.5f * step_size, force[m][j][2 * c + i], momentum[m][j][2 * c + i]);
            kinetic[m][c] = fmaf(-p, p, kinetic[m][c]);
          }
        const float log_ratio = float(proposed[m][c] - current[m][c]) + 0.5f * sum_quad(kinetic[m][c]);
        const bool accept =
            __logf(to_uniform(generate_philox({0, step, get_chain(m, c), 1}, 1).x)) < log_ratio;
        accepted[m][c] += accept;
        if (accept)
          current[m][c] = proposed[m][c];
        else
          FOR (j, n_tiles)
            FOR (i, 2) {
              position[m][j][2 * c + i] = saved[0][m][j][2 * c + i][lane];
              force[m][j][2 * c + i] = saved[1][m][j][2 * c + i][lane];
            }
      }
    __syncthreads();
  }
  if (threadIdx.y == 0)
    FOR (m, TILE_COUNT)
      FOR (c, 2) {
        FOR (j, n_tiles)
          FOR (i, 2) positions[get_chain(m, c) * COLUMN_COUNT + get_column(j, i)] = position[m][j][2 * c + i];
        log_densities[get_chain(m, c)] = current[m][c];
        acceptance_rates[get_chain(m, c)] = accepted[m][c] / step_count;
      }
}
