// Gibbs sampling of a zero-inflated Poisson table.
#include "host/models/zip.hpp"
#include "host/samplers/registry.hpp"
#include "kernels/samplers/count_table_gibbs.hpp"

namespace manychain {
namespace {

class CountTableSampler final : public Sampler {
 public:
  static constexpr const char* compared_options = ":scale-move=off";

  explicit CountTableSampler(const SamplerArguments& arguments)
      : Sampler(arguments),
        table_(dynamic_cast<const ZipModel&>(arguments.model)),
        parameters_{arguments.options.read_switch("scale-move").value_or(true),
                    arguments.options.read_switch("ridge-move").value_or(true)} {}

  PreparedSampler prepare(const Preparation& preparation) const override {
    PreparedSampler prepared{
        load(preparation.device, preparation.precision), {}, table_.get_plain_coordinates()};
    prepared.sampler.model = table_.upload(preparation.device);
    prepared.sampler.parameters = to_keyed(parameters_);
    RandomSource random(preparation.seed, get_stream_id(StreamPurpose::starts, preparation.sampler_index));
    while (prepared.starts.size() < preparation.superchain_count)
      prepared.starts.push_back(table_.draw_from_prior(random));
    return prepared;
  }

  DeviceModel upload(const Coordinates& /*coordinates*/, const Device& device,
                     Precision /*precision*/) const override {
    return table_.upload(device);
  }

  std::string explain_slow_mixing(const std::vector<std::uint32_t>& /*tracked*/) const override {
    if (!parameters_.has_scale_move)
      return "Without the scale move, the chain creeps along (c alpha, beta / c).";
    return parameters_.has_ridge_move ? "" : "Without the ridge move, a rare column's pi and beta creep.";
  }

 private:
  const ZipModel& table_;
  kernels::CountTableParameters parameters_;
};

const SamplerRegistration<CountTableSampler> count_table_registration("count-table");

}  // namespace
}  // namespace manychain
