// Keyed serialization: round trips, schema changes and invalid input.
#include "host/io/archive.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <limits>

#include "host/core/random_source.hpp"

namespace manychain::test {
namespace {

struct ArchivedRecord {
  enum class Kind : std::uint8_t { first, second };

  bool flag = false;
  Kind kind = Kind::first;
  std::uint64_t count = 0;
  std::string text;
  std::optional<std::uint32_t> limit;
  std::vector<double> values;
  std::map<std::string, double> parameters;
  std::vector<ArchivedRecord> children;

  bool operator==(const ArchivedRecord&) const = default;

  void serialize(Archive& archive) {
    archive("flag", flag);
    archive("kind", kind);
    archive("count", count);
    archive("text", text);
    archive("limit", limit);
    archive("values", values);
    archive("parameters", parameters);
    archive("children", children);
  }
};

ArchivedRecord make_random_record(RandomSource& random, std::uint32_t depth) {
  ArchivedRecord record{.flag = random.word() % 2 == 0,
                        .kind = static_cast<ArchivedRecord::Kind>(random.word() % 2),
                        .count = std::numeric_limits<std::uint64_t>::max() >> (random.word() % 64),
                        .text = std::string(random.word() % 4, static_cast<char>(random.word()))};
  if (random.word() % 2 == 0) record.limit = random.word() % 3;
  record.values.resize(random.word() % 5);
  for (double& value : record.values) value = random.normal();
  for (std::uint32_t index = random.word() % 3; index > 0; --index)
    record.parameters[std::to_string(index)] = random.normal();
  record.children.resize(depth == 0 ? 0 : random.word() % 3);
  for (ArchivedRecord& child : record.children) child = make_random_record(random, depth - 1);
  return record;
}

TEST(Archive, RoundTripReplacesEveryField) {
  RandomSource random(1, 0);
  for (int trial = 0; trial < 50; ++trial) {
    ArchivedRecord expected = make_random_record(random, 2);
    ArchivedRecord actual = make_random_record(random, 2);
    Archive::read_bytes(Archive::write_bytes([&](Archive& archive) { expected.serialize(archive); }),
                        [&](Archive& archive) { actual.serialize(archive); });
    EXPECT_TRUE(actual == expected) << trial;
  }
}

TEST(Archive, PreservesSpecialDoubles) {
  using Limits = std::numeric_limits<double>;
  for (const double value :
       {-0.0, 1.0, 0.1, Limits::denorm_min(), -Limits::infinity(), Limits::quiet_NaN()}) {
    double actual = 2;
    Archive::read_bytes(Archive::write_bytes([&](Archive& archive) { archive.exchange("x", value); }),
                        [&](Archive& archive) { archive("x", actual); });
    EXPECT_EQ(std::bit_cast<std::uint64_t>(actual), std::bit_cast<std::uint64_t>(value)) << value;
  }
}

TEST(Archive, IgnoresUnknownKeysAndDefaultsOptionalKeys) {
  const std::string bytes = Archive::write_bytes([](Archive& archive) {
    archive.exchange("unknown", std::vector{1.0, 2.0});
    archive.exchange("required", std::vector{3.0});
    archive.exchange("present", 4.0);
  });
  double present = 0;
  double absent = 5;
  std::vector<double> required;
  Archive::read_bytes(bytes, [&](Archive& archive) {
    archive.serialize_optional("present", present);
    archive.serialize_optional("absent", absent);
    archive("required", required);
  });
  EXPECT_EQ(present, 4);
  EXPECT_EQ(absent, 5);
  EXPECT_THAT(required, testing::ElementsAre(3));
}

TEST(Archive, ErrorNamesPathOfMissingOrInvalidField) {
  const std::string bytes = Archive::write_bytes([](Archive& archive) {
    Archive child = archive.get_child("child");
    child.exchange("count", std::uint64_t{1} << 40);
    child.exchange("bytes", std::vector<char>(3));
  });
  const auto expect_error = [&](const std::string& key, auto value) {
    EXPECT_THAT(
        [&] {
          Archive::read_bytes(bytes, [&](Archive& archive) { archive.get_child("child")(key, value); });
        },
        testing::ThrowsMessage<ArchiveError>(testing::HasSubstr("'child." + key + "'")));
  };
  expect_error("absent", 0.0);
  expect_error("count", std::string());
  expect_error("count", std::uint32_t{});
  expect_error("count", std::vector<double>());
  expect_error("bytes", std::vector<double>());
}

TEST(Archive, RejectsEveryTruncation) {
  RandomSource random(2, 0);
  ArchivedRecord record = make_random_record(random, 1);
  const auto serializer = [&](Archive& archive) { record.serialize(archive); };
  const std::string bytes = Archive::write_bytes(serializer);
  for (std::size_t size = 0; size < bytes.size(); ++size)
    EXPECT_THROW(Archive::read_bytes(bytes.substr(0, size), serializer), ArchiveError) << size;
}

TEST(Archive, StreamsArraysWithoutCopying) {
  std::vector<double> values(1000);
  const void* const storage = values.data();
  std::vector<const void*> written;
  Archive::write([&](std::string_view bytes) { written.push_back(bytes.data()); },
                 [&](Archive& archive) { archive("values", values); });
  EXPECT_THAT(written, testing::Contains(storage));
}

}  // namespace
}  // namespace manychain::test
