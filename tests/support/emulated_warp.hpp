// A warp on the host: its lanes are coroutines of one thread, scheduled round-robin at each collective
// instruction.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <barrier>
#include <boost/context/fiber.hpp>
#include <cmath>

#include "kernels/exec/tensor_cores.hpp"

namespace manychain::kernels {

class EmulatedWarp {
 public:
  // Each warp arrives once at these barriers.
  struct Barriers {
    std::barrier<>* block = nullptr;
    std::barrier<>* grid = nullptr;
  };

  EmulatedWarp() = default;

  // Calls work(warp) in each lane.
  template <class Work>
  static void run(Barriers barriers, Work work) {
    namespace context = boost::context;
    constexpr std::size_t stack_bytes = std::size_t{120} * 1024;
    State state{barriers};
    std::array<context::fiber, lane_count> lanes;
    for (uint32_t lane = 0; lane < lane_count; ++lane) {
      lanes[lane] = context::fiber(std::allocator_arg, context::fixedsize_stack(stack_bytes),
                                   [&, lane](context::fiber&& scheduler) {
                                     state.schedulers[lane] = std::move(scheduler);
                                     work(EmulatedWarp(lane, state));
                                     return std::move(state.schedulers[lane]);
                                   });
    }
    for (; lanes[0]; state.round ^= 1) {
      for (context::fiber& lane : lanes) lane = std::move(lane).resume();
    }
  }

  uint32_t get_lane() const { return lane_; }

  void wait_for_warp() const { state_->schedulers[lane_] = std::move(state_->schedulers[lane_]).resume(); }
  void wait_for_block() const { wait_at(*state_->barriers.block); }
  void wait_for_diverged_block() const { wait_for_block(); }
  void wait_for_grid() const { wait_at(*state_->barriers.grid); }

  bool is_true_in_any_lane(bool value) const {
    return std::ranges::any_of(exchange({value ? 1U : 0U}),
                               [](const Operand& operand) { return operand.word != 0; });
  }

  template <class T>
  T shuffle_in_quad(T value, uint32_t quad_lane) const {
    return std::bit_cast<T>(
        exchange({std::bit_cast<uint32_t>(value)})[lane_ - lane_ % quad_size + quad_lane].word);
  }

  static uint32_t pack_halves(float low, float high) {
    const auto get_bits = [](float x) -> uint32_t {
      return Eigen::numext::bit_cast<std::uint16_t>(Eigen::half(x));
    };
    return get_bits(low) | get_bits(high) << 16;
  }

  static std::array<float, 2> unpack_halves(uint32_t word) {
    const auto get_value = [](uint32_t bits) {
      return static_cast<float>(Eigen::numext::bit_cast<Eigen::half>(static_cast<std::uint16_t>(bits)));
    };
    return {get_value(word), get_value(word >> 16)};
  }

  uint32_t transpose(uint32_t block) const {
    const Operands& operands = exchange({block});
    const uint32_t column = lane_ / quad_size;
    const auto get_entry = [&](uint32_t row) {
      return (operands[row * quad_size + column / 2].word >> 16 * (column % 2)) & 0xFFFF;
    };
    return get_entry(2 * (lane_ % quad_size)) | get_entry(2 * (lane_ % quad_size) + 1) << 16;
  }

  void multiply(std::array<uint32_t, 2> a, uint32_t b, std::array<float, 4>& c) const {
    multiply(std::array{a[0], a[1], 0U, 0U}, std::array{b, 0U}, c);
  }

  // The fragments are those of mma.m16n8k16 in the PTX manual. The sum is rounded toward zero.
  void multiply(std::array<uint32_t, 4> a, std::array<uint32_t, 2> b, std::array<float, 4>& c) const {
    const auto unpack = [](uint32_t first, uint32_t second) {
      const auto low = unpack_halves(first);
      const auto high = unpack_halves(second);
      return std::array<double, 4>{low[0], low[1], high[0], high[1]};
    };
    const Operands& operands = exchange({0, {unpack(a[0], a[2]), unpack(a[1], a[3])}, unpack(b[0], b[1])});
    for (uint32_t i = 0; i < c.size(); ++i) {
      const Operand* const row = &operands[lane_ - lane_ % quad_size];
      const Operand* const column = &operands[std::size_t{2 * (lane_ % quad_size) + i % 2} * quad_size];
      double sum = c[i];
      for (uint32_t quad_lane = 0; quad_lane < quad_size; ++quad_lane)
        unrolled<4>([&](int k) { sum += row[quad_lane].a[i / 2][k] * column[quad_lane].b[k]; });
      c[i] = static_cast<float>(sum);
      if (std::abs(c[i]) > std::abs(sum)) c[i] = std::bit_cast<float>(std::bit_cast<uint32_t>(c[i]) - 1);
    }
  }

 private:
  static constexpr uint32_t lane_count = ScalarLanes::group_width;

  struct Operand {
    uint32_t word;
    std::array<std::array<double, 4>, 2> a;
    std::array<double, 4> b;
  };
  using Operands = std::array<Operand, lane_count>;

  struct State {
    Barriers barriers;
    std::array<boost::context::fiber, lane_count> schedulers{};
    std::array<Operands, 2> operands{};  // of this round and of the last
    uint32_t round = 0;
  };

  EmulatedWarp(uint32_t lane, State& state) : lane_(lane), state_(&state) {}

  void wait_at(std::barrier<>& barrier) const {
    if (lane_ == lane_count - 1) barrier.arrive_and_wait();
    wait_for_warp();
  }

  // Returns every lane's operand.
  const Operands& exchange(const Operand& operand) const {
    Operands& operands = state_->operands[state_->round];
    operands[lane_] = operand;
    wait_for_warp();
    return operands;
  }

  uint32_t lane_ = 0;
  State* state_ = nullptr;
};

}  // namespace manychain::kernels
