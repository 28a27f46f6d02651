// JSON data with non-finite numbers, as Stan reads and writes them.
#include "host/io/json_data.hpp"

#include <limits>

#include "tests/support/refusal.hpp"

namespace manychain::test {
namespace {

TEST(JsonData, AcceptsBareAndQuotedNonFiniteNumbers) {
  constexpr double inf = std::numeric_limits<double>::infinity();
  const NamedData data =
      parse_json_data(R"({"note": "a \" NaN \\", "Inf":Inf,)"
                      R"("y":[Infinity,-Infinity, -Inf, "+inf", "-Infinity", 1e3, NaN, "NaN"]})",
                      "data.json");
  EXPECT_THAT(data.arrays.at("Inf").values, testing::ElementsAre(inf));
  EXPECT_THAT(data.arrays.at("y").values,
              testing::ElementsAre(inf, -inf, -inf, inf, -inf, 1000, testing::IsNan(), testing::IsNan()));
  EXPECT_THAT(data.errors.at("note"), HasSubstr(R"(a \" NaN \\)"));
}

TEST(JsonData, RejectsOtherNonNumericTokens) {
  EXPECT_EQ(parse_json_data(R"({"a": "1", "b": "1e999", "c": "NA", "d": null, "e": ""})", "data.json")
                .errors.size(),
            5);
  for (const char* text : {R"({"y": Infinite})", R"({"y": 1NaN})", R"({"y": "NaN\)"})
    EXPECT_THAT(get_input_error([&] { parse_json_data(text, "data.json"); }), HasSubstr("is not JSON"))
        << text;
}

}  // namespace
}  // namespace manychain::test
