// A prior covariance from a file.
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "host/models/regression_prior.hpp"
#include "tests/support/refusal.hpp"

namespace manychain::test {
namespace {

Eigen::MatrixXd read_precision(const std::string& text, std::optional<double> sd = {}) {
  struct File {
    std::filesystem::path path =
        std::filesystem::temp_directory_path() / ("manychain-prior-" + std::to_string(getpid()));
    ~File() { std::filesystem::remove(path); }
  } file;
  std::ofstream(file.path) << text;
  const Eigen::MatrixXd root =
      make_prior({.names = {"Intercept", "age"}}, {.prior_sd = sd, .prior_covariance = file.path}).root;
  return root.transpose() * root;
}

TEST(PriorCovariance, ReadsCommonMatrixFormatsIdentically) {
  const Eigen::Matrix2d covariance{{4, 0.5}, {0.5, 1}};
  for (const char* text :
       {"4,0.5\n0.5,1\n", "4.0e+00 5.0e-01\n5.0e-01  1.0e+00\n", "4\t0.5\r\n0.5\t1", "4;0,5\n0,5;1\n",
        "Intercept,age\n4,.5\n.5,1\n", "age,Intercept\n1,.5\n.5,4\n", ",0,1\n0,4,.5\n1,.5,1\n",
        "\"\",\"V1\",\"V2\"\n\"1\",4,.5\n\"2\",.5,1\n", "name,age,Intercept\nage,1,.5\nIntercept,.5,4\n",
        "\"\",\"(Intercept)\",\"age\"\n\"(Intercept)\",4,.5\n\"age\",.5,1\n"}) {
    EXPECT_TRUE((read_precision(text) * covariance).isIdentity(1e-12)) << text;
  }
}

TEST(PriorCovariance, RejectsInvalidMatricesWithCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"4\n", "must be 2 x 2, for Intercept, age"},
      {"1,0,0\n0,1,0\n0,0,1\n", "line 1 has 3 cells"},
      {"4,0\n0,1\n0,1\n", "line 1 is neither a header nor"},
      {"1,2\n2,1\n", "not positive definite"},
      {"1,1\n1,1\n", "not positive definite"},
      {"1,0\n0,-1\n", "the variance of 'age' is -1"},
      {"1,0\n0.5,1\n", "not symmetric"},
      {"1,x\n0,1\n", "line 1, column 2: 'x' is not a plain, finite number"},
      {"\"10,000\",0\n0,1\n", "'10,000' is not a plain"},
      {"Intercept,agge\n1,0\n0,1\n", "did you mean 'age'?"},
      {",age,Intercept\nIntercept,0,1\nage,1,0\n", "rows must be in the order of the columns"}};
  for (const auto& bad : cases)
    EXPECT_THAT(get_input_error([&] { read_precision(bad.first); }), HasSubstr(bad.second));
  EXPECT_THAT(get_input_error([] { read_precision("1,0\n0,1\n", 2); }), HasSubstr("not both"));
}

}  // namespace
}  // namespace manychain::test
