// Files that end in a checksum, and are replaced whole or not at all.
#pragma once

#include <cstdio>
#include <string>

#include "base/crc64.h"

namespace gpubayes {

// Creates a file that must not exist yet, with the permissions of the file `like` if there is one.
// It is never more open than that. Returns a descriptor, or -1 and errno.
int create_like(const std::string& path, const std::string& like);

// A new file, which is removed unless it is committed. Failures throw std::system_error.
class Draft {
 public:
  Draft(std::string path, const std::string& like);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  // R's serialiser calls this, so a failure waits for commit().
  void write(const void* data, std::size_t size) noexcept;

  // Appends the checksum, flushes the file to the disk, renames it, and flushes its folder.
  void commit(const std::string& target);

 private:
  void note(bool succeeded) noexcept;

  std::string path_;
  std::FILE* file_ = nullptr;
  Crc64 checksum_;
  std::size_t unsent_ = 0;  // The disk has not yet been asked to take this many bytes.
  int error_ = 0;
  bool committed_ = false;
};

// Tells whether the file ends in the checksum of all its other bytes.
bool has_valid_checksum(const std::string& path);

}  // namespace gpubayes
