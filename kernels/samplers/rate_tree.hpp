// A rate for each site of each chain, from which a site is sampled in logarithmic time.
#pragma once

#include "kernels/samplers/site_updates.hpp"

namespace manychain::kernels {

// Binary trees of partial sums, indexed as in a heap. Their roots are scanned for all lanes at once, which is
// far cheaper than descending lane by lane. Each sum is recomputed from its two children, so it depends only
// on the current rates.
template <class Exec>
class RateTree {
 public:
  using Scalar = typename Exec::Scalar;
  using RealVec = typename Exec::RealVec;
  using UInt32Vec = typename Exec::UInt32Vec;

  MANYCHAIN_INLINE RateTree(uint32_t site_count, typename Exec::Workspace& workspace)
      : site_count_(site_count), root_count_(site_count) {
    for (; root_count_ > max_root_count; ++depth_) root_count_ = (root_count_ + 1) / 2;
    root_count_ = (root_count_ + accumulator_count - 1) / accumulator_count * accumulator_count;
    nodes_ = workspace.template allocate<Scalar>(2 * get_first_leaf() - root_count_);
  }

  template <class GetRate>
  MANYCHAIN_INLINE void fill(GetRate get_rate) {
    for (uint32_t site = 0; site < get_first_leaf(); ++site)
      nodes_.set(get_first_leaf() + site - root_count_, site < site_count_ ? get_rate(site) : RealVec(0));
    for (uint32_t node = get_first_leaf(); node-- > root_count_;)
      nodes_.set(node - root_count_, nodes_[2 * node - root_count_] + nodes_[2 * node + 1 - root_count_]);
  }

  MANYCHAIN_INLINE void set(UInt32Vec site, RealVec rate) const {
    if (depth_ == 0) return nodes_.scatter(site, rate);
    const auto sites = unpack(site);
    const auto rates = unpack(rate);
    for (uint32_t lane = 0; lane < sites.size(); ++lane) {
      uint32_t node = get_first_leaf() + sites[lane];
      Scalar sum = at(node, lane) = rates[lane];
      for (uint32_t level = 0; level < depth_; ++level, node /= 2)
        at(node / 2, lane) = sum += at(node ^ 1, lane);
    }
  }

  MANYCHAIN_INLINE RealVec compute_total() const {
    std::array<RealVec, accumulator_count> sums{RealVec(0), RealVec(0), RealVec(0), RealVec(0)};
    for (uint32_t root = 0; root < root_count_; root += accumulator_count) {
      const auto next = nodes_.from(root);
      unrolled<accumulator_count>([&](int i) { sums[i] = sums[i] + next[i]; });
    }
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }

  // `threshold`, which is below total(), selects a root. A float has too few bits to also select among many
  // sites, so the descent uses a second uniform, in double.
  template <class Uniform>
  MANYCHAIN_INLINE UInt32Vec sample_site(RealVec threshold, Uniform draw_uniform) const {
    const UInt32Vec last_site(site_count_ - 1);
    const UInt32Vec root =
        to_uint32(select_by_weight(nodes_, root_count_, threshold, RealVec((site_count_ - 1) >> depth_)));
    if (depth_ == 0) return root;
    auto nodes = unpack(root + UInt32Vec(root_count_));
    auto remainders = unpack(draw_uniform());
    for (uint32_t lane = 0; lane < nodes.size(); ++lane)
      remainders[lane] *= convert<double>(at(nodes[lane], lane));
    for (uint32_t level = 0; level < depth_; ++level) {
      for (uint32_t lane = 0; lane < nodes.size(); ++lane) {
        const auto left = convert<double>(at(2 * nodes[lane], lane));
        const uint32_t goes_right = remainders[lane] >= left ? 1 : 0;
        remainders[lane] -= left * goes_right;
        nodes[lane] = 2 * nodes[lane] + goes_right;
      }
    }
    return min(Exec::Lanes::load(nodes.data()) - UInt32Vec(get_first_leaf()), last_site);
  }

 private:
  static constexpr uint32_t max_root_count = 8 * Exec::Lanes::per_thread;
  static constexpr uint32_t accumulator_count = 4;

  MANYCHAIN_INLINE uint32_t get_first_leaf() const { return root_count_ << depth_; }
  MANYCHAIN_INLINE Scalar& at(uint32_t node, uint32_t lane) const {
    return nodes_.at(node - root_count_, lane);
  }

  uint32_t site_count_;
  uint32_t root_count_;
  uint32_t depth_ = 0;
  typename Exec::Vector nodes_;
};

}  // namespace manychain::kernels
