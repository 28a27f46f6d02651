// A sampler that updates one site of a discrete model at a step.
#pragma once

#include "host/samplers/discrete_sampler.hpp"

namespace manychain {

class SiteSampler : public DiscreteSampler {
 public:
  explicit SiteSampler(const SamplerArguments& arguments);

  DeviceModel upload_tables(const UploadRequest& request) const final;

  ScanPlan get_scan_plan() const;

  // As kernels::SiteRow.
  double compute_row(const double* log_weights, std::uint32_t cardinality, std::uint32_t current, double* row,
                     double* work) const {
    return get_entry().site_row(packed_parameters_, log_weights, cardinality, current, row, work);
  }

 protected:
  void set_parameters(SamplerParameters parameters);

  kernels::Scan scan_ = kernels::Scan::random;
  bool is_scan_by_colour_ = false;

 private:
  // Inserts the initial order, if the scan keeps one in the state.
  void complete_start(Start& start) const final;

  kernels::OpaqueParameters packed_parameters_;
};

}  // namespace manychain
