// A store's memory. Freed blocks are kept for reuse, because getting one from CUDA or touching
// fresh pages takes longer than most operations do.
#pragma once

#include <functional>
#include <map>

#include "runtime/store.h"

namespace gpubayes::vec {

// Runs R's garbage collector, which does not see this memory and so would seldom run by itself.
using Collect = std::function<void(bool full)>;

class Pool {
 public:
  // That of the settings' device, which is not Device::kAuto. It lasts as long as the process.
  static Pool& of(const Settings& settings);
  // Frees the idle blocks of each pool on that kind of device.
  static void trim_all(Device device);

  Device device() const { return device_; }
  Store& store() const { return *store_; }

  // The block comes back when its last owner goes. Throws if there is no room for it.
  Block take(std::size_t bytes, double limit, const Collect& collect);
  // Frees idle blocks until no more than that is held.
  void trim(double most = 0);
  void reset_peak() { usage_.peak = usage_.used + usage_.idle; }

  struct Usage {
    double used = 0, idle = 0, blocks = 0, peak = 0;
  };
  const Usage& usage() const { return usage_; }

 private:
  Pool(Device device, std::unique_ptr<Store> store);

  Block find(std::size_t size, double most, double limit);
  [[noreturn]] void refuse(double size, double limit) const;

  Device device_;
  std::unique_ptr<Store> store_;
  std::multimap<std::size_t, Block> idle_;
  Usage usage_;
  double trigger_;  // using more than this starts a collection
};

}  // namespace gpubayes::vec
