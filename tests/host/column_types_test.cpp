// Columns of a regression's table that have more than one plausible reading.
#include <fmt/format.h>

#include "host/core/random_source.hpp"
#include "host/io/design.hpp"
#include "host/io/matrix.hpp"
#include "host/io/number_marks.hpp"
#include "tests/support/refusal.hpp"

namespace manychain::test {
namespace {

using testing::DoubleEq;
using testing::ElementsAre;
using CellTexts = std::vector<std::string>;

Design parse_design(const std::string& csv, const RegressionOptions& options = {}) {
  return read_design({csv, "data.csv"}, options);
}

std::string get_design_error(const std::string& csv, const RegressionOptions& options = {}) {
  return get_input_error([&] { parse_design(csv, options); });
}

std::string make_csv(const CellTexts& cells, char delimiter = ',') {
  std::string csv = fmt::format("x{}y", delimiter);
  for (std::size_t row = 0; row < cells.size(); ++row)
    csv += fmt::format("\n\"{}\"{}{}", cells[row], delimiter, row % 2);
  return csv;
}

std::vector<double> parse_predictor(const std::string& csv, RegressionOptions options = {}) {
  options.intercept = false;
  return parse_design(csv, options).values;
}

TEST(DecimalMark, RejectsAmbiguousPoints) {
  for (const std::string& csv :
       {make_csv({"2.611", "506"}), make_csv({"2.611", "1.200"}, ';'), make_csv({"-2.611", "12"}, '\t'),
        make_csv({"1.234.567", "2.611"}), make_csv({"1 234", "12"}),
        std::string("x;z;y\n2.611;0.5;1\n506;1.5;0"), std::string("x,z,y\n2.611,\"0,5\",1\n1.200,2,0")})
    EXPECT_THAT(get_design_error(csv, {.predictors = {"x"}}), HasSubstr("decimal_mark = comma")) << csv;
  const std::string csv = make_csv({"2.611", "506"}, ';');
  EXPECT_THAT(parse_predictor(csv, {.decimal_mark = DecimalMark::comma}), ElementsAre(2611, 506));
  EXPECT_THAT(parse_predictor(csv, {.decimal_mark = DecimalMark::point}), ElementsAre(2.611, 506));
}

TEST(DecimalMark, InfersMarkFromUnambiguousFile) {
  for (const std::string& csv : {make_csv({"2.611", "1.200", "3"}), make_csv({"2.611", "0.125", "506"}, ';'),
                                 make_csv({"2.611", "1.2e3"}, '\t'), std::string("x\tz\ty\n2.611\t0.5\t1")})
    EXPECT_EQ(parse_predictor(csv)[0], 2.611) << csv;
}

TEST(DecimalMark, GroupedNumbersRoundTrip) {
  RandomSource random(1, 0);
  for (int trial = 0; trial < 500; ++trial) {
    const bool has_comma = random.below(2) == 0;
    const std::string group = std::vector{has_comma ? "." : ",", " ", "'", "\u202f", ""}[random.below(5)];
    const std::uint32_t integer = random.below(1U << (1 + random.below(30)));
    std::string text = std::to_string(integer);
    for (std::ptrdiff_t offset = std::ssize(text) - 3; offset > 0; offset -= 3) text.insert(offset, group);
    text = fmt::format("-{}{}25", text, has_comma ? ',' : '.');
    ASSERT_EQ(parse_marked_number(text, has_comma ? DecimalMark::comma : DecimalMark::point), -0.25 - integer)
        << text;
    ASSERT_FALSE(parse_marked_number(text, has_comma ? DecimalMark::point : DecimalMark::comma)) << text;
  }
  EXPECT_EQ(parse_marked_number("12,34,567", DecimalMark::point), 1234567);
  for (const char* text : {"0,123", "1234,567", "1,2345", "1,234 567", ",123", "1,"})
    EXPECT_FALSE(parse_marked_number(text, DecimalMark::point)) << text;
}

TEST(DecimalMark, AppliesOptionToAmbiguousMatrix) {
  const auto parse = [](const char* text, std::optional<DecimalMark> mark) {
    return parse_square_matrix(text, "prior.csv", {"a", "b"}, mark);
  };
  EXPECT_THAT(get_input_error([&] { parse("1.000;0\n0;2", {}); }), HasSubstr("decimal_mark"));
  EXPECT_THAT(parse("1.000;0\n0;2", DecimalMark::comma), ElementsAre(1000, 0, 0, 2));
  EXPECT_THAT(parse("1.000,0\n0,2", DecimalMark::comma), ElementsAre(1, 0, 0, 2));
}

TEST(Measurements, AreRejectedAsCategoriesByDefault) {
  for (const CellTexts& cells :
       std::vector<CellTexts>{{"2023-09-10", "2023-03-05", "2024-01-05"},
                              {"9/10/23", "3/5/23", "1/5/24"},
                              {"10.09.2023", "05.03.2023", "05.01.2024"},
                              {"Sep 10, 2023", "Mar 5, 2023", "Jan 5, 2024"},
                              {"10-Sep-23", "05-Mar-23", "05-Jan-24"},
                              {"Sep-23", "Mar-23", "Jan-24"},
                              {"10SEP2023", "05MAR2023", "05JAN2024"},
                              {"10. März 2023", "5. Mai 2023", "5. Juli 2024"},
                              {"2023-09", "2023-03", "2024-01"},
                              {"2023 Q1", "2023 Q2", "2024 Q1"},
                              {"9:30", "14:05", "23:59"},
                              {"9 am", "2 pm", "3 pm"},
                              {"2023-09-10T14:05:00Z", "2023-09-10T15:05:00Z", "2023-09-11T14:05:00Z"}}) {
    EXPECT_THAT(get_design_error(make_csv(cells)), HasSubstr("'x' holds dates or times")) << cells[0];
    EXPECT_EQ(parse_design(make_csv(cells), {.categorical = {"x"}}).names.size(), 3);
  }
  for (const CellTexts& cells : std::vector<CellTexts>{{"12 mg", "5 mg", "7mg"},
                                                       {"1,5 kg", "2 kg", "500 g"},
                                                       {"USD 12", "USD 5", "USD 1,200"},
                                                       {"¥12", "¥5", "¥7"},
                                                       {"12 кг", "5 кг", "7 кг"},
                                                       {"-3 °C", "5 °C", "7 °C"},
                                                       {"120/80", "135/90", "110/70"},
                                                       {"none", "2 years", "1 year", "5 years"},
                                                       {"5 mg/m2", "7 mg/m2", "9 mg/m2"}})
    EXPECT_THAT(get_design_error(make_csv(cells)), HasSubstr("'x' holds numbers with a unit")) << cells[0];
  EXPECT_THAT(get_design_error(make_csv({"$12", "$5"})), HasSubstr("numeric"));
  EXPECT_THAT(get_input_error([] {
                read_design(DataFrame{{"x", {0, 1, 2}, {"1 h", "2 h", "6 h"}}, {"y", {0, 1, 0}}}, {});
              }),
              HasSubstr("numbers with a unit"));
}

TEST(Measurements, CodesRangesAndOrdinalsAreCategories) {
  for (const CellTexts& cells : std::vector<CellTexts>{{"site01", "site02", "site03"},
                                                       {"Group 1", "Group 2", "Group 3"},
                                                       {"1st", "2nd", "3rd", "4th", "5th"},
                                                       {"<18", "18-24", "25-34", "35 to 64", "65+"},
                                                       {"0-5yrs", "6-11yrs", "12+ yrs"},
                                                       {"(0,5]", "(5,10]", "(10,20]"},
                                                       {"1 low", "2 medium", "3 high"},
                                                       {"1a", "1b", "2a", "2b"},
                                                       {"marker1", "marker2", "decile 3"},
                                                       {"placebo", "10 mg", "20 mg"},
                                                       {"36 months", "60 months"},
                                                       {"Группа 1", "Группа 2", "Группа 3"},
                                                       {"E11.9", "I10", "J45.0", "K21.9"},
                                                       {"1990-1999", "2000-2009", "2010-2019"},
                                                       {"1-2", "3-4", "5-6"},
                                                       {"0.5-1.0", "1.0-1.5", "1.5-2.0"},
                                                       {"Jan", "Feb", "Mar"}})
    EXPECT_EQ(parse_design(make_csv(cells)).names.size(), cells.size()) << cells[0];
}

TEST(Measurements, NumericOptionParsesValues) {
  const RegressionOptions numeric{.numeric = {"x"}};
  EXPECT_THAT(parse_predictor(make_csv({"12 mg", "0", "−1.5mg", "12 mg", "2e3 mg"}), numeric),
              ElementsAre(12, 0, -1.5, 12, 2000));
  EXPECT_THAT(parse_predictor(make_csv({"-$12", "$-5", "$.5"}), numeric), ElementsAre(-12, -5, 0.5));
  EXPECT_THAT(parse_predictor(make_csv({"1,5 kg", "1.200 kg"}),
                              {.numeric = {"x"}, .decimal_mark = DecimalMark::comma}),
              ElementsAre(1.5, 1200));
  EXPECT_THAT(parse_predictor(make_csv({"1970-01-03", "2000-03-01T18:00:00Z"}), numeric),
              ElementsAre(2, 11017.75));
  EXPECT_THAT(parse_predictor(make_csv({"9:30", "00:00:36"}), numeric), ElementsAre(9.5, DoubleEq(0.01)));
  for (const auto& [cells, cause] : std::vector<std::pair<CellTexts, std::string>>{
           {{"2 mW", "1 MW"}, "line 3, column 'x': '1 MW' has another unit"},
           {{"2 mg", "5"}, "5 has no unit"},
           {{"1.200 €", "506 €"}, "decimal_mark"},
           {{"1,5 kg"}, "decimal_mark"},
           {{"<5 mg"}, "not a number"},
           {{"01/02/2024"}, "not a valid date"},
           {{"2023-02-29"}, "not a valid date"}})
    EXPECT_THAT(get_design_error(make_csv(cells), numeric), HasSubstr(cause));
}

TEST(RowNames, AreSkippedInAnyPosition) {
  for (const char* name : {"rownames", "Row.names", "row_names", "Unnamed: 0"}) {
    const std::string csv = fmt::format("x,{},y\n5,1,0\n2,7,1", name);
    EXPECT_THAT(parse_design(csv).names, ElementsAre("Intercept", "x"));
    EXPECT_THAT(parse_design(csv, {.predictors = {name}}).names, ElementsAre("Intercept", name));
    EXPECT_THAT(read_design(DataFrame{{name, {1, 7}}, {"y", {0, 1}}}, {}).names, ElementsAre("Intercept"));
  }
}

TEST(RowNames, RejectsRowNumbersByDefault) {
  const auto make_table = [](const char* name, int row_count, auto get_number) {
    std::string csv = fmt::format("{},x,y", name);
    for (int row = 0; row < row_count; ++row)
      csv += fmt::format("\n{},{},{}", get_number(row), row == 1 ? "NA" : std::to_string(row % 3), row % 2);
    return csv;
  };
  for (const std::string& csv : {make_table("X", 4, [](int row) { return row + 1; }),
                                 make_table("X", 12, [](int row) { return row * row + 3; }),
                                 make_table("lfd", 12, [](int row) { return 1001 + row * 5 % 12; })})
    EXPECT_THAT(get_design_error(csv, {.drop_missing = true}), HasSubstr("seems to number the rows")) << csv;
  for (const std::string& csv : {make_table("dose", 4, [](int row) { return row + 1; }),
                                 make_table("dose", 12, [](int row) { return row * row + 3; }),
                                 make_table("X", 12, [](int row) { return row % 5; })})
    EXPECT_EQ(parse_design(csv, {.drop_missing = true}).names.size(), 3) << csv;
}

TEST(RowNames, AcceptsCoordinates) {
  std::string csv = "X,Y,present\n";
  for (int row = 1; row <= 12; ++row) csv += fmt::format("{},{},{}\n", row * 7919 % 1000, row * row, row % 2);
  EXPECT_EQ(parse_design(csv, {.response = "present"}).names.size(), 3);
}

TEST(Frequencies, AreRejectedAsPredictorsByDefault) {
  EXPECT_THAT(get_design_error("dose,y,total\n1,0,18\n1,1,2\n2,0,15\n2,1,5\n3,0,9\n3,1,11\n4,1,20"),
              HasSubstr("frequency"));
  for (const char* name : {"Freq", "n", "count", "lukumäärä"}) {
    const std::string csv = fmt::format("arm,y,{}\nA,1,20\nA,0,80\nB,1,60\nB,0,40", name);
    EXPECT_THAT(get_design_error(csv), HasSubstr(fmt::format("'{}' seems to give the frequency", name)));
    EXPECT_EQ(parse_design(csv, {.predictors = {"arm", name}}).names.back(), name);
  }
  EXPECT_THAT(get_design_error("N,arm,y\n20,A,1\n80,A,0\n60,B,1"), HasSubstr("frequency"));
  EXPECT_THAT(parse_design("y,x,Freq\n1,2,20", {.predictors = {"x"}}).notes.warnings,
              ElementsAre(HasSubstr("Freq")));
  EXPECT_EQ(parse_design("arm,y,count\nA,1,20\nA,1,80\nB,1,60\nB,0,40").names.back(), "count");
}

TEST(Response, RequiresSuccessOptionWithoutFailureCode) {
  for (const char* csv : {"y\n1\n2", "y\n2.0\n1.0", "y\n1\n9"})
    EXPECT_THAT(get_design_error(csv), HasSubstr("success"));
  EXPECT_THAT(parse_design("y\n1\n2", {.success = "1"}).successes, ElementsAre(true, false));
}

TEST(NoIntercept, FirstFactorKeepsAllLevels) {
  const std::string csv = "x,arm,sex,y\n3,B,f,1\n5,A,m,0";
  const Design design = parse_design(csv, {.intercept = false});
  EXPECT_THAT(design.names, ElementsAre("x", "arm[A]", "arm[B]", "sex[m]"));
  EXPECT_THAT(design.values, ElementsAre(3, 5, 0, 1, 1, 0, 0, 1));
  EXPECT_THAT(parse_design(csv, {.intercept = false, .drop_first_level = true}).names,
              ElementsAre("x", "arm[B]", "sex[m]"));
}

}  // namespace
}  // namespace manychain::test
