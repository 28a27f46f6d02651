// Throughput probe: random-scan Gibbs on a 4-value Potts torus, one chain per thread.
// Compile with -DHEIGHT, -DWIDTH and -DTHREAD_COUNT. It sums one quantity and its square, unthinned, in
// integers.
constexpr int site_count = HEIGHT * WIDTH;

__device__ __forceinline__ uint4 generate_philox(uint4 c, unsigned key0) {
  unsigned key1 = 0;
#pragma unroll
  for (int round = 0; round < 10; ++round, key0 += 0x9E3779B9u, key1 += 0xBB67AE85u)
    c = {__umulhi(0xCD9E8D57u, c.z) ^ c.y ^ key0, 0xCD9E8D57u * c.z, __umulhi(0xD2511F53u, c.x) ^ c.w ^ key1,
         0xD2511F53u * c.x};
  return c;
}

// Values 0 to 3 are stored as 0, 1, 5 and 25, so the sum of four neighbours indexes the table of thresholds.
// thresholds[n1 + 5 n2 + 25 n3] holds three cumulative probabilities, and the four neighbour counts as bytes.
extern "C" __global__ void __launch_bounds__(THREAD_COUNT)
    run_gibbs(const uint4* thresholds, int warmup_count, int step_count, double* means, double* squares) {
  __shared__ uint4 table[125];
  __shared__ unsigned words[(site_count + 3) / 4][THREAD_COUNT];  // a thread's bytes all lie in its own bank
  for (int i = threadIdx.x; i < 125; i += THREAD_COUNT) table[i] = thresholds[i];
  for (int i = 0; i < (site_count + 3) / 4; ++i) words[i][threadIdx.x] = 0;
  __syncthreads();
  const unsigned chain = blockIdx.x * THREAD_COUNT + threadIdx.x;
  const auto get_spin = [&](unsigned site) -> unsigned char& {
    return reinterpret_cast<unsigned char*>(&words[site / 4][threadIdx.x])[site % 4];
  };
  int equal_count = 2 * site_count;
  unsigned long long sum = 0, sum_of_squares = 0;
  constexpr int batch_size = 8;
  for (int first = 0; first < warmup_count + step_count; first += batch_size) {
    if (first == warmup_count) sum = sum_of_squares = 0;
    unsigned batch_sum = 0, batch_squares = 0;
#pragma unroll
    for (int block = 0; block < batch_size / 2; ++block) {
      const uint4 random = generate_philox({0, unsigned(first / 2 + block), chain, 0}, 1);
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const unsigned site = __umulhi(half ? random.z : random.x, site_count),
                       u = half ? random.w : random.y;
        const unsigned row_start = site / WIDTH * WIDTH, column = site % WIDTH;
        const uint4 entry =
            table[get_spin((site + WIDTH) % site_count) + get_spin((site + site_count - WIDTH) % site_count) +
                  get_spin(row_start + (column + 1) % WIDTH) +
                  get_spin(row_start + (column + WIDTH - 1) % WIDTH)];
        const unsigned old_code = get_spin(site);
        const unsigned value = (u > entry.x) + (u > entry.y) + (u > entry.z);
        const unsigned old_value = (old_code > 0) + (old_code > 1) + (old_code > 5);
        get_spin(site) = __byte_perm(0x19050100u, 0, value);
        equal_count +=
            int(__byte_perm(entry.w, 0, 0x4440 + value)) - int(__byte_perm(entry.w, 0, 0x4440 + old_value));
        batch_sum += equal_count, batch_squares += equal_count * equal_count;
      }
    }
    sum += batch_sum, sum_of_squares += batch_squares;
  }
  means[chain] = double(sum) / step_count;
  squares[chain] = double(sum_of_squares) / step_count;
}
