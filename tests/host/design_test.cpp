// From CSV text to a design matrix.
#include "host/io/design.hpp"

#include <fmt/format.h>

#include <sstream>

#include "host/core/text.hpp"
#include "tests/support/examples.hpp"
#include "tests/support/refusal.hpp"

namespace manychain::test {
namespace {

using testing::ElementsAre;

Design read_csv_design(const std::string& csv, const RegressionOptions& options = {}) {
  return read_design({csv, "data.csv"}, options);
}

std::string get_csv_model_error(const std::string& csv, const RegressionOptions& options = {}) {
  return get_input_error([&] { make_model_from_csv(csv, options); });
}

TEST(Design, UsesFirstSortedLevelAsBaseline) {
  const Design design = read_csv_design("race,age,y\nwhite,30,Yes\nblack,41.5,no\nother,-2e1,YES\n");
  EXPECT_THAT(design.names, ElementsAre("Intercept", "race[other]", "race[white]", "age"));
  EXPECT_THAT(design.values, ElementsAre(1, 1, 1, 0, 0, 1, 1, 0, 0, 30, 41.5, -20));
  EXPECT_THAT(design.successes, ElementsAre(true, false, true));
  EXPECT_EQ(design.notes.facts[1].text, "y: Yes is success (n = 2), no is failure (n = 1)");
  EXPECT_EQ(design.notes.facts[2].text, "race: black is the baseline");
}

TEST(Design, AcceptsCommonResponseCodings) {
  for (const char* cells : {"1\n0", "1.0\n0.0", "+1\n-1", "TRUE\nFALSE", "yes\nNo"}) {
    EXPECT_THAT(read_csv_design(fmt::format("y\n{}", cells)).successes, ElementsAre(true, false)) << cells;
  }
  EXPECT_THAT(read_csv_design("y\nspam\nham", {.success = "Ham"}).successes, ElementsAre(false, true));
  EXPECT_THAT(read_csv_design("y\n1\n2", {.success = "2.0"}).successes, ElementsAre(false, true));
  EXPECT_THAT(read_csv_design("Y\n1\n0").successes, ElementsAre(true, false));
  EXPECT_THAT(read_csv_design("Y,y\n1,0\n0,1").successes, ElementsAre(false, true));
  EXPECT_THAT(read_csv_design("y\n0\n0").successes, ElementsAre(false, false));
}

TEST(Design, KeepsPredictorOrderAndIgnoresOtherColumns) {
  const Design design =
      read_csv_design("a,notes,b,y\n1,,2,1\n3,x,4,0", {.predictors = {"b", "a"}, .intercept = false});
  EXPECT_THAT(design.names, ElementsAre("b", "a"));
  EXPECT_THAT(design.values, ElementsAre(2, 4, 1, 3));
}

// Writes random tables in random combinations of CSV dialects.
TEST(Design, IsIndependentOfCsvDialect) {
  RandomSource random(1, 0);
  const auto include_randomly = [&](const char* text) {
    return std::string(random.below(2) == 0 ? text : "");
  };
  for (int trial = 0; trial < 200; ++trial) {
    const char delimiter = ",;\t"[random.below(3)];
    const std::string line_end = std::vector{"\n", "\r\n", "\r"}[random.below(3)];
    const std::string mark = include_randomly("\"");
    const std::string space = include_randomly(" ");
    const std::uint32_t index = random.below(4);  // none, unnamed, as pandas names it, or with no header cell
    const std::string row_end =
        index == 3 ? line_end : include_randomly(std::string(1, delimiter).c_str()) + line_end;
    std::string clean;
    std::string saved = include_randomly("\xEF\xBB\xBF");
    saved += include_randomly(
        (std::vector{"Trial results", "Trial, cleaned", "sep=;"}[random.below(3)] + line_end).c_str());
    const char decimal_mark = delimiter != ',' && random.below(2) == 0 ? ',' : '.';
    for (int row = 0; row < 6; ++row) {
      std::vector<std::string> cells =
          row == 0 ? std::vector<std::string>{"größe", "kind", "y"}
                   : std::vector<std::string>{fmt::format("{}", random.normal()), row % 2 == 0 ? "a b" : "c",
                                              std::to_string(row % 2)};
      const std::string label = row > 0 ? std::to_string(row) : index == 2 ? "Unnamed: 0" : "";
      if (index > 0 && (row > 0 || index < 3)) saved += fmt::format("{0}{1}{0}{2}", mark, label, delimiter);
      for (std::string& cell : cells) {
        const bool last = &cell == &cells.back();
        clean += cell + (last ? '\n' : ',');
        std::ranges::replace(cell, '.', decimal_mark);
        if (cell == "größe" && random.below(2) == 0) cell = "gro\u0308ße";
        cell += include_randomly("\u00a0");
        saved +=
            fmt::format("{0}{1}{2}{1}{0}{3}", space, mark, cell, last ? row_end : std::string(1, delimiter));
      }
      saved += include_randomly(line_end.c_str());
    }
    const Design expected = read_csv_design(clean);
    const Design actual = read_csv_design(saved);
    ASSERT_EQ(std::tie(actual.names, actual.values, actual.successes),
              std::tie(expected.names, expected.values, expected.successes))
        << saved;
  }
}

TEST(Design, RejectsInvalidTablesWithCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "data.csv is empty"},
      {"x,y\n", "no rows below its header"},
      {std::string("x\0,\0y\0", 6), "save it as UTF-8"},
      {"x,y\n1,0\n\n2\n", "line 4, column 2: the row has 1 cells, but the header on line 1 has 2"},
      {"x,x,y\n1,2,0\n", "two columns are named 'x'"},
      {"x,,y\n1,2,0\n", "column 2: the column has no name"},
      {"x,y\n1,0\n\"2,1\n3,1\n", "line 3, column 1: a quote is out of place"},
      {"x,z\n1,0\n", "there is no column 'y'"},
      {"x,y\n1,0\nNA,1\n2,\n,1\n", "column 'x' (lines 3, 5), column 'y' (line 4)"},
      {"x,y\n1,0\n2,1\n3o,1\n", "line 4, column 'x': '3o' is not a plain number"},
      {"x,y\na,0\nb,1\n3,1\n", "line 4, column 'x': the number 3 stands in a column of text"},
      {"x,y\n5%,0\n6%,1\n5%,1\n", "'5%' is not a plain number"},
      {"x,y\n1,0\ninf,1\n", "line 3, column 'x': the number is infinite"},
      {"x,y\n1,0\n1e999,1\n", "line 3, column 'x': the number is infinite"},
      {"x,y\n1,0\n2,1\n3,2\n", "line 4, column 'y': the response must have two values"},
      {"x,y\n1,cat\n2,dog\n", "has the values cat and dog; name the one"},
      {"x,y\nRed,0\nred,1\n", "line 3, column 'x': the column has both 'Red' and 'red'"},
      {"x,y\nÉté,0\nété,1\n", "both 'Été' and 'été'"},
      {"x,y\nＡ1,0\nA1,1\n", "both 'Ａ1' and 'A1'"},
      {"x,y\ncaf\xE9,0\n", "line 2, column 1: the text is not UTF-8"},
      {"x,y\n1.5,2.5,0\n2.5,1,1\n", "line 2, column 3: the row has 3 cells"},
      {"x,y\nNew York,0\nNewYork.,1\n", "both 'New York' and 'NewYork.'"},
      {"x;y\n1,234;0\n12,500;1\n", "'1,234' is not a plain number"},
      {"x;z;y\n1,5;1.000;0\n2,5;3;1\n", "the points in column 'z' may mark thousands"},
      {"x;z;y\n1,385;1,2;0\n200;2,3;1\n", "'1,385' is not a plain number"},
      {"x,y\n\"1,2\",0\n\"2,3\",1\n", "'1,2' is not a plain number"},
      {"x,y\n7,0\n7,1\n", "column 'x' is constant"},
      {"Intercept,y\n1,0\n2,1\n", "two coefficients would be named 'Intercept'"}};
  for (const auto& [csv, cause] : cases) EXPECT_THAT(get_csv_model_error(csv), HasSubstr(cause));
  EXPECT_THAT(get_csv_model_error("age,y\n1,0\n", {.predictors = {"agee"}}),
              HasSubstr("did you mean 'age'?"));
  EXPECT_THAT(get_csv_model_error("y\n1\n", {.intercept = false}), HasSubstr("nothing to fit"));
  EXPECT_THAT(get_csv_model_error("y\n1\n", {.prior_sd = 0}),
              HasSubstr("prior_sd must be a positive number"));
}

TEST(Design, DetectsCommaDelimiterDespiteSemicolonsInText) {
  EXPECT_THAT(read_csv_design("kind,y\na;b,1\nc;d,0\nc;d,1\n").names, ElementsAre("Intercept", "kind[c;d]"));
}

TEST(Design, RejectsIdentifierColumns) {
  std::string csv = "name,y\n";
  for (int row = 0; row < 30; ++row) csv += fmt::format("id{},{}\n", row, row % 2);
  EXPECT_THAT(get_csv_model_error(csv), HasSubstr("30 different texts in 30 rows"));
  EXPECT_EQ(read_csv_design(csv, {.categorical = {"name"}}).names.size(), 30);

  std::string rows;
  for (int row = 0; row < 30; ++row) rows += fmt::format("{},{}\n", row, row % 2);
  EXPECT_THAT(get_csv_model_error("patient_id,y\n" + rows), HasSubstr("seems to be an identifier"));
  EXPECT_THAT(get_csv_model_error("lipid,y\n" + rows), HasSubstr("'lipid' seems to number the rows"));
  EXPECT_THAT(read_csv_design("id,y\n" + rows, {.predictors = {"id"}}).notes.warnings, testing::IsEmpty());
}

TEST(Design, KeepsLevelSpellingAndSortsNumerically) {
  const Design design = read_csv_design("dose,y\n10,1\n2.0,0\n05,1\n12+,0\n2,1", {.categorical = {"dose"}});
  EXPECT_THAT(design.names, ElementsAre("Intercept", "dose[05]", "dose[10]", "dose[12+]"));
  EXPECT_THAT(get_csv_model_error("x,y\n1.1,0\n1.10,1", {.categorical = {"x"}}),
              HasSubstr("both '1.1' and '1.10'"));
  EXPECT_THAT(get_csv_model_error("dose,y\n1,0", {.categorical = {"dos"}}), HasSubstr("did you mean 'dose'"));
}

TEST(Design, DropMissingMatchesRemovingRowsFromFile) {
  RandomSource random(2, 0);
  for (int trial = 0; trial < 100; ++trial) {
    std::string incomplete = "x,kind,notes,y\n1,b,,0\n";
    std::string complete = incomplete;
    int dropped_count = 0;
    for (int row = 0; row < 8; ++row) {
      std::vector<std::string> cells{fmt::format("{}", random.normal()),
                                     std::string(1, "abcd"[random.below(4)]), "", "1"};
      const std::uint32_t missing_index = random.below(8);
      if (missing_index < 4) cells[missing_index] = random.below(2) == 0 ? "" : "NA";
      const std::string line = fmt::format("{},{},{},{}\n", cells[0], cells[1], cells[2], cells[3]);
      incomplete += line;
      dropped_count += missing_index < 4 && missing_index != 2 ? 1 : 0;
      if (missing_index >= 4 || missing_index == 2) complete += line;
    }
    const Design actual = read_csv_design(incomplete, {.predictors = {"x", "kind"}, .drop_missing = true});
    const Design expected = read_csv_design(complete, {.predictors = {"x", "kind"}});
    ASSERT_EQ(std::tie(actual.names, actual.values, actual.successes),
              std::tie(expected.names, expected.values, expected.successes));
    if (dropped_count == 0) continue;
    EXPECT_THAT(actual.notes.warnings.at(0), HasSubstr(fmt::format("dropped {} of 9 rows", dropped_count)));
  }
  EXPECT_THAT(get_csv_model_error("x,y\n,1", {.drop_missing = true}),
              HasSubstr("every row has a missing cell"));
}

}  // namespace
}  // namespace manychain::test
