// Schema changes in checkpoints, the migration of format 1, and the digest of users' headers.
#include <cstring>
#include <nlohmann/json.hpp>

#include "host/core/digest.hpp"
#include "host/io/archive.hpp"
#include "host/runtime/discovery.hpp"
#include "host/samplers/registry.hpp"
#include "manychain/models.hpp"
#include "tests/support/program.hpp"

namespace manychain::test {
namespace {

using testing::HasSubstr;

// Edits the file `saved` by the description in docs/long-runs.md, without the library's reader.
class CheckpointFormat : public Program {
 protected:
  static constexpr std::size_t header_bytes = 40;

  static std::string encode_integer(std::uint64_t value) {
    return std::string(view_bytes(std::span(&value, 1)));
  }

  static std::uint64_t decode_integer(const std::string& bytes, std::size_t offset) {
    std::uint64_t value = 0;
    std::memcpy(&value, &bytes[offset], sizeof value);
    return value;
  }

  void edit_bytes(const std::function<void(std::string&)>& edit) const {
    std::string bytes = contents("saved");
    bytes.resize(bytes.size() - Digest::digits);
    edit(bytes);
    std::ofstream(path("saved")) << bytes << digest(bytes);
  }

  void edit_document(const std::function<void(nlohmann::json&)>& edit) const {
    edit_bytes([&](std::string& bytes) {
      const std::uint64_t offset = decode_integer(bytes, bytes.size() - 8);
      const std::size_t start = header_bytes + offset;
      nlohmann::json document =
          nlohmann::json::from_cbor(bytes.substr(start + 8, decode_integer(bytes, start)));
      edit(document);
      std::string cbor;
      nlohmann::json::to_cbor(document, cbor);
      bytes = bytes.substr(0, start) + encode_integer(cbor.size()) + cbor + encode_integer(offset);
    });
  }

  void set_format_1_field(const std::string& name, const std::string& value) const {
    edit_bytes([&](std::string& bytes) {
      const std::size_t start = bytes.find(name + '\0') + name.size() + 1;
      bytes.replace(start, 8 + decode_integer(bytes, start), encode_integer(value.size()) + value);
    });
  }

  void copy_format_1_fixture() const {
    shell("cat " MANYCHAIN_EXAMPLES "/../tests/fixtures/checkpoints-1/gaussian.checkpoint >saved");
  }

  // With the settings of that fixture.
  Outcome run_sample(std::uint32_t step_count) const {
    return shell(fmt::format(
        "manychain sample gaussian --correlation 0.5 --kernel metropolis-within-gibbs --chains 64 --seed 1 "
        "--device cpu --steps {} --format csv --checkpoint saved",
        step_count));
  }
};

void add_unknown_keys(nlohmann::json& node) {
  if (!node.is_structured()) return;
  for (nlohmann::json& child : node) add_unknown_keys(child);
  if (node.is_object()) node["added_later"] = 0.5;
}

TEST_F(CheckpointFormat, IgnoresUnknownKeysAndDefaultsOptionalKeys) {
  const Outcome expected = run_sample(40);
  ASSERT_EQ(expected.status, 0);
  shell("rm saved");
  run_sample(20);
  edit_document([](nlohmann::json& document) {
    const nlohmann::json model_settings = document["settings"]["model_settings"];
    add_unknown_keys(document);
    document["settings"]["model_settings"] = model_settings;  // an unknown one would be another model
    EXPECT_EQ(document["settings"].erase("code_digest"), 1);
  });
  EXPECT_EQ(run_sample(40).out, expected.out);
}

TEST_F(CheckpointFormat, ErrorNamesMissingKey) {
  run_sample(20);
  edit_document([](nlohmann::json& document) { document["sampler_runs"][0]["window"].erase("moments"); });
  EXPECT_THAT(run_sample(20).errors, HasSubstr("is damaged: its field 'sampler_runs.0.window.moments'"));
}

TEST_F(CheckpointFormat, RejectsLaterFormat) {
  run_sample(20);
  edit_bytes([](std::string& bytes) { bytes[header_bytes - 4] = 3; });
  EXPECT_THAT(run_sample(20).errors, HasSubstr("has format 3"));
}

TEST_F(CheckpointFormat, SkipsCodeDigestOnlyForFormat1FromCuda) {
  copy_format_1_fixture();
  set_format_1_field("code in its headers", "another digest");
  EXPECT_THAT(run_sample(20).errors, HasSubstr("different code in its headers"));
  set_format_1_field("backend", "cuda");
  EXPECT_EQ(run_sample(20).status, 0);
  edit_document([](nlohmann::json& document) {
    document["settings"].update({{"backend", "cuda"}, {"code_digest", "another digest"}});
  });
  EXPECT_THAT(run_sample(20).errors, HasSubstr("different code in its headers"));
}

TEST_F(CheckpointFormat, RejectsTruncatedFormat1WithValidChecksum) {
  for (std::size_t removed_bytes = 1; removed_bytes < 32'000; removed_bytes = 2 * removed_bytes + 1) {
    copy_format_1_fixture();
    edit_bytes([&](std::string& bytes) { bytes.resize(bytes.size() - removed_bytes); });
    EXPECT_THAT(run_sample(20).errors, HasSubstr("is damaged: its format 1 field")) << removed_bytes;
  }
}

TEST(CheckpointMetric, RoundTripPreservesLowRankFactor) {
  Metric expected({Eigen::Vector3d(1, 2, 3), Eigen::Vector3d(0.5, 4, 7)});
  expected.basis = Eigen::Vector3d(0.6, 0, 0.8);
  expected.basis_scales = Eigen::VectorXd::Constant(1, 5);
  Metric actual;
  Archive::read_bytes(Archive::write_bytes([&](Archive& archive) { archive("metric", expected); }),
                      [&](Archive& archive) { archive("metric", actual); });
  const Eigen::MatrixXd points = Eigen::MatrixXd::Identity(4, 3);
  EXPECT_TRUE(actual.apply(points) == expected.apply(points));
}

TEST_F(Program, CodeDigestIsIndependentOfDevice) {
  shell("echo '#include \"rule.hpp\"' >outer.hpp; cp " MANYCHAIN_EXAMPLES "/kernels/halfway.hpp rule.hpp");
  setenv("MANYCHAIN_CACHE", path("cache").c_str(), 1);
  const ModelPointer model = make_potts({2, 2, 2, 0.1});
  const auto compute_digest = [&](const Device& device, Precision precision) {
    return make_sampler(*model, path("outer.hpp"))->compute_code_digest(device, precision);
  };
  const Device gpu{.is_gpu = true, .backend = "cuda"};
  const std::string on_gpu = compute_digest(gpu, Precision::mixed);
  EXPECT_EQ(compute_digest(open_cpu({}, 1), Precision::full_double), on_gpu);
  shell("echo '// edited' >>rule.hpp");
  EXPECT_NE(compute_digest(gpu, Precision::mixed), on_gpu);
}

}  // namespace
}  // namespace manychain::test
