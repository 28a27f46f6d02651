// Every format keeps a user's names as text, and the plots show the right numbers.
#include "manychain/report.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "host/models/uai_model.hpp"
#include "tests/support/examples.hpp"

namespace manychain::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

template <class Concrete>
void expect_escaped_names(const Concrete& result) {
  EXPECT_THAT(render(result, Format::csv),
              AllOf(HasSubstr(R"("'=1+1")"), HasSubstr(R"("a_b%")"), HasSubstr(R"("[x|""y"",\z]")")));
  EXPECT_THAT(render(result, Format::markdown),
              AllOf(HasSubstr(R"(| \<b\> |)"), HasSubstr(R"(a\_b%)"), HasSubstr(R"(\[x\|"y",\\z\])")));
  EXPECT_THAT(render(result, Format::latex),
              AllOf(HasSubstr(R"(\textless{}b\textgreater{} &)"), HasSubstr(R"(a\_b\% &)"),
                    HasSubstr(R"({[}x\textbar{})"), Not(HasSubstr(R"(\z)"))));
  EXPECT_THAT(to_html(result, "manychain '<script>'"),
              AllOf(HasSubstr("&#60;b&#62;"), Not(HasSubstr("<b>")), Not(HasSubstr("<script")),
                    Not(HasSubstr("nan")), Not(HasSubstr("://"))));
}

TEST(Report, EscapesNamesInEveryFormat) {
  const std::string csv = make_random_regression(Link::probit, 30, 5).csv();
  const ModelPointer model =
      make_model_from_csv(R"(y,<b>,a_b%,=1+1,"[x|""y"",\z]")" + csv.substr(csv.find('\n')));
  SampleOptions summary = make_seeded_options();
  CompareOptions comparison = make_compare_options({"gibbs", "hmc"}, {1, 2}, 20);
  comparison.quantities = {};
  summary.with_plots = comparison.with_plots = true;
  expect_escaped_names(sample(*model, summary));
  expect_escaped_names(compare(*model, comparison));
}

TEST(Report, CsvSplitsIntervalsAndLeavesMissingValuesEmpty) {
  CompareResult result;
  result.rows.push_back({.kernel = "gibbs", .quantity = "sum", .mean = -0.1, .variance = {2, 1.5, 2.5}});
  const std::string csv = render(result, Format::csv);
  EXPECT_THAT(csv,
              testing::StartsWith(
                  "kernel,thin,quantity,mean,mcse,variance,variance_low,variance_high,ratio,ratio_low,"));
  EXPECT_THAT(csv, HasSubstr("\n\"gibbs\",1,\"sum\",-0.1,,2.0,1.5,2.5,,,,"));
  const auto body = csv.begin() + static_cast<std::ptrdiff_t>(csv.find('\n'));
  EXPECT_EQ(std::count(csv.begin(), body, ','), std::count(body, csv.end(), ','));
}

// Under Gibbs, a sum of 5 fair bits is binomial, and its correlation at lag k is 0.8^k.
TEST(Report, PlotsMatchExactValuesAndLeaveEstimatesUnchanged) {
  const ModelPointer bits = make_uai_model({std::vector<std::uint32_t>(5, 2), {}}, {}, "bits");
  CompareOptions options = make_compare_options({"gibbs"}, {1, 4}, 400);
  const double variance = compare(*bits, options).rows[0].variance.value;
  options.with_plots = true;
  const CompareResult result = compare(*bits, options);
  EXPECT_EQ(result.rows[0].variance.value, variance);

  const QuantityPlot& plot = result.plots.at(0);
  EXPECT_EQ(plot.first_bin, -0.5);
  const std::vector<double> binomial{1 / 32.0, 5 / 32.0, 10 / 32.0, 10 / 32.0, 5 / 32.0, 1 / 32.0};
  EXPECT_THAT(plot.density, testing::Pointwise(testing::DoubleNear(0.015), binomial));
  EXPECT_NEAR(plot.autocorrelation[3], std::pow(0.8, 3 * plot.spacing), 0.06);
  EXPECT_THAT(to_html(result, ""), AllOf(HasSubstr("Variance against stride"), HasSubstr(R"(class="exact")"),
                                         HasSubstr("4 chains of gibbs")));
}

TEST(Report, MarksUntrustedResultInEveryDocumentFormat) {
  SampleOptions options = make_seeded_options();
  options.warmup = 0;
  options.steps = 2000;
  options.kernel = "gibbs:scan=systematic";
  options.with_plots = true;
  const SampleResult result = sample(*make_potts({6, 6, 3, 2}), options);
  for (const std::string& text :
       {render(result, Format::markdown), render(result, Format::latex), to_html(result, "")}) {
    EXPECT_THAT(text, AllOf(HasSubstr("NOT TO BE TRUSTED"), HasSubstr("several modes")));
  }
}

}  // namespace
}  // namespace manychain::test
