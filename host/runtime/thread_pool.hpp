// Threads that wait between launches, since starting one takes longer than a small model's launch.
#pragma once

#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "kernels/exec/workers.hpp"

namespace manychain {

// Only one thread may call it at a time, and that thread counts as one of the pool's.
class ThreadPool final : public kernels::Workers {
 public:
  explicit ThreadPool(std::size_t thread_count) : thread_count_(thread_count) {}
  ~ThreadPool() override;
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  std::size_t threads() const override { return thread_count_; }

 private:
  void run(std::size_t max_thread_count, void (*task)(void*), void* context) override;
  void run_worker_loop();
  void execute_task();

  std::size_t thread_count_;
  void (*task_)(void*) = nullptr;
  void* context_ = nullptr;
  std::atomic<unsigned> round_{0};
  std::atomic<bool> is_open_{false};
  std::atomic<bool> is_stopping_{false};
  std::atomic<unsigned> active_count_{0};
  std::mutex exception_mutex_;
  std::exception_ptr exception_;
  std::vector<std::jthread> workers_;
};

}  // namespace manychain
