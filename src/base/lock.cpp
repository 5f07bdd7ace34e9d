#include "base/lock.h"

#include <system_error>

#if defined(_WIN32)
#include <windows.h>
#else
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <set>

#include "base/files.h"
#endif

namespace gpubayes {

#if defined(_WIN32)

bool FileLock::acquire(const std::string& path, const std::string&) {
  HANDLE file = CreateFileA(path.c_str(), GENERIC_WRITE, 0, nullptr, OPEN_ALWAYS,
                            FILE_FLAG_DELETE_ON_CLOSE, nullptr);
  if (file == INVALID_HANDLE_VALUE) {
    if (GetLastError() == ERROR_SHARING_VIOLATION) return false;
    throw std::system_error(static_cast<int>(GetLastError()), std::system_category());
  }
  handle_ = reinterpret_cast<std::intptr_t>(file);
  return true;
}

// Windows could not replace a file that was kept open.
bool FileLock::acquire_existing(const std::string&) { return true; }

void FileLock::release() {
  if (handle_ != -1) CloseHandle(reinterpret_cast<HANDLE>(handle_));
  handle_ = -1;
}

#else

namespace {

using Key = std::tuple<long, std::uint64_t, std::uint64_t>;

// These are fcntl()'s locks, since a fork would inherit those of flock(). They never exclude their
// own process, so it keeps a list.
std::set<Key> held;

Key key_of(const struct stat& file) { return {getpid(), file.st_dev, file.st_ino}; }

Key key_of(const std::string& path) {
  struct stat file {};
  return stat(path.c_str(), &file) == 0 ? key_of(file) : Key{};
}

struct flock whole_file() {
  struct flock whole {};
  whole.l_type = F_WRLCK;
  whole.l_whence = SEEK_SET;
  return whole;
}

// This tests a file that the user may not write, such as another's. In doubt it counts as held.
bool is_held_elsewhere(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return errno != ENOENT;
  struct flock whole = whole_file();
  const bool is_free = fcntl(descriptor, F_GETLK, &whole) == 0 && whole.l_type == F_UNLCK;
  close(descriptor);
  return !is_free;
}

// No lock file has any contents.
void remove_if_empty(const std::string& path) {
  struct stat file {};
  if (stat(path.c_str(), &file) == 0 && file.st_size == 0) unlink(path.c_str());
}

}  // namespace

// Closes the file unless it gets the lock.
bool FileLock::lock_descriptor() {
  const auto descriptor = static_cast<int>(handle_);
  struct flock whole = whole_file();
  struct stat file {};
  if (fcntl(descriptor, F_SETLK, &whole) == 0 && fstat(descriptor, &file) == 0) {
    key_ = key_of(file);
    held.insert(key_);
    return true;
  }
  const int error = errno;
  release();
  if (error == EACCES || error == EAGAIN) return false;
  throw std::system_error(error, std::generic_category());
}

bool FileLock::acquire(const std::string& path, const std::string& like) {
  // A holder that is just leaving removes the file, and a lock on a removed file is worthless.
  for (int attempt = 0; attempt < 100; ++attempt) {
    if (held.count(key_of(path)) > 0) return false;
    handle_ = create_like(path, like);
    const bool existed = handle_ < 0 && errno == EEXIST;
    if (existed) handle_ = open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOFOLLOW);
    if (handle_ < 0 && existed && errno == ENOENT) continue;
    if (handle_ < 0 && existed && errno == EACCES) {
      if (is_held_elsewhere(path)) return false;
      remove_if_empty(path);
      if (key_of(path) == Key{}) continue;
      errno = EACCES;
    }
    if (handle_ < 0) throw std::system_error(errno, std::generic_category());
    try {
      if (!lock_descriptor()) return false;
    } catch (const std::system_error&) {
      if (!existed) unlink(path.c_str());
      throw;
    }
    if (key_of(path) == key_) {
      lock_file_ = path;
      return true;
    }
    release();
  }
  return false;
}

bool FileLock::acquire_existing(const std::string& path) {
  if (held.count(key_of(path)) > 0) return false;
  handle_ = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  try {
    return handle_ < 0 || lock_descriptor();
  } catch (const std::system_error&) {
    return true;
  }
}

void FileLock::release() {
  if (handle_ < 0) return;
  // In a fork the keys differ, so the parent's file stays.
  if (key_of(lock_file_) == key_) remove_if_empty(lock_file_);
  close(static_cast<int>(handle_));
  held.erase(key_);
  handle_ = -1;
  key_ = {};
  lock_file_.clear();
}

#endif

}  // namespace gpubayes
