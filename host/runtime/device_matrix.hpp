// Column-major matrices in device memory, and the tasks that work on them.
#pragma once

#include <Eigen/Core>

#include "host/runtime/device.hpp"
#include "kernels/adaptation/pilot_tasks.hpp"

namespace manychain {

// It is its own view. Copies share the memory, and only the thread that made it may use them.
class DeviceMatrix : public kernels::MatrixView {
 public:
  DeviceMatrix() = default;

  // Uninitialised.
  DeviceMatrix(const Device& device, Eigen::Index rows, Eigen::Index columns);

  // Enqueues the upload.
  DeviceMatrix(const Device& device, const Eigen::MatrixXd& values);

  static DeviceMatrix make_copy(const Device& device, kernels::MatrixView source);

  // The result is filled in by the stream's next synchronisation.
  std::shared_ptr<const Eigen::MatrixXd> enqueue_download() const;

  // Waits for the device.
  Eigen::MatrixXd download() const;

 private:
  Stream* stream_ = nullptr;
  DeviceBuffer buffer_;
};

// It does nothing if `*skip_flag`, in device memory, is true when its turn comes.
void enqueue_task(const Device& device, const kernels::DeviceTask& task, const bool* skip_flag = nullptr);

DeviceMatrix enqueue_product(const Device& device, kernels::MatrixView left, kernels::MatrixView right);

}  // namespace manychain
