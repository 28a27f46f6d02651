#include "host/samplers/site_sampler.hpp"

#include <ranges>

#include "host/samplers/registry.hpp"

namespace manychain {
namespace {

class ScanSampler final : public SiteSampler {
 public:
  explicit ScanSampler(const SamplerArguments& arguments) : SiteSampler(arguments) {
    const std::vector<std::string> scans =
        arguments.is_inner ? std::vector<std::string>{"systematic", "checkerboard"}
                           : std::vector<std::string>{"random", "systematic", "random-order", "checkerboard"};
    const std::string scan = arguments.options.read_choice("scan", scans).value_or(scans.front());
    if (scan == "random") {
      traits_.ordering_family = "random scan";
      return;
    }
    traits_.is_time_homogeneous = false;
    scan_ = scan == "random-order" ? kernels::Scan::random_order : kernels::Scan::fixed_order;
    is_scan_by_colour_ = scan == "checkerboard";
  }

  // A sweep in order has about half the variance of a random one, and is several times as fast on a CPU. By
  // colour, a GPU updates many sites at once.
  static std::vector<DefaultProposal> propose_defaults(const DefaultContext& context) {
    constexpr std::uint32_t min_parallel_site_count = 256;
    const auto& model = dynamic_cast<const SiteModel&>(context.model);
    return {{model.has_joint_zeros() ? DefaultRole::last_resort : DefaultRole::candidate, ":scan=systematic",
             "", model.get_site_count() >= min_parallel_site_count ? ":scan=checkerboard" : ""}};
  }
};

struct TemperedSiteSampler final : SiteSampler {
  explicit TemperedSiteSampler(const SamplerArguments& arguments) : SiteSampler(arguments) {
    set_parameters(to_keyed(read_tempering(arguments.options)));
    traits_.cost.step_seconds *= 10;
    traits_.has_portable_paths = false;  // it selects sites from a tree whose shape depends on the backend
  }
};

const SamplerRegistration<ScanSampler> scan_registration("single-site");
const SamplerRegistration<TemperedSiteSampler> tempered_site_registration("tempered-site");

}  // namespace

SiteSampler::SiteSampler(const SamplerArguments& arguments) : DiscreteSampler(arguments) {
  traits_.cost.steps_per_sweep = site_model_.get_site_count();
  set_parameters({});
}

void SiteSampler::set_parameters(SamplerParameters parameters) {
  parameters_ = std::move(parameters);
  packed_parameters_ = get_entry().pack_parameters(make_lookup(parameters_));
}

ScanPlan SiteSampler::get_scan_plan() const {
  return {scan_, is_scan_by_colour_ ? site_model_.sort_sites_by_colour() : std::vector<std::uint32_t>()};
}

void SiteSampler::complete_start(Start& start) const {
  if (scan_ != kernels::Scan::random_order) return;
  start.insert_range(start.begin() + site_model_.get_word_count(),
                     std::views::iota(0U, site_model_.get_site_count()));
}

DeviceModel SiteSampler::upload_tables(const UploadRequest& request) const {
  ConditionalRequest tables{.power = to_struct<kernels::TemperingParameters>(parameters_).power,
                            .has_density = request.is_tempered,
                            .softens_zeros = request.is_tempered};
  if (get_entry().is_weighted) tables.compute_rate = std::bind_front(&SiteSampler::compute_row, this);
  return site_model_.upload(get_scan_plan(), tables, request.device, request.precision);
}

}  // namespace manychain
