// A lock on a file, which ends with its process and does not pass to that process's children.
#pragma once

#include <cstdint>
#include <string>
#include <tuple>

namespace gpubayes {

class FileLock {
 public:
  FileLock() = default;
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock() { release(); }

  // Locks an empty file that is there only to be locked. It is made with the permissions of `like`
  // and removed on release. Returns false if it is held, and throws std::system_error if the system
  // cannot lock it.
  bool acquire(const std::string& path, const std::string& like);

  // Locks a file of data, so that it is also held under its hard links. Returns false only if it is
  // known to be held. POSIX ends the lock as soon as this process reads the file and closes it.
  bool acquire_existing(const std::string& path);

  void release();

 private:
  bool lock_descriptor();

  std::intptr_t handle_ = -1;
  std::string lock_file_;
  std::tuple<long, std::uint64_t, std::uint64_t> key_;  // It has the process, device and inode.
};

}  // namespace gpubayes
