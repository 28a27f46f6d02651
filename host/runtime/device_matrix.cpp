#include "host/runtime/device_matrix.hpp"

namespace manychain {

DeviceMatrix::DeviceMatrix(const Device& device, Eigen::Index rows, Eigen::Index columns)
    : stream_(&device.get_stream()), buffer_(device, rows * columns * sizeof(double)) {
  data = buffer_.data<double>();
  column_stride = row_count = static_cast<std::uint32_t>(rows);
  column_count = static_cast<std::uint32_t>(columns);
}

DeviceMatrix::DeviceMatrix(const Device& device, const Eigen::MatrixXd& values)
    : DeviceMatrix(device, values.rows(), values.cols()) {
  buffer_.upload(std::span(values.data(), values.size()));
}

DeviceMatrix DeviceMatrix::make_copy(const Device& device, kernels::MatrixView source) {
  DeviceMatrix copy(device, source.row_count, source.column_count);
  enqueue_task(device, kernels::CopyMatrix{copy, source});
  return copy;
}

std::shared_ptr<const Eigen::MatrixXd> DeviceMatrix::enqueue_download() const {
  const auto values = std::make_shared<Eigen::MatrixXd>(row_count, column_count);
  stream_->download({values, values->data()}, data, buffer_.get_byte_count());
  return values;
}

Eigen::MatrixXd DeviceMatrix::download() const {
  const std::shared_ptr<const Eigen::MatrixXd> values = enqueue_download();
  stream_->synchronize();
  return *values;
}

void enqueue_task(const Device& device, const kernels::DeviceTask& task, const bool* skip_flag) {
  throw_if_failed(device.runtime->run_task(device.index, device.workers.get(), &task, skip_flag));
}

DeviceMatrix enqueue_product(const Device& device, kernels::MatrixView left, kernels::MatrixView right) {
  DeviceMatrix product(device, left.row_count, right.column_count);
  enqueue_task(device, kernels::MatrixProduct{product, left, right});
  return product;
}

}  // namespace manychain
