// A model whose only sampler applies one function to its state, so that tests can call that function on any
// backend.
#pragma once

#include "kernels/distributions/rejection_samplers.hpp"
#include "kernels/launch/group.hpp"
#include "kernels/math/links.hpp"
#include "kernels/samplers/site_updates.hpp"
#include "tests/support/probe_data.hpp"

namespace manychain::kernels {

template <class Execution>
class Probe {
 public:
  using Exec = Execution;
  using Data = ProbeData;
  using Parameters = NoParameters;

  struct IdentitySampler {
    template <class Model>
    using On = Model;
  };

  static void add_custom_samplers(auto& registry) { registry.add({"probe"}, IdentitySampler()); }

  MANYCHAIN_INLINE Probe(const Data& data, const Launch& /*launch*/, typename Exec::BlockContext context,
                         typename Exec::Workspace& /*workspace*/)
      : function_(data.function), is_first_warp_(context.warp_index() == 0) {}

  static uint32_t get_parallel_work(const Data& /*data*/) { return 1; }
  StateLayout get_state_layout() const { return {Data::slots, Data::slots}; }

  MANYCHAIN_HOT_LOOP void run(const Group<Exec>& group) const {
    if (!is_first_warp_) return;
    const auto load_real = [&](uint32_t slot) { return convert<Scalar>(group.state[slot]); };
    const auto load_word = [&](uint32_t slot) { return convert<uint32_t>(group.state[slot]); };
    const auto store_results = [&](auto... results) {
      uint32_t slot = 0;
      (group.state.set(slot++, convert<double>(results)), ...);
    };
    const auto store_words = [&](const RandomBlock<UInt32Vec>& words) {
      store_results(words[0], words[1], words[2], words[3]);
    };
    const auto store_link = [&](auto link) {
      std::array<RealVec, 1> row{load_real(0)};
      const RealVec log_probability = evaluate_link_rows<decltype(link)>(row);
      store_results(log_probability, row[0]);
    };
    const RealVec x = load_real(0);
    switch (function_) {
      case ProbeFunction::philox:
        return store_words(
            philox<UInt32Vec>({load_word(0), load_word(1), load_word(2), load_word(3)}, group.random.seed));
      case ProbeFunction::step_words:
        return store_words(group.random.words(5));
      case ProbeFunction::uniform:
        return store_results(uniform<Scalar>(load_word(0), load_word(1)));
      case ProbeFunction::choice: {
        const std::array<RealVec, 3> weights{load_real(1), load_real(2), load_real(3)};
        return store_results(select_by_weight(
            weights, 3,
            uniform<Scalar>(load_word(0), load_word(0)) * (load_real(1) + load_real(2) + load_real(3)),
            RealVec(-1)));
      }
      case ProbeFunction::exponential:
        return store_results(exp(x));
      case ProbeFunction::logarithm:
        return store_results(log(x));
      case ProbeFunction::scaled_tail:
        return store_results(scaled_normal_tail(x));
      case ProbeFunction::cdf:
        return store_results(normal_cdf(x));
      case ProbeFunction::central_cdf:
        return store_results(central_normal_cdf(x));
      case ProbeFunction::approximate_derivatives:
        return store_results(ProbitLink::approximate_derivative(x), LogitLink::approximate_derivative(x));
      case ProbeFunction::quantile:
        return store_results(normal_quantile(x));
      case ProbeFunction::probit:
        return store_link(ProbitLink());
      case ProbeFunction::logit:
        return store_link(LogitLink());
      case ProbeFunction::truncated_normal:
        return store_results(
            sample_truncated_normals(std::array{RealVec(0), x}, std::array{RealVec(0.5), load_real(1)})[1]);
      case ProbeFunction::tail_excess:
        return store_results(solve_tail_excess(x, load_real(1)));
      case ProbeFunction::gamma:
        return store_results(standard_gamma(x, group.random, 0));
      case ProbeFunction::inverse_gaussian:
        return store_results(generalised_inverse_gaussian(unpack(group.state[0])[0], group.state[1],
                                                          group.state[2], group.random, 0));
    }
  }

 private:
  using Scalar = typename Exec::Scalar;
  using RealVec = typename Exec::RealVec;
  using UInt32Vec = typename Exec::UInt32Vec;

  ProbeFunction function_;
  bool is_first_warp_;
};

}  // namespace manychain::kernels
