#include "host/models/continuous_model.hpp"

#include "host/runtime/discovery.hpp"

namespace manychain {

std::shared_ptr<const Approximation> ContinuousModel::get_cached_approximation() const {
  const std::scoped_lock lock(cache_mutex_);
  return cached_approximation_;
}

// The search runs outside the lock, so that each run that shares the model keeps its own time limit.
std::shared_ptr<const Approximation> ContinuousModel::get_approximation(const SearchRequest& request,
                                                                        const Monitor& monitor) const {
  std::unique_lock lock(cache_mutex_);
  if (cached_approximation_ && (description_.is_log_concave || request == cached_request_))
    return cached_approximation_;
  lock.unlock();
  auto approximation = std::make_shared<const Approximation>(approximate(request, monitor));
  lock.lock();
  cached_request_ = request;
  cached_approximation_ = approximation;
  return approximation;
}

BatchEvaluator ContinuousModel::make_evaluator(const Monitor& monitor) const {
  const Device cpu = open_cpu({}, {});
  return make_cpu_evaluator(upload(get_plain_coordinates(), cpu, Precision::full_double, monitor), cpu,
                            monitor);
}

BatchEvaluator ContinuousModel::make_cpu_evaluator(DeviceModel uploaded, const Device& cpu,
                                                   const Monitor& monitor) const {
  constexpr std::uint32_t batch_size = 32;
  const BatchShape shape{
      {batch_size, 1}, {.measured_count = description_.measured_count}, 0, 0, Precision::full_double};
  return {{cpu, load_evaluator(std::move(uploaded), cpu, Precision::full_double).value(), shape, {Start()}},
          monitor};
}

}  // namespace manychain
