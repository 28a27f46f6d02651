// Output files under closed descriptors, concurrent runs, permissions, symlinks and damage.
#include <fcntl.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <future>

#include "host/core/digest.hpp"
#include "host/core/random_source.hpp"
#include "host/io/output_file.hpp"
#include "host/io/tile_file.hpp"
#include "tests/support/examples.hpp"
#include "tests/support/program.hpp"
#include "tests/support/refusal.hpp"
#include "tests/support/runs.hpp"

namespace manychain::test {
namespace {

class OutputFiles : public Program {
 protected:
  // Both keep enough draws to fill a tile of the spool.
  static constexpr const char* spooling_command =
      "manychain sample gaussian --dimension 2 --kernel gibbs --seed 1 --chains 512 --warmup 20 --steps 450 "
      "--quantities 'x[1]' --device cpu";

  SampleOptions make_spooling_options(const char* checkpoint = "saved", std::uint64_t seed = 1) const {
    SampleOptions options = make_seeded_options(seed);
    options.kernel = "gibbs";
    options.chains = 512;
    options.warmup = 20;
    options.steps = 450;
    options.draws.emplace();
    options.checkpoint = path(checkpoint);
    return options;
  }

  static struct stat get_status(const std::string& file) {
    struct stat status{};
    EXPECT_EQ(stat(file.c_str(), &status), 0) << file;
    return status;
  }

  static mode_t get_mode(const std::string& file) { return get_status(file).st_mode & ACCESSPERMS; }

  const ModelPointer model_ = make_gaussian({2, 0});
};

TEST_F(OutputFiles, ClosedStreamsLeaveFilesIntactAndUnprintedResultFails) {
  const std::string command = std::string(spooling_command) + " --format csv --draws ";
  ASSERT_EQ(shell(command + "expected.npz").status, 0);
  ASSERT_EQ(shell(command + "unused.npz --checkpoint reference; test -s reference.spool").status, 0);
  for (const auto& [redirection, expected_status] : {std::pair{">&-", 1}, {"2>&-", 0}, {"<&- >&- 2>&-", 1}}) {
    EXPECT_EQ(shell("rm -f saved*; " + command + "actual.npz --checkpoint saved " + redirection).status,
              expected_status);
    EXPECT_EQ(shell("cmp expected.npz actual.npz && cmp reference.spool saved.spool").status, 0)
        << redirection;
  }
  EXPECT_EQ(shell("manychain simulate probit >&-").status, 1);
}

TEST_F(OutputFiles, LibraryNeverOpensFileOnClosedStandardDescriptor) {
  const auto run_with_closed_streams = [&] {
    for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) close(descriptor);
    const SampleResult result = sample(*model_, make_spooling_options());
    int writable_count = 0;
    for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
      writable_count += write(descriptor, "text", 4) < 0 ? 0 : 1;
    _exit(writable_count);
  };
  EXPECT_EXIT(run_with_closed_streams(), testing::ExitedWithCode(0), "");
}

TEST_F(OutputFiles, SecondRunOnCheckpointIsRefusedUntilFirstEnds) {
  std::filesystem::create_symlink("saved", path("alias"));
  int attempt_count = 0;
  SampleOptions options = make_spooling_options();
  std::atomic<bool> save_request = false;
  options.save_request = &save_request;
  options.on_progress = [&](const Progress& /*progress*/) {
    if (++attempt_count > 2) return;
    save_request = true;  // a save between the two attempts replaces the checkpoint's inode
    for (const char* name : {"saved", "alias"}) {
      const auto run_second = [&] {
        return get_input_error([&] { sample(*model_, make_spooling_options(name)); });
      };
      EXPECT_THAT(std::async(std::launch::async, run_second).get(), HasSubstr("in use by another run"));
      const Outcome outcome = shell(fmt::format("manychain sample probit absent.csv --checkpoint {}", name));
      EXPECT_EQ(outcome.status, 2);
      EXPECT_THAT(outcome.errors, HasSubstr("in use by another run"));
    }
  };
  const std::vector<double> expected = flatten_draws(*sample(*model_, options).draws);
  EXPECT_GE(attempt_count, 2);
  EXPECT_TRUE(flatten_draws(*sample(*model_, make_spooling_options("alias")).draws) == expected);
  EXPECT_EQ(shell("rm alias; ls").out, "errors\nout\nsaved\nsaved.spool\n");
}

TEST_F(OutputFiles, NewRunLeavesEarlierResultReadable) {
  const SampleResult first = sample(*model_, make_spooling_options());
  const std::vector<double> expected = flatten_draws(*first.draws);
  std::filesystem::remove(path("saved"));
  sample(*model_, make_spooling_options("saved", 2));
  EXPECT_TRUE(flatten_draws(*first.draws) == expected);
}

TEST_F(OutputFiles, RewriteKeepsModeAndOwnerAndTemporaryFileIsPrivate) {
  const std::string target = path("target");
  std::ofstream(target) << "old";
  [[maybe_unused]] const int result = chown(target.c_str(), 12345, 23456);  // only root can
  const struct stat expected = get_status(target);
  for (mode_t mode = 0600; mode <= 0677; mode += 3) {
    chmod(target.c_str(), mode);
    OutputFile(target).write_with([&](File& /*file*/, const std::filesystem::path& temporary) {
      EXPECT_EQ(get_mode(temporary), 0600);
    });
    EXPECT_EQ(get_mode(target), mode);
    EXPECT_EQ(get_status(target).st_uid, expected.st_uid);
    EXPECT_EQ(get_status(target).st_gid, expected.st_gid);
  }
}

TEST_F(OutputFiles, RewriteKeepsAclAndInheritsNone) {
  constexpr const char* acl_name = "system.posix_acl_access";
  constexpr auto no_id = static_cast<std::uint32_t>(ACL_UNDEFINED_ID);
  const struct {
    posix_acl_xattr_header header;
    std::array<posix_acl_xattr_entry, 5> entries;
  } acl{{POSIX_ACL_XATTR_VERSION},
        {{{ACL_USER_OBJ, 6, no_id},
          {ACL_USER, 4, 12345},
          {ACL_GROUP_OBJ, 0, no_id},
          {ACL_MASK, 4, no_id},
          {ACL_OTHER, 0, no_id}}}};
  shell("touch plain shared; chmod 640 plain");
  if (setxattr(path("shared").c_str(), acl_name, &acl, sizeof acl, 0) != 0)
    GTEST_SKIP() << "the file system has no ACLs";
  ASSERT_EQ(setxattr(path("").c_str(), "system.posix_acl_default", &acl, sizeof acl, 0), 0);
  for (const char* name : {"plain", "shared"}) OutputFile(path(name)).write("new");
  std::string actual(sizeof acl, '\0');
  EXPECT_EQ(getxattr(path("plain").c_str(), acl_name, actual.data(), actual.size()), -1);
  getxattr(path("shared").c_str(), acl_name, actual.data(), actual.size());
  EXPECT_EQ(actual, view_bytes(std::span(&acl, 1)));
}

TEST_F(OutputFiles, EveryOutputIsWrittenThroughDanglingSymlinkAndKeepsItsMode) {
  const std::string names = "d.npz r.html saved truth.csv seen.csv";
  const std::string commands = fmt::format(
      "{} --draws d.npz --report r.html --checkpoint saved >/dev/null && manychain simulate network "
      "--truth truth.csv --inspections seen.csv >/dev/null",
      spooling_command);
  const Outcome outcome = shell(fmt::format(
      "umask 022; mkdir real; for name in {0}; do ln -s $name.2 real/$name.1; ln -s real/$name.1 $name; "
      "done; "
      "{1} && chmod 640 {0} && {1} && find . -type f -path './real/*' -printf '%f %m\\n' | LC_ALL=C sort",
      names, commands));
  EXPECT_EQ(outcome.out,
            "d.npz.2 640\nr.html.2 640\nsaved.2 640\nsaved.2.spool 640\nseen.csv.2 640\ntruth.csv.2 640\n")
      << outcome.errors;
}

TEST_F(OutputFiles, NewSpoolHasCheckpointModeBeforeNextSave) {
  shell("touch saved saved.spool; chmod 600 saved; chmod 666 saved.spool");
  TileFile(path("saved"), {}).append("tile");
  EXPECT_EQ(get_mode(path("saved.spool")), 0600);
}

TEST_F(OutputFiles, CollidingPathsAreRefused) {
  shell(
      "manychain simulate probit >in.spool; cp in.spool copy; ln -s b.html a.csv; ln -s c.spool c.csv; ln -s "
      "loop.csv loop.csv");
  for (const char* words : {"--checkpoint in --draws d.csv", "--checkpoint c --report c.spool --draws d.csv",
                            "--checkpoint c --draws c.csv", "--checkpoint c --report c.manychain-lock",
                            "--draws a.csv --report b.html", "--draws d.csv >d.csv", "--draws loop.csv"}) {
    const Outcome outcome = shell(std::string("manychain sample probit in.spool ") + words);
    EXPECT_EQ(outcome.status, 2) << words;
    EXPECT_THAT(outcome.errors, testing::ContainsRegex("another output|cannot write loop.csv")) << words;
  }
  EXPECT_EQ(contents("in.spool"), contents("copy"));
}

TEST_F(OutputFiles, EveryReadOfChangedSpoolByteFails) {
  constexpr std::size_t tile_bytes = 10'001;
  RandomSource random(1, 0);
  std::string expected(3 * tile_bytes, '\0');
  for (char& byte : expected) byte = static_cast<char>(random.word());
  TileFile tiles(path("saved"), {});
  for (std::size_t tile = 0; tile < 3; ++tile) tiles.append(expected.substr(tile * tile_bytes, tile_bytes));
  const File spool(path("saved.spool"), O_RDWR);
  for (int trial = 0; trial < 200; ++trial) {
    const std::size_t tile = random.below(3);
    const std::size_t offset = random.below(tile_bytes);
    std::string actual(1 + random.below(tile_bytes - offset), '\0');
    tiles.read(tile, offset, std::as_writable_bytes(std::span(actual)));
    ASSERT_TRUE(actual == expected.substr(tile * tile_bytes + offset, actual.size()));
    const std::size_t damaged = tile * tile_bytes + offset + random.below(actual.size());
    spool.write_at(damaged, std::string(1, static_cast<char>(expected[damaged] ^ 1)));
    EXPECT_THROW(tiles.read(tile, offset, std::as_writable_bytes(std::span(actual))), std::runtime_error);
    spool.write_at(damaged, expected.substr(damaged, 1));
  }
}

TEST_F(OutputFiles, SpoolDamagedAfterResumingWritesNoDraws) {
  sample(*model_, make_spooling_options());
  const SampleResult resumed = sample(*model_, make_spooling_options());
  File(path("saved.spool"), O_RDWR).write_at(5'000'000, "text");
  EXPECT_THAT([&] { write_draws(*resumed.draws, path("d.csv")); },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr("saved.spool have changed")));
  EXPECT_FALSE(std::filesystem::exists(path("d.csv")));
}

}  // namespace
}  // namespace manychain::test
