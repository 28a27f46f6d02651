// A regression's rows in the layouts that the kernels read.
#pragma once

#include "host/models/whitening.hpp"

namespace manychain {

DeviceModel upload_regression(const RegressionProblem& problem, const AffineTransform& frame,
                              const Coordinates& reported, const Device& device, Precision precision,
                              const Monitor& monitor);

// `uploaded` is in mixed precision. Returns it with the data of the reduced force, or nothing if the device
// has no such force for it.
std::optional<DeviceModel> add_reduced_design(DeviceModel uploaded, Link link, const Device& device);

}  // namespace manychain
