// The files beside a checkpoint. They are named after the target of any symlink, so all its aliases share
// them.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "host/io/file.hpp"

namespace manychain {

std::filesystem::path get_spool_path(const std::string& checkpoint);
std::filesystem::path get_lock_path(const std::string& checkpoint);

// Exclusive use of a checkpoint among processes and threads. The lock is on a separate file, because every
// save replaces the checkpoint's inode, and the kernel releases it when the process dies.
class CheckpointLock {
 public:
  // Throws InputError if the lock is held or the checkpoint cannot be written.
  explicit CheckpointLock(const std::string& checkpoint);
  ~CheckpointLock();
  CheckpointLock(const CheckpointLock&) = delete;
  CheckpointLock& operator=(const CheckpointLock&) = delete;

 private:
  std::filesystem::path path_;
  std::optional<File> file_;
};

}  // namespace manychain
