// Passes data from R's memory through a device a chunk at a time, so that a call of any length
// needs little memory there.
#pragma once

#include <memory>

#include "base/parallel.h"
#include "device/cost_model.h"
#include "device/queue.h"

namespace gpubayes {

// Where one chunk is staged. On the CPU `host` and `device` are the same memory.
struct StagingArea {
  Queue& queue;
  char *host, *device;
  int* flag;    // Both the host and kernels can reach this.
  int threads;  // This many threads may fill or empty the area.

  void to_device(std::size_t bytes) const {
    if (host != device && bytes > 0) queue.copy(device, host, bytes);
  }
  void to_host(std::size_t bytes) const {
    if (host != device) queue.copy(host, device, bytes);
  }
};

// On the CPU a staging area has this much room after its items, so that several arrays in it can
// each be padded to whole packs.
constexpr Index kAreaPadding = 8 * pack_bytes(Isa::kAvx512);

// The GPU takes one large batch at a time, for kernels that need many items to fill it.
struct Batching {
  Queue* queue;           // The batches run on this.
  Index max_items;        // A batch has this many items, unless `memory_limit` allows fewer.
  Index host_item_bytes;  // This much of an item is copied each way at most.
};

// Without batching, the GPU has many small chunks under way at once, so that copies overlap with
// kernels. `alignment` items must then fit in kMinAreaBytes.
constexpr Index kMinAreaBytes = 4096;
struct StagingPlan {
  Index items;
  Index item_bytes;     // An item takes this much of a staging area.
  double item_seconds;  // This is one CPU thread's time for an item.
  Index alignment;      // Chunks begin at multiples of this. On the CPU it is whole packs.
  Index cpu_chunk;      // The CPU takes this many items at a time, to keep them in its cache.
  Batching batching{};
  bool uses_device_memory = true;
};

using ChunkStep = std::function<void(Range chunk, const StagingArea& area)>;

// R acts on Ctrl-C in this, on the calling thread. It may throw.
using CheckInterrupt = std::function<void()>;

// Calls body(part) on consecutive parts of at most `size` items, and checks for Ctrl-C between
// them.
template <class Body>
void for_each_part(Index items, Index size, const CheckInterrupt& check_interrupt, Body body) {
  for (Index begin = 0; begin < items; begin += size) {
    if (begin > 0) check_interrupt();
    body(Range{begin, std::min(size, items - begin)});
  }
}

void stage_on_gpu(const StagingPlan& plan, const Settings& settings,
                  const CheckInterrupt& check_interrupt, const ChunkStep& start,
                  const ChunkStep& finish);

// For each chunk, calls start(chunk, area), which fills the area and queues work, and then
// finish(chunk, area) once that work is done. Several threads call them at once.
template <class Start, class Finish>
void stage(const StagingPlan& plan, const Settings& settings, const CheckInterrupt& check_interrupt,
           Start start, Finish finish) {
  if (settings.device == Device::kGpu) {
    return stage_on_gpu(plan, settings, check_interrupt, start, finish);
  }
  Settings one_thread = settings;
  one_thread.threads = 1;
  Queue queue(one_thread);
  const auto run_chunks = [&](Index begin, Index end) {
    constexpr std::size_t kCacheLine = 64;
    const std::size_t bytes =
        std::min(plan.cpu_chunk, end - begin) * plan.item_bytes + kAreaPadding;
    std::size_t space = bytes + kCacheLine;
    const auto memory = std::make_unique<char[]>(space);
    void* aligned = memory.get();
    auto* host = static_cast<char*>(std::align(kCacheLine, bytes, aligned, space));
    int flag = 0;
    const StagingArea area{queue, host, host, &flag, 1};
    for (; begin < end; begin += plan.cpu_chunk) {
      const Range chunk{begin, std::min(plan.cpu_chunk, end - begin)};
      start(chunk, area);
      finish(chunk, area);
    }
  };
  const Index size = items_between_interrupts(plan.item_seconds, plan.alignment, settings);
  for_each_part(plan.items, size, check_interrupt, [&](Range part) {
    const double seconds = static_cast<double>(part.count) * plan.item_seconds;
    if (seconds < cpu::kTeamSeconds) return run_chunks(part.begin, part.end());
    cpu::share_out(divide_up(part.count, plan.alignment), streaming_shape(plan.alignment, true),
                   seconds, settings.threads, [&](Index begin, Index end) {
                     run_chunks(part.begin + begin * plan.alignment,
                                part.begin + std::min(part.count, end * plan.alignment));
                   });
  });
}

// Frees the buffers that stage() keeps between calls because pinning is slow.
void release_staging_buffers();

}  // namespace gpubayes
