#include "base/cgroup.h"

#include <algorithm>
#include <fstream>
#include <iterator>
#include <limits>
#include <sstream>
#include <vector>

namespace gpubayes {
namespace {

constexpr double kUnlimited = std::numeric_limits<double>::infinity();

bool lists(const std::string& list, const std::string& item) {
  return ("," + list + ",").find("," + item + ",") != std::string::npos;
}

// Returns the process's group in the hierarchy of a version 1 controller, or for "" in that of
// version 2. A line is "ID:CONTROLLERS:GROUP".
std::string own_group(const std::string& root, const std::string& controller) {
  std::ifstream file(root + "/proc/self/cgroup");
  std::string id, controllers, group;
  while (std::getline(file, id, ':') && std::getline(file, controllers, ':') &&
         std::getline(file, group)) {
    if (lists(controllers, controller)) return group;
  }
  return "";
}

// The kernel writes a space or a backslash in a mount's path as a backslash and three octal digits.
std::string unescape(std::string path) {
  for (std::size_t i = 0; i + 3 < path.size(); ++i) {
    if (path[i] != '\\') continue;
    const int code = 64 * (path[i + 1] - '0') + 8 * (path[i + 2] - '0') + (path[i + 3] - '0');
    path.replace(i, 4, 1, static_cast<char>(code));
  }
  return path;
}

// Returns the folders of that group and of the visible groups above it. A line of mountinfo is
// "ID PARENT DEVICE TOP MOUNT_POINT ... TYPE SOURCE OPTIONS", where TOP is the group at the mount.
std::vector<std::string> group_folders(const std::string& root, const std::string& controller) {
  const std::string group = own_group(root, controller) + "/";
  std::vector<std::string> folders;
  std::ifstream file(root + "/proc/self/mountinfo");
  for (std::string line; std::getline(file, line);) {
    std::istringstream words(line);
    const std::vector<std::string> fields(std::istream_iterator<std::string>(words), {});
    if (fields.size() < 10) continue;
    const std::string& type = fields[fields.size() - 3];
    const bool matches = controller.empty() ? type == "cgroup2"
                                            : type == "cgroup" && lists(fields.back(), controller);
    const std::string top = fields[3] == "/" ? "/" : unescape(fields[3]) + "/";
    if (!matches || group.compare(0, top.size(), top) != 0) continue;
    const std::string below = group.substr(top.size() - 1);
    for (std::size_t end = 0; end != std::string::npos; end = below.find('/', end + 1)) {
      folders.push_back(root + unescape(fields[4]) + below.substr(0, end + 1));
    }
  }
  return folders;
}

// Returns the number at that place in a file, counting from 0. "max", -1 and no file all mean no
// limit.
double read_limit(const std::string& path, int place = 0) {
  std::ifstream file(path);
  double value = 0;
  for (int i = 0; i <= place; ++i) file >> value;
  return file && value > 0 ? value : kUnlimited;
}

// A group may use `quota` microseconds of CPU time in each `period`.
double cpus_of(double quota, double period) {
  return period < kUnlimited ? quota / period : kUnlimited;
}

}  // namespace

CgroupLimits read_cgroup_limits(const std::string& root) {
  double cpus = kUnlimited, memory = kUnlimited;
  for (const std::string& folder : group_folders(root, "")) {
    const std::string cpu = folder + "cpu.max";
    cpus = std::min(cpus, cpus_of(read_limit(cpu), read_limit(cpu, 1)));
    memory = std::min(memory, read_limit(folder + "memory.max"));
  }
  for (const std::string& folder : group_folders(root, "cpu")) {
    cpus = std::min(cpus, cpus_of(read_limit(folder + "cpu.cfs_quota_us"),
                                  read_limit(folder + "cpu.cfs_period_us")));
  }
  for (const std::string& folder : group_folders(root, "memory")) {
    memory = std::min(memory, read_limit(folder + "memory.limit_in_bytes"));
  }
  return {cpus, memory};
}

}  // namespace gpubayes
