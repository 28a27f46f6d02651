// Runs the program in a directory of its own.
#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <sstream>

namespace manychain::test {

struct Outcome {
  int status;
  std::string out;
  std::string errors;
};

class Program : public testing::Test {
 protected:
  void SetUp() override { std::filesystem::create_directories(directory_); }
  void TearDown() override { std::filesystem::remove_all(directory_); }

  // In `line`, the shell function `manychain` runs the program.
  Outcome shell(const std::string& line) const {
    const std::string script = fmt::format(
        "cd '{}'; export MANYCHAIN_CACHE=$PWD/cache; program='{}'; manychain() {{ \"$program\" \"$@\"; }}; "
        "({}\n) >out 2>errors",
        directory_.string(), MANYCHAIN_PROGRAM, line);
    const int status = std::system(script.c_str());
    return {WEXITSTATUS(status), contents("out"), contents("errors")};
  }

  std::string path(const char* name) const { return directory_ / name; }

  std::string contents(const char* name) const {
    std::ostringstream text;
    text << std::ifstream(directory_ / name).rdbuf();
    return text.str();
  }

 private:
  std::filesystem::path directory_ =
      std::filesystem::temp_directory_path() / fmt::format("manychain-test-{}", getpid());
};

}  // namespace manychain::test
