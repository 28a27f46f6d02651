#include "host/runtime/thread_pool.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <utility>

#include "host/core/monitor.hpp"

namespace manychain {
namespace {

// Waking a sleeping core is slow, so a thread first spins for a millisecond.
void wait_for_change(const std::atomic<unsigned>& value, unsigned old) {
  for (const Stopwatch stopwatch; value == old && stopwatch.seconds() < 1e-3;) std::this_thread::yield();
  value.wait(old);
}

// Linux may leave a new thread on its creator's core for longer than a small run takes.
void migrate_from_current_core(std::jthread& thread) {
  cpu_set_t allowed;
  const int core = sched_getcpu();
  if (core < 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  cpu_set_t others = allowed;
  CPU_CLR(core, &others);
  pthread_setaffinity_np(thread.native_handle(), sizeof others, &others);
  pthread_setaffinity_np(thread.native_handle(), sizeof allowed, &allowed);
}

}  // namespace

ThreadPool::~ThreadPool() {
  is_stopping_ = true;
  ++round_;
  round_.notify_all();
}

// A worker that wakes late finds the round closed, so only those that have started the task are awaited.
void ThreadPool::run(std::size_t max_thread_count, void (*task)(void*), void* context) {
  while (workers_.size() + 1 < std::min(thread_count_, max_thread_count))
    migrate_from_current_core(workers_.emplace_back([this] { run_worker_loop(); }));
  task_ = task;
  context_ = context;
  is_open_ = true;
  ++round_;
  round_.notify_all();
  execute_task();
  is_open_ = false;
  for (unsigned active_count = active_count_; active_count > 0; active_count = active_count_)
    wait_for_change(active_count_, active_count);
  if (exception_) std::rethrow_exception(std::exchange(exception_, nullptr));
}

void ThreadPool::run_worker_loop() {
  for (unsigned round = round_; !is_stopping_; round = round_) {
    ++active_count_;
    if (is_open_) execute_task();
    --active_count_;
    active_count_.notify_all();
    wait_for_change(round_, round);
  }
}

void ThreadPool::execute_task() {
  try {
    task_(context_);
  } catch (...) {
    const std::scoped_lock lock(exception_mutex_);
    if (!exception_) exception_ = std::current_exception();
  }
}

}  // namespace manychain
