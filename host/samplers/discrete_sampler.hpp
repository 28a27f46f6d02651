// The base of the samplers of a discrete model.
#pragma once

#include "host/models/site_model.hpp"
#include "host/samplers/sampler.hpp"

namespace manychain {

struct UploadRequest {
  const Device& device;
  Precision precision;
  const Monitor& monitor;
  bool is_tempered = false;  // then zeros in the tables are softened
};

class DiscreteSampler : public Sampler {
 public:
  explicit DiscreteSampler(const SamplerArguments& arguments);

  PreparedSampler prepare(const Preparation& preparation) const override;
  Start make_start(const std::vector<double>& point, const Coordinates& coordinates) const final;
  DeviceModel upload(const Coordinates& coordinates, const Device& device, Precision precision) const final;

  virtual DeviceModel upload_tables(const UploadRequest& request) const = 0;

  const SamplerParameters& get_parameters() const { return parameters_; }

  // One for each superchain, in the layout of SiteModel::encode_start.
  std::vector<Start> draw_starts(const Preparation& preparation) const;

 protected:
  // Adds what this sampler keeps in the state to a result of SiteModel::encode_start.
  virtual void complete_start(Start& /*start*/) const {}

  // The model's data for a sampler that reads no conditionals.
  DeviceModel upload_density(const UploadRequest& request) const;

  const SiteModel& site_model_;
  SamplerParameters parameters_;
};

// Sets model.tables.domains.
void upload_domains(const PrunedGraph& graph, const Device& device, DeviceModel& model);

// Appends the sites of `scope` with their strides in a table on `table_scope`, times `row_size`.
kernels::IndexRange append_neighbours(const SiteModel& model, Scope scope, Scope table_scope,
                                      std::size_t row_size, std::vector<kernels::GraphNeighbour>& neighbours);

}  // namespace manychain
