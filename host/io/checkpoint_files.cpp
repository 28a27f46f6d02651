#include "host/io/checkpoint_files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <system_error>

#include "host/io/output_file.hpp"
#include "manychain/errors.hpp"

namespace manychain {

std::filesystem::path get_spool_path(const std::string& checkpoint) {
  return resolve_symlinks(checkpoint) += ".spool";
}

std::filesystem::path get_lock_path(const std::string& checkpoint) {
  return resolve_symlinks(checkpoint) += ".manychain-lock";
}

CheckpointLock::CheckpointLock(const std::string& checkpoint) try {
  check_output_path(checkpoint);
  path_ = get_lock_path(checkpoint);
  // The previous holder may unlink the file between open and flock, and a lock on that inode excludes nobody.
  do {
    // NFS grants an exclusive lock only on a file that is open for writing.
    file_.emplace(path_, O_RDWR | O_CREAT | O_NOFOLLOW, checkpoint);
    if (!file_->try_lock()) {
      throw InputError(fmt::format(
          "the checkpoint {} is in use by another run; wait for that run to end, or name another file",
          checkpoint));
    }
  } while (!file_->has_path(path_));
  file_->copy_permissions(checkpoint);  // whoever may continue a killed run must be able to open this file
} catch (const std::system_error& error) {
  throw InputError(error.what());
}

CheckpointLock::~CheckpointLock() {
  if (file_->has_path(path_)) unlink(path_.c_str());
}

}  // namespace manychain
