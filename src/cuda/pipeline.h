// Streams an elementwise job through the GPU in chunks, or a resident vector to or from it.
#pragma once

#include <functional>
#include <vector>

#include "cuda/resources.h"
#include "kernels/vector/values.h"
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
  // These convert on the host, and need no device buffers.
  void upload(vec::Span from, vec::Span to);
  void download(vec::Span from, vec::Span to);

 private:
  struct Slot {
    Queue queue;
    char* host;
    char* device;
    int* flagged;
  };

  void allocate_buffers();
  // Calls start(chunk, slot), and finish(chunk, slot) once the slot's stream is idle. A chunk has
  // at most `capacity` elements.
  template <class Start, class Finish>
  void each_chunk(Range range, Index capacity, Start start, Finish finish);
  template <class Scalar>
  Outcome map_as(const MapJob& job, Range range);
  template <class Scalar>
  static void submit(const MapJob& job, Range range, const Slot& slot);

  Settings settings_;
  int workers_;
  std::size_t slot_bytes_;
  std::size_t device_slot_bytes_ = 0;
  DeviceMemory device_;
  PinnedMemory host_;
  std::vector<Slot> slots_;
};

// Lends the one pipeline, which is made anew if the settings have changed or it has failed.
void with_pipeline(const Settings& settings, const std::function<void(Pipeline&)>& use);

}  // namespace gpubayes::cuda
