#include "host/io/file.hpp"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <system_error>
#include <utility>

namespace manychain {

// open returns the lowest free descriptor, so this is thread-safe.
void reserve_standard_descriptors() {
  int descriptor = 0;
  while (descriptor >= 0 && descriptor <= STDERR_FILENO) descriptor = open("/dev/null", O_PATH | O_CLOEXEC);
  if (descriptor >= 0) close(descriptor);
}

File::File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {
  if (descriptor_ < 0) throw_system_error("open");
}

File::File(const std::filesystem::path& path, int flags, std::string name, mode_t mode)
    : descriptor_(-1), name_(name.empty() ? path.string() : std::move(name)) {
  reserve_standard_descriptors();
  descriptor_ = open(path.c_str(), flags | O_CLOEXEC, mode);
  if (descriptor_ < 0) throw_system_error((flags & O_CREAT) != 0 ? "write" : "open");
}

File File::create_for(const std::filesystem::path& target, const std::filesystem::path& path,
                      std::string name) {
  const mode_t mode = access(target.c_str(), F_OK) == 0 ? 0600 : 0666;
  return {path, O_RDWR | O_CREAT | O_EXCL, std::move(name), mode};
}

File File::create_scratch(const std::filesystem::path& directory) {
  reserve_standard_descriptors();
  std::string path = directory / "manychain-XXXXXX";
  File file(mkostemp(path.data(), O_CLOEXEC), "a scratch file in " + directory.string());
  unlink(path.c_str());
  return file;
}

File File::create_in_memory() {
  reserve_standard_descriptors();
  return {memfd_create("manychain", MFD_CLOEXEC), "a file in memory"};
}

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)),
      name_(std::move(other.name_)),
      appended_(other.appended_) {}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::size_t File::size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) throw_system_error("read");
  return status.st_size;
}

void File::read_at(std::size_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pread(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count == 0) errno = ENODATA;
    if (count <= 0) throw_system_error("read");
    bytes = bytes.subspan(count);
    offset += count;
  }
}

std::string File::read(std::size_t offset, std::size_t count) const {
  std::string bytes(count, '\0');
  read_at(offset, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

void File::write_at(std::size_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0) throw_system_error("write");
    bytes.remove_prefix(count);
    offset += count;
  }
}

void File::append(std::string_view bytes) {
  write_at(appended_, bytes);
  appended_ += bytes.size();
}

// Some file systems cannot sync a directory.
void File::sync() const {
  if (fsync(descriptor_) != 0 && errno != EINVAL) throw_system_error("write");
}

bool File::has_path(const std::filesystem::path& path) const {
  struct stat open_status{};
  struct stat path_status{};
  return fstat(descriptor_, &open_status) == 0 && stat(path.c_str(), &path_status) == 0 &&
         open_status.st_dev == path_status.st_dev && open_status.st_ino == path_status.st_ino;
}

// A call that fails leaves the file with less access, never more, so none of them throws.
void File::copy_permissions(const std::filesystem::path& source) const {
  constexpr const char* acl_name = "system.posix_acl_access";
  constexpr auto unchanged = static_cast<uid_t>(-1);
  struct stat status{};
  if (stat(source.c_str(), &status) != 0) return;
  mode_t mode = status.st_mode & ACCESSPERMS;
  fchmod(descriptor_, mode & S_IRWXU);
  fremovexattr(descriptor_, acl_name);  // it may be inherited from the directory
  const bool has_same_group = fchown(descriptor_, unchanged, status.st_gid) == 0;
  std::string acl(XATTR_SIZE_MAX, '\0');
  const ssize_t acl_size = getxattr(source.c_str(), acl_name, acl.data(), acl.size());
  if (acl_size > 0) {
    // The mode's group bits are the ACL's mask, and would grant too much without it.
    if (has_same_group) fsetxattr(descriptor_, acl_name, acl.data(), acl_size, 0);
  } else {
    // Under another group, a user may move between the classes "group" and "other".
    const mode_t common_bits = mode >> 3 & mode & S_IRWXO;
    if (!has_same_group) mode = (mode & S_IRWXU) | common_bits << 3 | common_bits;
    fchmod(descriptor_, mode);
  }
  [[maybe_unused]] const int result = fchown(descriptor_, status.st_uid, unchanged);  // only root can
}

// A file system without locks, such as Lustre mounted with noflock, returns another error, which counts as
// success.
bool File::try_lock() const { return flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK; }

void File::throw_system_error(const char* action) const {
  const int error = errno;
  throw std::system_error(error, std::generic_category(), std::string("cannot ") + action + ' ' + name_);
}

std::filesystem::path resolve_symlinks(const std::filesystem::path& path) {
  constexpr int max_link_count = 40;  // Linux's limit; a loop is reported when the file is opened
  std::error_code error;
  std::filesystem::path target = absolute(path, error);
  for (int count = 0; count < max_link_count && is_symlink(symlink_status(target, error)); ++count)
    target = target.parent_path() / read_symlink(target, error);
  const std::filesystem::path directory = canonical(target.parent_path(), error);
  return error ? target : directory / target.filename();
}

std::filesystem::path get_parent_directory(const std::filesystem::path& path) {
  return resolve_symlinks(path).parent_path();
}

}  // namespace manychain
