#include "cuda/pipeline.h"

#include <algorithm>
#include <atomic>

#include "cuda/launches.h"
#include "runtime/parallel.h"
#include "runtime/process.h"

namespace gpubayes::cuda {
namespace {

constexpr int kMostWorkers = 16;  // these saturate the bus
constexpr int kSlotsPerWorker = 2;
constexpr Index kSlotBytes = Index{2} << 20;
constexpr Index kLeastSlotBytes = 4096;        // holds a draw group of every argument
constexpr Index kLeastChunk = Index{1} << 14;  // below this the calls cost more than the copies
constexpr Index kHugePageElements = Index{1} << 18;

int count_workers(const Settings& settings) {
  const double fit = settings.memory_limit / (kSlotsPerWorker * kSlotBytes);
  return static_cast<int>(
      std::clamp<double>(fit, 1, std::min(usable_threads(settings.threads), kMostWorkers)));
}

std::size_t size_slots(const Settings& settings) {
  const auto fit = static_cast<Index>(
      std::clamp<double>(settings.memory_limit / kSlotsPerWorker, kLeastSlotBytes, kSlotBytes));
  return fit / kLeastSlotBytes * kLeastSlotBytes;
}

}  // namespace

Pipeline::Pipeline(const Settings& settings)
    : settings_(settings), workers_(count_workers(settings)), slot_bytes_(size_slots(settings)) {
  const std::size_t slots = static_cast<std::size_t>(workers_) * kSlotsPerWorker;
  device_ = allocate_device(slots * slot_bytes_, settings.memory_limit);
  host_ = allocate_pinned(slots * (slot_bytes_ + sizeof(int)));
  int* flags = reinterpret_cast<int*>(host_.get() + slots * slot_bytes_);
  for (std::size_t s = 0; s < slots; ++s) {
    const std::size_t offset = s * slot_bytes_;
    slots_.push_back({make_queue(), host_.get() + offset, device_.get() + offset, flags + s});
  }
}

bool Pipeline::suits(const Settings& settings) const {
  return settings.gpu == settings_.gpu && settings.threads == settings_.threads &&
         settings.memory_limit == settings_.memory_limit;
}

Outcome Pipeline::map(const MapJob& job, Range range, Precision precision) {
  return precision == Precision::kSingle ? map_as<float>(job, range) : map_as<double>(job, range);
}

// The columns lie end to end in the slot, and the result overwrites the first.
template <class Scalar>
void Pipeline::submit(const MapJob& job, Range range, const Slot& slot) {
  auto* host = reinterpret_cast<Scalar*>(slot.host);
  auto* device = reinterpret_cast<Scalar*>(slot.device);
  MapBlock<Scalar> block = describe_block<Scalar>(job, range);
  block.result = device;
  Index staged = 0;
  for (int a = 0; a < job.arity; ++a) {
    if (job.columns[a].length == 1) continue;
    gather(job.columns[a], range, host + staged);
    block.columns[a] = device + staged;
    staged += range.count;
  }
  *slot.flagged = 0;
  cudaStream_t queue = slot.queue.get();
  if (staged > 0) {
    check(cudaMemcpyAsync(device, host, staged * sizeof(Scalar), cudaMemcpyHostToDevice, queue),
          "receiving data");
  }
  launch_map(job.family, job.operation, block, slot.flagged, queue);
  check(cudaMemcpyAsync(host, device, range.count * sizeof(Scalar), cudaMemcpyDeviceToHost, queue),
        "returning results");
}

template <class Scalar>
Outcome Pipeline::collect(const MapJob& job, Range range, const Slot& slot) {
  if (range.count == 0) return 0;
  check(cudaStreamSynchronize(slot.queue.get()), "computing");
  return deliver(job, range, reinterpret_cast<const Scalar*>(slot.host), *slot.flagged != 0);
}

template <class Scalar>
Outcome Pipeline::map_as(const MapJob& job, Range range) {
  const Index capacity = slot_bytes_ / sizeof(Scalar) / std::max(job.varying_columns(), 1);
  const Index share = std::max(kLeastChunk, divide_up(range.count, slots_.size()));
  const Index chunk = std::min(capacity / kDrawGroup * kDrawGroup, round_up(share, kDrawGroup));
  // A worker takes a run of chunks at a time, so that two seldom wait on the same fresh huge page.
  const Index run = chunk * std::clamp<Index>(share / chunk / 2, 1, 4 * kHugePageElements / chunk);
  const Index end = range.begin + range.count;

  std::atomic<Index> next{range.begin};
  std::atomic<Outcome> outcome{0};
  const Index workers = std::min<Index>(workers_, divide_up(range.count, run));
  parallel_for(workers, settings_.threads, [&](Index worker) {
    use_gpu(settings_.gpu);
    const Slot* idle = &slots_[worker * kSlotsPerWorker];
    const Slot* busy = idle + 1;
    Range pending{0, 0};
    for (Index first = next.fetch_add(run); first < end; first = next.fetch_add(run)) {
      for (Index begin = first; begin < std::min(first + run, end); begin += chunk) {
        const Range part{begin, std::min(chunk, end - begin)};
        submit<Scalar>(job, part, *idle);
        outcome |= collect<Scalar>(job, pending, *busy);
        std::swap(idle, busy);
        pending = part;
      }
    }
    outcome |= collect<Scalar>(job, pending, *busy);
  });
  return outcome;
}

}  // namespace gpubayes::cuda
