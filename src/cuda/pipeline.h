// Streams an elementwise job through the GPU in chunks.
#pragma once

#include <vector>

#include "cuda/resources.h"
#include "runtime/map_job.h"
#include "runtime/settings.h"

namespace gpubayes::cuda {

// Each host thread owns two slots, a slot being a pinned buffer, a device buffer and a stream. The
// thread fills one slot while the other is copied and computed. Its buffers are all the memory that
// a job of any length needs, and they are kept for the next call because pinning is slow.
class Pipeline {
 public:
  explicit Pipeline(const Settings& settings);

  bool suits(const Settings& settings) const;
  Outcome map(const MapJob& job, Range range, Precision precision);

 private:
  struct Slot {
    Queue queue;
    char* host;
    char* device;
    int* flagged;
  };

  template <class Scalar>
  Outcome map_as(const MapJob& job, Range range);
  template <class Scalar>
  static void submit(const MapJob& job, Range range, const Slot& slot);
  template <class Scalar>
  static Outcome collect(const MapJob& job, Range range, const Slot& slot);

  Settings settings_;
  int workers_;
  std::size_t slot_bytes_;
  DeviceMemory device_;
  PinnedMemory host_;
  std::vector<Slot> slots_;
};

}  // namespace gpubayes::cuda
