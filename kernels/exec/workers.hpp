// The interface of the CPU thread pool, which the host owns and passes to a module.
#pragma once

#include <atomic>
#include <cstddef>

namespace manychain::kernels {

class Workers {
 public:
  virtual ~Workers() = default;

  virtual std::size_t threads() const = 0;

  // The fraction of the threads' time that is spent working on `item_count` items of equal cost.
  double estimate_utilization(std::size_t item_count) const {
    const std::size_t round_count = item_count == 0 ? 1 : (item_count - 1) / threads() + 1;
    return static_cast<double>(item_count) / static_cast<double>(round_count * threads());
  }

  // Calls work(claim) on one or more threads. claim(item) sets `item` to the next unclaimed index below
  // `item_count`, or returns false. Which thread gets an item is not deterministic.
  template <class Work>
  void distribute(std::size_t item_count, Work work) {
    std::atomic<std::size_t> next{0};
    auto task = [&] {
      if (next < item_count) work([&](std::size_t& item) { return (item = next++) < item_count; });
    };
    run(item_count, [](void* erased) { (*static_cast<decltype(task)*>(erased))(); }, &task);
  }

  // Calls visit(index) for each index below `count`, in chunks of `chunk_size`.
  template <class Visit>
  void for_each(std::size_t count, std::size_t chunk_size, Visit visit) {
    distribute((count + chunk_size - 1) / chunk_size, [&](const auto& claim) {
      for (std::size_t task = 0; claim(task);) {
        for (std::size_t index = task * chunk_size; index < count && index < (task + 1) * chunk_size; ++index)
          visit(index);
      }
    });
  }

 private:
  // Returns after every call of `task` has returned, and rethrows the first exception.
  virtual void run(std::size_t max_thread_count, void (*task)(void*), void* context) = 0;
};

}  // namespace manychain::kernels
