// The stage that adapts the metric, together with HMC's trajectory.
#pragma once

#include "host/samplers/adapter.hpp"
#include "host/samplers/trajectory.hpp"

namespace manychain {

// Each update searches for the best trajectory, and its draws give a better metric for the next. Trajectories
// may double from update to update, so that little is spent under a metric that is still poor. A step size in
// `request` fixes the metric, since it is given in those coordinates. The result is HmcParameters.
class MetricAdapter final : public Adapter {
 public:
  explicit MetricAdapter(const TrajectoryRequest& request = {}, bool may_use_surrogate = false)
      : request_(request), may_use_surrogate_(may_use_surrogate) {}

  void initialize(Adaptation& adaptation) override;
  bool update(Adaptation& adaptation) override;

 private:
  TrajectoryRequest request_;
  bool may_use_surrogate_;
  int round_count_ = 0;
  std::uint32_t leapfrog_limit_ = 8;
};

}  // namespace manychain
