// Memory that outlasts a call. Freed buffers are kept for reuse, because getting one from CUDA or
// touching fresh pages takes longer than most operations do.
#pragma once

#include <functional>
#include <map>

#include "device/queue.h"

namespace gpubayes {

// Runs R's garbage collector, which does not see this memory and so would seldom run by itself.
using Collect = std::function<void(bool full)>;

class Pool {
 public:
  // Returns the pool of the settings' device, which is not Device::kAuto. It lasts as long as the
  // process.
  static Pool& of(const Settings& settings);
  // Frees the idle buffers of each pool on that kind of device.
  static void trim_all(Device device);

  Device device() const { return settings_.device; }
  double capacity() const { return capacity_; }
  // Returns the settings with this pool's device in place of theirs.
  Settings on_device(Settings settings) const;
  // Returns a queue on this device. All of them share one stream, which is slow to create.
  Queue queue(const Settings& settings) const { return {on_device(settings), stream_}; }

  // Kernels write small results to this pinned memory, which saves a copy after each.
  static constexpr std::size_t kResultBytes = 1 << 17;
  void* results() const { return results_.get(); }

  // The buffer comes back when its last owner goes. This throws NoRoom if there is no room for it.
  Buffer take(std::size_t bytes, double limit, const Collect& collect);
  // Frees idle buffers until no more than `max_bytes` are held.
  void trim(double max_bytes = 0);
  void reset_peak() { usage_.peak = usage_.used + usage_.idle; }

  struct Usage {
    double used = 0, idle = 0, buffers = 0, peak = 0;
  };
  const Usage& usage() const { return usage_; }

 private:
  explicit Pool(const Settings& settings);

  Buffer find(std::size_t size, double max_bytes, double limit);
  Buffer allocate(std::size_t size, double limit);
  [[noreturn]] void refuse(double size, double limit) const;

  Settings settings_;
  std::shared_ptr<GpuStream> stream_;
  Buffer results_;
  double capacity_;
  double max_garbage_;  // This much memory may wait for R's collector.
  double trigger_;      // Using more than this starts a collection.
  std::multimap<std::size_t, Buffer> idle_;
  std::weak_ptr<char> slab_;
  std::size_t slab_used_ = 0;
  Usage usage_;
};

}  // namespace gpubayes
