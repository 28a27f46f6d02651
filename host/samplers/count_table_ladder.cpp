// Parallel tempering on a zero-inflated Poisson table, towards its prior.
#include <cmath>

#include "host/models/zip.hpp"
#include "host/samplers/ladder_sampler.hpp"
#include "host/samplers/registry.hpp"

namespace manychain {
namespace {

class CountTableLadder final : public LadderSampler {
 public:
  explicit CountTableLadder(const SamplerArguments& arguments)
      : LadderSampler(arguments, 6 * std::sqrt(arguments.model.description().dimension)),
        table_(dynamic_cast<const ZipModel&>(arguments.model)) {}

  PreparedSampler prepare(const Preparation& preparation) const override {
    PreparedSampler prepared = get_inner().prepare(preparation);
    prepared.coordinates.ladder.log_partition_offset = table_.compute_log_constant();
    add_tuned_ladder(prepared, 1 / (table_.description().dimension + table_.compute_count_sum()),
                     preparation);
    return prepared;
  }

 private:
  DeviceModel upload_inner(const Coordinates& coordinates, const Device& device,
                           Precision precision) const override {
    return get_inner().upload(coordinates, device, precision);
  }

  const ZipModel& table_;
};

const SamplerRegistration<CountTableLadder> count_table_ladder_registration("count-table-ladder");

}  // namespace
}  // namespace manychain
