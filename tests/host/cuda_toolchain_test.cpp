// An nvcc that rejects the default host compiler, at run time and in the build's configuration.
#include "host/compiler/compiler.hpp"
#include "manychain/errors.hpp"
#include "tests/support/program.hpp"

namespace manychain::test {
namespace {

using testing::HasSubstr;

class StubNvcc : public Program {
 protected:
  // The stub accepts only g++-14 as its host compiler, and rejects a header with the word "invalid".
  void SetUp() override {
    Program::SetUp();
    std::ofstream(path("nvcc")) << R"(#!/bin/sh
case "$*" in *-ccbin=g++-14*) ;; *) echo 'host_config.h:137:2: error: unsupported GNU version!'; exit 1;; esac
if [ -s main.cu ] && read -r word <kernel/rule.hpp && [ "$word" = invalid ]; then echo 'error: invalid'; exit 1; fi
echo built >module.so; echo 'module.so: main.cu' >headers.d
)";
    shell("chmod +x nvcc");
    for (const auto& [name, value] : {std::pair{"CUDACXX", path("nvcc")}, {"PATH", path("")}}) {
      const char* const previous = std::getenv(name);
      saved_environment_.emplace_back(name, previous == nullptr ? "" : previous);
      setenv(name, value.c_str(), 1);
    }
  }

  void TearDown() override {
    for (const auto& [name, value] : saved_environment_) setenv(name, value.c_str(), 1);
    Program::TearDown();
  }

  std::string build_module(const char* header_text) const {
    std::ofstream(path("rule.hpp")) << header_text << '\n';
    const ModuleRecipe recipe{"Potts", "kernels/models/potts.hpp", {}, UserSource::read(path("rule.hpp"))};
    return ModuleBuild(recipe, {.is_gpu = true, .backend = "cuda"}).run().module;
  }

 private:
  std::vector<std::pair<const char*, std::string>> saved_environment_;
};

TEST_F(StubNvcc, ReportsToolchainErrorWithoutSupportedHostCompiler) {
  EXPECT_THAT([&] { build_module("valid"); },
              testing::ThrowsMessage<std::runtime_error>(
                  testing::AllOf(HasSubstr("the CUDA toolchain does not work"),
                                 HasSubstr("unsupported GNU version"), testing::Not(HasSubstr("rule.hpp")))));
}

TEST_F(StubNvcc, FindsSupportedHostCompilerAndReportsHeaderError) {
  std::filesystem::create_symlink(path("nvcc"), path("g++-14"));
  EXPECT_EQ(build_module("valid"), "built\n");
  EXPECT_THAT([&] { build_module("invalid"); },
              testing::ThrowsMessage<CompileError>(HasSubstr("rule.hpp does not compile:\nerror: invalid")));
}

TEST_F(Program, ConfigureWarnsOfBrokenNvccAndDoesNotCacheIt) {
  if (std::string(MANYCHAIN_NVCC).empty()) GTEST_SKIP() << "this build has no nvcc";
  std::ofstream(path("CMakeLists.txt")) << R"(cmake_minimum_required(VERSION 4.4)
project(probe LANGUAGES CXX)
set(MANYCHAIN_CUDA AUTO)
include(")" MANYCHAIN_EXAMPLES R"(/../cmake/cuda.cmake")
message(WARNING "has CUDA: ${MANYCHAIN_HAS_CUDA}")
)";
  const auto configure = [&](const char* nvcc) {
    return shell(fmt::format("unset CUDAHOSTCXX; CUDACXX='{}' '{}' -S . -B build --log-level=WARNING "
                             "-DCMAKE_CUDA_ARCHITECTURES=90-real "
                             "-DCUDAToolkit_ROOT=\"$(dirname '{}')/..\"",
                             nvcc, MANYCHAIN_CMAKE, MANYCHAIN_NVCC))
        .errors;
  };
  EXPECT_THAT(configure("/bin/false"),
              testing::AllOf(HasSubstr("The GPU modules cannot be built"), HasSubstr("has CUDA: OFF")));
  EXPECT_THAT(configure(MANYCHAIN_NVCC), HasSubstr("has CUDA: ON"));
}

}  // namespace
}  // namespace manychain::test
