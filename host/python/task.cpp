#include "host/python/task.hpp"

#include <thread>

namespace manychain::python {

void Task::SharedState::set_progress(const Progress& latest) {
  const std::scoped_lock lock(mutex);
  progress = latest;
}

Task::Task(api::Request request) : requests_weighted_draws_(request.weighted_draws) {
  SharedState* const state = state_.get();
  request.get_run_options().stop = &state->stop;
  request.get_run_options().on_progress = [state](const Progress& progress) {
    state->set_progress(progress);
  };
  request.model.user.on_compile = [state] { state->set_progress({"compiling", 0}); };
  std::packaged_task<void()> work([owned_state = state_, request = std::move(request)]() mutable {
    const api::Execution execution(std::move(request));
    owned_state->result = execution.run();
    execution.write_files(*owned_state->result);
  });
  completion_ = work.get_future();
  std::thread(std::move(work)).detach();
}

bool Task::wait(double seconds) const {
  return completion_.wait_for(std::chrono::duration<double>(seconds)) == std::future_status::ready;
}

Progress Task::get_progress() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->progress;
}

}  // namespace manychain::python
