// Headers, labels and totals in a table of counts.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>
#include <sstream>
#include <tuple>

#include "host/core/random_source.hpp"
#include "host/io/counts.hpp"
#include "manychain/simulate.hpp"
#include "tests/support/refusal.hpp"

namespace manychain::test {
namespace {

using testing::ElementsAre;
using LabelNames = std::vector<std::string>;

Counts parse_counts(const std::string& text, const CountLayout& layout = {}) {
  return read_counts({text, "counts.csv"}, false, layout);
}

std::string get_counts_error(const std::string& text) {
  return get_input_error([&] { parse_counts(text); });
}

TEST(CountLayout, RejectsAmbiguousNumericFirstRow) {
  for (const char* first_row : {"0,1,3,4,9", "0,1,2,3,4", "3,NA,2,8,1", "3,1O,2,2,1", ",4,1,3,2"})
    EXPECT_THAT(get_counts_error(fmt::format("{}\n2,0,3,1,1", first_row)), HasSubstr("first_row"))
        << first_row;
  EXPECT_THAT(parse_counts("1,3\n2,0", {FirstRow::counts}).cells, ElementsAre(1, 2, 3, 0));
  EXPECT_THAT(parse_counts("1,3\n2,0", {FirstRow::header}).cells, ElementsAre(2, 0));
}

TEST(CountLayout, AcceptsYearsAndCodesAsHeader) {
  for (const char* text :
       {"site,2019,2020,2021\nA,5,4,4", "2019,2020,2021\n5,4,4", "taxon,2010,2005,1990\nA,5,4,4",
        "Plot,1,2,5\nA,5,4,4", "species,Site 1,Site 2,No. of nests\nA,5,4,4"})
    EXPECT_THAT(parse_counts(text).cells, ElementsAre(5, 4, 4)) << text;
}

TEST(CountLayout, RejectsDuplicateOrTwoRowHeaders) {
  const std::string rows = "A,3,0,6,1\nB,2,1,0,1\n";
  EXPECT_THAT(get_counts_error("year,2019,2019,2020,2020\n" + rows),
              HasSubstr("two columns are named '2019'"));
  EXPECT_THAT(get_counts_error("site,1,1,2,2\n" + rows), HasSubstr("two columns are named '1'"));
  const std::string two_headers = "site,a,b,c,d\nsurvey,2019,2020,2021,2022\n" + rows;
  EXPECT_THAT(get_counts_error(two_headers), HasSubstr("second header"));
  EXPECT_EQ(parse_counts(two_headers, {.first_row = FirstRow::header}).row_count, 3);
}

TEST(CountLayout, ExcludesLabelColumns) {
  const auto make_table = [](const std::string& name, const std::vector<int>& labels, bool is_first) {
    const std::vector<int> counts{5, 0, 7, 2, 2, 4};
    std::string text = is_first ? name + ",a" : "a," + name;
    for (std::size_t row = 0; row < labels.size(); ++row)
      text +=
          fmt::format("\n{},{}", is_first ? labels[row] : counts[row], is_first ? counts[row] : labels[row]);
    return text;
  };
  for (const char* name : {"Site No.", "siteNumber", "Jahr", "rownames", "plot_id"})
    EXPECT_THAT(parse_counts(make_table(name, {9, 2, 14}, true)).cells, ElementsAre(5, 0, 7)) << name;
  for (const auto& [name, labels, is_first] : std::vector<std::tuple<std::string, std::vector<int>, bool>>{
           {"Trap No.", {9, 2, 14}, true},
           {"site", {9, 2, 14}, false},
           {"vuosi", {2020, 2018, 2020}, true},
           {"vuosi", {2020, 2020}, false},
           {"koeala", {1, 2, 3, 5, 8}, true},
           {"koeala", {1, 1, 2, 2, 3, 3}, true},
           {"koeala", {1, 2, 3}, true},
           {"koeala", {11, 12, 13, 14, 15}, false}}) {
    const std::string text = make_table(name, labels, is_first);
    EXPECT_THAT(get_counts_error(text), HasSubstr("'" + name + "' may hold labels"));
    const Counts counts = parse_counts(text, {.labels = LabelNames{name}});
    EXPECT_EQ(counts.cells.size(), labels.size());
    EXPECT_EQ(counts.cells[0], 5);
    EXPECT_EQ(parse_counts(text, {.labels = LabelNames{}}).column_count, 2);
  }
  EXPECT_THAT(parse_counts("a,site\n4,north\n2,south").cells, ElementsAre(4, 2));
  EXPECT_THAT(read_counts(DataFrame{{"Unnamed: 0", {0, 1}}, {"a", {4, 2}}}).cells, ElementsAre(4, 2));
}

TEST(CountLayout, DoesNotReadGroupedNumbersAsLabels) {
  for (const auto& [text, mark] : {std::pair{"a;b\n1,200;3\n2,000;0", DecimalMark::point},
                                   {"a;b\n1.200;3\n2.000;0", DecimalMark::comma}}) {
    EXPECT_THAT(get_counts_error(text), HasSubstr("decimal_mark"));
    EXPECT_THAT(parse_counts(text, {.decimal_mark = mark}).cells, ElementsAre(1200, 2000, 3, 0));
  }
}

// Inserts the sum of all rows at `index`, and transposes.
std::vector<std::vector<int>> add_total_and_transpose(const std::vector<std::vector<int>>& rows,
                                                      std::size_t index) {
  std::vector<std::vector<int>> columns(rows[0].size());
  for (std::size_t j = 0; j < columns.size(); ++j) {
    for (const std::vector<int>& row : rows) columns[j].push_back(row[j]);
    columns[j].insert(columns[j].begin() + static_cast<std::ptrdiff_t>(index),
                      std::reduce(columns[j].begin(), columns[j].end()));
  }
  return columns;
}

TEST(CountLayout, DetectsTotalsInAnyPosition) {
  RandomSource random(1, 0);
  for (int trial = 0; trial < 50; ++trial) {
    std::vector rows(5 + random.below(4), std::vector<int>(4 + random.below(3)));
    std::vector<double> expected;
    for (std::size_t j = 0; j < rows[0].size(); ++j) {
      for (std::vector<int>& row : rows) expected.push_back(row[j] = static_cast<int>(random.below(30)));
    }
    const std::size_t column_index = random.below(rows[0].size() + 1);
    rows =
        add_total_and_transpose(add_total_and_transpose(rows, random.below(rows.size() + 1)), column_index);
    std::string text = "name";
    for (std::size_t j = 0; j < rows[0].size(); ++j) text += fmt::format(",c{}", j);
    for (const std::vector<int>& row : rows) text += fmt::format("\nr,{}", fmt::join(row, ","));
    const LabelNames labels{"name"};
    ASSERT_THAT(get_input_error([&] { parse_counts(text, {.labels = labels}); }), HasSubstr("totals = drop"))
        << text;
    ASSERT_EQ(parse_counts(text, {.labels = labels, .totals = Totals::drop}).cells, expected) << text;
    ASSERT_EQ(parse_counts(text, {.labels = labels, .totals = Totals::keep}).row_count, rows.size());
  }
}

TEST(CountLayout, DropsSubtotalsAndNamedTotals) {
  const CountLayout layout{.totals = Totals::drop};
  EXPECT_THAT(parse_counts("a,b\n70,50\n60,90\n130,140\n81,20\n40,95\n121,115\n251,255", layout).cells,
              ElementsAre(70, 60, 81, 40, 50, 90, 20, 95));
  EXPECT_THAT(parse_counts(",a,b,Row Total\nSum,1,0,2\nB,0,1,1\nTOTAL,2,2,", layout).cells,
              ElementsAre(1, 0, 0, 1));
}

TEST(CountLayout, ReadsSimulatedTables) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    std::ostringstream csv;
    simulate_zip({.rows = 8 + static_cast<std::uint32_t>(seed % 20),
                  .columns = 1 + static_cast<std::uint32_t>(seed % 7),
                  .seed = seed},
                 csv);
    EXPECT_NO_THROW(parse_counts(csv.str())) << csv.str();
  }
}

}  // namespace
}  // namespace manychain::test
