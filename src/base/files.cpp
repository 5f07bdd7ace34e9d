#include "base/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>
#include <vector>

#if defined(_WIN32)
#define NOMINMAX 1
#include <io.h>
#include <windows.h>
#elif defined(__linux__)
#include <sys/xattr.h>
#endif

namespace gpubayes {
namespace {

[[noreturn]] void throw_system_error(int code) {
  throw std::system_error(code, std::generic_category());
}

#if defined(_WIN32)

bool flush_to_disk(int descriptor) { return _commit(descriptor) == 0; }

void rename_durably(const std::string& from, const std::string& to) {
  if (!MoveFileExA(from.c_str(), to.c_str(), MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH)) {
    throw std::system_error(static_cast<int>(GetLastError()), std::system_category());
  }
}

#else

// EINVAL is from a file system that has nothing to flush.
bool flush_to_disk(int descriptor) {
#if defined(F_FULLFSYNC)
  // On macOS, fsync() leaves the data in the drive's cache.
  if (fcntl(descriptor, F_FULLFSYNC) == 0) return true;
#endif
  return fsync(descriptor) == 0 || errno == EINVAL;
}

// The new file is in place even if its folder cannot be flushed, so that is no failure.
void rename_durably(const std::string& from, const std::string& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) throw_system_error(errno);
  const int folder = open(to.substr(0, to.rfind('/') + 1).c_str(), O_RDONLY | O_CLOEXEC);
  if (folder < 0) return;
  flush_to_disk(folder);
  close(folder);
}

// With an access control list, the mode's group bits are the most that anyone on the list may do.
// So the list goes with the mode, and replaces any that the folder gave the new file.
bool copy_access_list([[maybe_unused]] const std::string& from, [[maybe_unused]] int to) {
#if defined(__linux__)
  const char* name = "system.posix_acl_access";
  std::vector<char> list(65536);  // Linux allows no longer attribute.
  const ssize_t size = getxattr(from.c_str(), name, list.data(), list.size());
  if (size > 0) return fsetxattr(to, name, list.data(), size, 0) == 0;
  fremovexattr(to, name);
#endif
  return true;
}

#endif

}  // namespace

int create_like(const std::string& path, [[maybe_unused]] const std::string& like) {
  constexpr int kNew = O_WRONLY | O_CREAT | O_EXCL;
#if defined(_WIN32)
  // A file on Windows takes its folder's permissions.
  return _open(path.c_str(), kNew | O_BINARY | O_NOINHERIT, S_IREAD | S_IWRITE);
#else
  struct stat model {};
  if (stat(like.c_str(), &model) != 0) return open(path.c_str(), kNew | O_CLOEXEC, 0666);
  const int descriptor = open(path.c_str(), kNew | O_CLOEXEC, 0600);
  if (descriptor < 0) return descriptor;
  // Only root can keep another's ownership. A group that cannot be kept loses its rights.
  const bool same_group = fchown(descriptor, model.st_uid, model.st_gid) == 0 ||
                          fchown(descriptor, static_cast<uid_t>(-1), model.st_gid) == 0;
  const bool same_access = same_group && copy_access_list(like, descriptor);
  fchmod(descriptor, model.st_mode & (same_access ? 0777 : 0707));
  return descriptor;
#endif
}

Draft::Draft(std::string path, const std::string& like) : path_(std::move(path)) {
  const int descriptor = create_like(path_, like);
  if (descriptor < 0) throw_system_error(errno);
  file_ = fdopen(descriptor, "wb");
  note(file_ != nullptr);
  if (file_ == nullptr) close(descriptor);
}

Draft::~Draft() {
  if (file_ != nullptr) std::fclose(file_);
  if (!committed_) std::remove(path_.c_str());
}

void Draft::note(bool succeeded) noexcept {
  if (!succeeded && error_ == 0) error_ = errno != 0 ? errno : EIO;
}

void Draft::write(const void* data, std::size_t size) noexcept {
  if (error_ != 0) return;
  checksum_.add(data, size);
  note(std::fwrite(data, 1, size, file_) == size);
  unsent_ += size;
#if defined(SYNC_FILE_RANGE_WRITE)
  // The disk then works while the rest is serialised, and the flush has little left to wait for.
  if (unsent_ >= std::size_t{1} << 23) {
    sync_file_range(fileno(file_), 0, 0, SYNC_FILE_RANGE_WRITE);
    unsent_ = 0;
  }
#endif
}

void Draft::commit(const std::string& target) {
  const auto checksum = checksum_.bytes();
  write(checksum.data(), checksum.size());
  if (error_ == 0) {
    note(std::fflush(file_) == 0 && flush_to_disk(fileno(file_)));
    note(std::fclose(std::exchange(file_, nullptr)) == 0);
  }
  if (error_ != 0) throw_system_error(error_);
  rename_durably(path_, target);
  committed_ = true;
}

bool has_valid_checksum(const std::string& path) {
  constexpr std::streamoff kBlock = 1 << 18;
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  std::array<unsigned char, 8> stored{};
  const auto stored_size = static_cast<std::streamoff>(stored.size());
  std::streamoff left = static_cast<std::streamoff>(file.tellg()) - stored_size;
  file.seekg(0);
  Crc64 checksum;
  std::vector<char> block(kBlock);
  while (left > 0 && file.read(block.data(), std::min(left, kBlock))) {
    checksum.add(block.data(), file.gcount());
    left -= file.gcount();
  }
  return file.read(reinterpret_cast<char*>(stored.data()), stored_size) &&
         stored == checksum.bytes();
}

}  // namespace gpubayes
