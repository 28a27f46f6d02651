#include "host/samplers/discrete_sampler.hpp"

namespace manychain {

DiscreteSampler::DiscreteSampler(const SamplerArguments& arguments)
    : Sampler(arguments), site_model_(dynamic_cast<const SiteModel&>(arguments.model)) {
  site_model_.require_free_sites();
}

PreparedSampler DiscreteSampler::prepare(const Preparation& preparation) const {
  PreparedSampler prepared{load(preparation.device, preparation.precision), draw_starts(preparation),
                           site_model_.get_plain_coordinates()};
  prepared.sampler.model = upload_tables({preparation.device, preparation.precision, preparation.monitor});
  prepared.sampler.parameters = parameters_;
  for (Start& start : prepared.starts) complete_start(start);
  return prepared;
}

std::vector<Start> DiscreteSampler::draw_starts(const Preparation& preparation) const {
  if (traits_.cost.is_independent) return {Start()};
  RandomSource random(preparation.seed, get_stream_id(StreamPurpose::starts, preparation.sampler_index));
  return site_model_.draw_starts({preparation.superchain_count, preparation.monitor, preparation.deadline},
                                 random);
}

Start DiscreteSampler::make_start(const std::vector<double>& point,
                                  const Coordinates& /*coordinates*/) const {
  Start start = site_model_.encode_start(Assignment(point.begin(), point.end()));
  complete_start(start);
  return start;
}

DeviceModel DiscreteSampler::upload(const Coordinates& /*coordinates*/, const Device& device,
                                    Precision precision) const {
  return upload_tables({device, precision, Monitor()});
}

DeviceModel DiscreteSampler::upload_density(const UploadRequest& request) const {
  return site_model_.upload(
      {kernels::Scan::fixed_order, {}},
      {.has_conditionals = false, .has_density = true, .softens_zeros = request.is_tempered}, request.device,
      request.precision);
}

void upload_domains(const PrunedGraph& graph, const Device& device, DeviceModel& model) {
  std::vector<kernels::PrunedSite> sites;
  for (std::uint32_t site = 0; site < graph.cardinalities.size(); ++site) {
    if (graph.values[site].empty()) continue;
    sites.push_back({site,
                     {narrow_table_offset(graph.values.starts[site]),
                      narrow_table_offset(graph.values.starts[site + 1])}});
  }
  model.tables.domains = {model.add_buffer(device, graph.cardinalities), model.add_buffer(device, sites),
                          narrow_table_offset(sites.size()), model.add_buffer(device, graph.values.items)};
}

kernels::IndexRange append_neighbours(const SiteModel& model, Scope scope, Scope table_scope,
                                      std::size_t row_size,
                                      std::vector<kernels::GraphNeighbour>& neighbours) {
  const PrunedGraph& graph = model.get_plans().get_graph();
  const std::uint32_t begin = narrow_table_offset(neighbours.size());
  for (const std::uint32_t site : scope) {
    neighbours.push_back({model.get_layout().get_word_index(site), model.get_layout().get_bit_shift(site),
                          narrow_table_offset(row_size * graph.get_stride(table_scope, site))});
  }
  return {begin, narrow_table_offset(neighbours.size())};
}

}  // namespace manychain
