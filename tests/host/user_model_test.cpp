// The declarations, data and results of a user model.
#include "manychain/eigen.hpp"
#include "tests/support/examples.hpp"
#include "tests/support/own_example.hpp"
#include "tests/support/refusal.hpp"

namespace manychain::test {
namespace {

std::string make_modified_data(const std::string& from, const std::string& to) {
  std::string json = valid_json_data;
  return json.replace(json.find(from), from.size(), to);
}

TEST(UserModel, AppliesJacobianOfEveryConstraint) {
  const std::vector<NamedValue> means{{"free", 1000},         {"above", 3},           {"below[1]", -2},
                                      {"below[2]", -1.5},     {"within", 31.0 / 9},   {"rising[1]", 1},
                                      {"rising[2]", 2},       {"rising[3]", 3},       {"shares[1]", 0.5},
                                      {"shares[2]", 1.0 / 6}, {"shares[3]", 1.0 / 3}, {"gap", 1}};
  for (const bool has_hand_gradient : {false, true}) {
    const SampleResult result =
        sample(*make_every_constraint_model(valid_json_data, has_hand_gradient), make_seeded_options());
    ASSERT_TRUE(result.converged);
    EXPECT_EQ(result.run.precision, "double");
    ASSERT_EQ(result.quantities.size(), means.size() + 1);
    for (std::size_t q = 0; q < means.size(); ++q) {
      EXPECT_EQ(result.quantities[q].name, means[q].name);
      EXPECT_NEAR(result.quantities[q].mean, means[q].value, 4.5 * result.quantities[q].mcse)
          << means[q].name;
    }
    EXPECT_NEAR(result.quantities[0].sd, 0.5, 0.0225);
  }
}

TEST(UserModel, RejectsWrongHandGradientByName) {
  EXPECT_THAT(get_input_error([] {
                make_every_constraint_model(make_modified_data(R"("error": 1)", R"("error": 1.001)"), true);
              }),
              HasSubstr("the hand-written gradient is wrong in free"));
}

TEST(UserModel, RejectsInvalidDataByName) {
  for (const auto& [json, cause] : std::vector<std::pair<std::string, std::string>>{
           {make_modified_data("\"far\"", "\"Far\""), "there is no entry 'far'; did you mean 'Far'?"},
           {make_modified_data("\"N\": 3", "\"N\": 4"),
            "'picks' is 3 numbers, but every_constraint.hpp reads it as 4 numbers"},
           {make_modified_data("\"N\": 3", "\"N\": -3"), "reads it as -3 numbers"},
           {make_modified_data("\"N\": 3", "\"N\": 2.5"),
            "'N' has 2.5 as entry 1, which must be a whole number"},
           {make_modified_data("[1, 3, 1]", "[1, 0, 1]"),
            "'picks' has 0 as entry 2, which must be from 1 to 3"},
           {make_modified_data("[1, 3, 1]", "[1, null, 1]"), "'picks' has 'null' as entry 2"},
           {make_modified_data("[0.5, 9, 9]", "[0.5, 9]"), "'scales' has rows of different lengths"},
           {make_modified_data("0.5", "-0.5"), "normal_lpdf: the scale is -0.5, and must be positive"},
           {make_modified_data("1000", "Infinity"), "normal_lpdf: the location is inf, and must be finite"},
           {make_modified_data("1000", "NaN"), "'far' has nan as entry 1"},
           {make_modified_data("\"note\"", "\"N\""), "'N' is given twice"},
           {make_modified_data("\"unused\"", "\n}"), "line 2"},
           {"[1, 2]", "must hold one object"}}) {
    EXPECT_THAT(get_input_error([&json = json] { make_every_constraint_model(json); }), HasSubstr(cause));
  }
  EXPECT_NO_THROW(make_every_constraint_model(make_modified_data("\"N\": 3", "\"N\": [3]")));
}

TEST(Library, InMemoryDataMatchFileData) {
  const RegressionExample example = make_random_regression(Link::logit, 40, 3);
  const ModelPointer model = read_regression(to_frame(example.design.rightCols(2), example.signs),
                                             {.link = Link::logit, .prior_sd = example.prior_sd});
  EXPECT_NEAR(optimize(*model).estimates[2].value, optimize(*example.model()).estimates[2].value, 1e-10);
  EXPECT_EQ(optimize(*read_regression(DataFrame{{"g", {2, 1, 2, no_value}}, {"y", {0, 1, 1, 0}}},
                                      {.categorical = {"g"}, .drop_missing = true}))
                .estimates[1]
                .name,
            "g[2]");
  EXPECT_THAT(get_input_error([] { read_zip(to_frame(Eigen::Matrix2d{{1, 2}, {-1, 0}})); }),
              HasSubstr("-1 is negative"));
  EXPECT_THAT(get_input_error([] { read_regression(DataFrame{{"x", {1, 2}}, {"y", {1}}}, {}); }),
              HasSubstr("'y' has 1 rows"));
  EXPECT_EQ(to_array(Eigen::Matrix2i{{1, 2}, {3, 4}}).values, (std::vector<double>{1, 2, 3, 4}));
}

}  // namespace
}  // namespace manychain::test
