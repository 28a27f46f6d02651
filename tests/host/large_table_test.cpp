// Multithreaded reading and mode search on a large table, whose results must not depend on the thread count.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <sstream>

#include "host/core/random_source.hpp"
#include "host/io/table.hpp"
#include "host/models/whitening.hpp"
#include "host/runtime/thread_pool.hpp"
#include "manychain/manychain.hpp"

namespace manychain {
namespace {

constexpr std::uint32_t table_row_count = 60000;

// New levels appear throughout, and only the last rows determine the decimal marks of `dose` and `count`.
std::string make_irregular_table(std::uint32_t seed, const std::string& line_end, const std::string& note) {
  RandomSource random(seed, 0);
  std::string text = "A title" + line_end + "y;dose;count;group;note" + line_end;
  for (std::uint32_t row = 0; row < table_row_count; ++row) {
    const bool is_late = row + 20000 > table_row_count && random.below(1000) == 0;
    text += fmt::format("{};{},{};{};\"g\u00e9{}\";{}{}", random.below(2), 1 + random.below(9),
                        is_late ? 5 : 100 + random.below(900), is_late ? "1.5" : "1.234",
                        random.below(1 + row / 500), random.below(3) == 0 ? "NA" : note, line_end);
    if (random.below(100) == 0) text += fmt::format(";;;;{0}{0}", line_end);
  }
  return text;
}

Table read_with_threads(std::uint32_t thread_count, const std::string& text) {
  ThreadPool pool(thread_count);
  return read_table({text, "data.csv"}, {.workers = thread_count == 0 ? nullptr : &pool});
}

std::string get_read_error(std::uint32_t thread_count, const std::string& text) {
  try {
    read_with_threads(thread_count, text);
  } catch (const InputError& error) {
    return error.what();
  }
  return "none";
}

TEST(LargeTable, ChunkedReadMatchesSequentialRead) {
  for (std::uint32_t seed = 0; const std::string line_end : {"\n", "\r\n", "\r"}) {
    for (const std::string& note : {std::string("plain"), fmt::format("\"{0}0;1;2;a;b{0}\"", line_end)}) {
      const std::string text = make_irregular_table(++seed, line_end, note);
      const Table sequential = read_with_threads(0, text);
      ASSERT_EQ(sequential.get_row_count(), table_row_count);
      ASSERT_TRUE(sequential.has_decimal_commas);
      const Table chunked = read_with_threads(1 + seed % 3, text);
      EXPECT_TRUE(chunked.lines == sequential.lines) << seed;
      for (const Column& expected : sequential.columns) {
        const Column& actual = chunked.column(expected.name);
        EXPECT_TRUE(std::tie(actual.kinds, actual.cells, actual.texts, actual.has_ambiguous_points) ==
                    std::tie(expected.kinds, expected.cells, expected.texts, expected.has_ambiguous_points))
            << seed << ' ' << expected.name;
      }
    }
  }
}

TEST(LargeTable, ReportsFirstErrorWithLineNumber) {
  const std::string clean = make_irregular_table(1, "\n", "plain");
  RandomSource random(2, 0);
  for (const char* corruption :
       {"\n1;2\n", "\n1;2;3;4;5;6\n", "\n1;2;3;a\"b;5\n", "\n1;2;3;\xE9;5\n", "\n\"1;2\n"}) {
    std::string text = clean;
    for (int count = 0; count < 2; ++count)
      text.insert(text.find('\n', clean.size() / 4 + random.below(clean.size() / 2)), corruption);
    EXPECT_NE(get_read_error(0, text).find("data.csv, line "), std::string::npos) << corruption;
    EXPECT_EQ(get_read_error(3, text), get_read_error(0, text));
  }
}

TEST(LargeTable, WhitensAcrossRowBlocks) {
  RandomSource random(3, 0);
  const auto draw_normals = [&](Eigen::Index height, Eigen::Index width) {
    return Eigen::MatrixXd::NullaryExpr(height, width, [&] { return random.normal(); }).eval();
  };
  const RegressionProblem problem{Link::logit, draw_normals(13001, 7), 30 * Eigen::MatrixXd::Identity(7, 7)};
  const Eigen::VectorXd weights = draw_normals(13001, 1).cwiseAbs();
  ThreadPool pool(3);
  const Eigen::MatrixXd scale = compute_whitening_scale(problem, weights, pool);
  const Eigen::MatrixXd data = weights.asDiagonal() * problem.design * scale;
  const Eigen::MatrixXd prior = problem.prior_root * scale;
  EXPECT_TRUE((data.transpose() * data + prior.transpose() * prior).isIdentity(1e-12));
}

// Several panels and a last partial one, under a prior root that is not triangular.
TEST(LargeTable, WhitensWideDesignAcrossPanels) {
  RandomSource random(5, 0);
  const auto draw_normals = [&](Eigen::Index row_count, Eigen::Index column_count) {
    return Eigen::MatrixXd::NullaryExpr(row_count, column_count, [&] { return random.normal(); }).eval();
  };
  ThreadPool pool(2);
  for (const Eigen::Index row_count : {20, 5000}) {
    const RegressionProblem problem{Link::logit, draw_normals(row_count, 110),
                                    draw_normals(110, 110) + 30 * Eigen::MatrixXd::Identity(110, 110)};
    const Eigen::VectorXd weights = draw_normals(row_count, 1).cwiseAbs();
    const Eigen::MatrixXd scale = compute_whitening_scale(problem, weights, pool);
    const Eigen::MatrixXd data = weights.asDiagonal() * problem.design * scale;
    const Eigen::MatrixXd prior = problem.prior_root * scale;
    EXPECT_TRUE(scale.isUpperTriangular(0));
    EXPECT_TRUE((data.transpose() * data + prior.transpose() * prior).isIdentity(1e-12));
  }
}

TEST(LargeTable, ModeIsBitwiseIndependentOfThreadCount) {
  std::ostringstream csv;
  simulate_regression(Link::probit, {.rows = 20001, .coefficients = {0.5, -1, 0.25}}, csv);
  const auto find_mode_with_threads = [&](std::uint32_t thread_count) {
    return optimize(*read_regression({csv.str(), "data.csv"}, {.threads = thread_count}), {});
  };
  const OptimizeResult serial = find_mode_with_threads(1);
  const OptimizeResult parallel = find_mode_with_threads(3);
  EXPECT_EQ(parallel.log_posterior, serial.log_posterior);
  for (std::size_t j = 0; const double truth : {0.5, -1.0, 0.25}) {
    EXPECT_NEAR(serial.estimates[j].value, truth, 0.06);
    EXPECT_EQ(parallel.estimates[j].value, serial.estimates[j].value);
    ++j;
  }
  EXPECT_THROW(find_mode_with_threads(0), InputError);
}

}  // namespace
}  // namespace manychain
