// Simulation-based calibration (Talts and others, arXiv:1804.06788): parameters drawn from the prior have
// uniform ranks among draws from the posterior of their own data.
#include <boost/math/distributions/chi_squared.hpp>
#include <sstream>

#include "host/runtime/discovery.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/examples.hpp"

namespace manychain::test {
namespace {

constexpr std::uint32_t draw_count = 15;  // each from a separate chain
constexpr std::uint32_t data_set_count = 1600;

// The smallest p-value of any parameter's ranks, times the number of parameters.
template <class MakeExample>
double compute_calibration_p_value(const std::string& kernel, std::uint32_t step_count,
                                   MakeExample make_example) {
  const Device cpu = open_cpu({}, 1);
  std::vector<std::vector<double>> histograms;
  for (std::uint32_t seed = 0; seed < data_set_count; ++seed) {
    const auto [model, truth] = make_example(seed);
    ChainBatch chains =
        start_chains(*model, {.kernel = kernel, .chains = draw_count, .seed = seed}, cpu, Precision::mixed);
    chains.launch(step_count);
    const ChainTable posterior = chains.read_states(chains.get_first_measured_slot());
    histograms.resize(truth.size(), std::vector<double>(draw_count + 1));
    for (std::size_t j = 0; j < truth.size(); ++j) {
      const Quantity quantity = get_tracked_quantities(*model)[j];
      const double value = truth[j].value;
      ++histograms[j][std::ranges::count_if(posterior.column(j),
                                            [&](double draw) { return quantity.at(draw) < value; })];
    }
  }
  double largest = 0;
  for (const std::vector<double>& counts : histograms) {
    constexpr double expected = data_set_count / (draw_count + 1.0);
    double statistic = 0;
    for (const double count : counts) statistic += (count - expected) * (count - expected) / expected;
    largest = std::max(largest, statistic);
  }
  return static_cast<double>(histograms.size()) *
         cdf(complement(boost::math::chi_squared(draw_count), largest));
}

auto make_probit_generator(double assumed_prior_sd) {
  return [=](std::uint32_t seed) {
    RandomSource random(seed, 99);
    std::stringstream csv;
    const Truth truth = simulate_regression(
        Link::probit,
        {.rows = 12, .coefficients = {random.normal(), random.normal(), random.normal()}, .seed = seed}, csv);
    return std::pair(read_regression({csv.str(), "data"}, {.prior_sd = assumed_prior_sd}), truth);
  };
}

TEST(Calibration, ProbitSamplersAreCalibrated) {
  for (const char* kernel : {"gibbs", "hmc:step-size=0.5:leapfrog=3", "randomized-metropolis:step-size=0.6"})
    EXPECT_GT(compute_calibration_p_value(kernel, 100, make_probit_generator(1)), 0.001) << kernel;
}

TEST(Calibration, DetectsWrongPrior) {
  EXPECT_LT(compute_calibration_p_value("gibbs", 100, make_probit_generator(0.7)), 1e-6);
}

TEST(Calibration, ZipGibbsIsCalibratedWithAndWithoutExtraMoves) {
  const auto zip = [](std::uint32_t seed) { return make_random_zip(7, 4, seed); };
  EXPECT_GT(compute_calibration_p_value("gibbs", 60, zip), 0.001);
  EXPECT_GT(compute_calibration_p_value("gibbs:scale-move=off:ridge-move=off", 200, zip), 0.001);
  EXPECT_LT(compute_calibration_p_value("gibbs:scale-move=off", 1, zip), 1e-6);
}

}  // namespace
}  // namespace manychain::test
