#include "cuda/pipeline.h"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "cuda/launches.h"
#include "runtime/executor.h"
#include "runtime/parallel.h"
#include "runtime/pool.h"
#include "runtime/process.h"

namespace gpubayes::cuda {
namespace {

constexpr int kMostWorkers = 16;  // these saturate the bus
constexpr int kSlotsPerWorker = 2;
constexpr Index kSlotBytes = Index{2} << 20;
constexpr Index kLeastSlotBytes = 4096;        // holds a draw group of every argument
constexpr Index kLeastChunk = Index{1} << 14;  // below this the calls cost more than the copies
constexpr Index kHugePageElements = Index{1} << 18;

// Not an owning static: at exit CUDA may be gone first, and a forked child must not touch it.
Pipeline* pipeline = nullptr;

int count_workers(const Settings& settings) {
  const double fit = settings.memory_limit / (kSlotsPerWorker * kSlotBytes);
  return static_cast<int>(
      std::clamp<double>(fit, 1, std::min(usable_threads(settings.threads), kMostWorkers)));
}

std::size_t size_slots(double room, int workers) {
  const auto fit = static_cast<Index>(
      std::clamp<double>(room / workers / kSlotsPerWorker, kLeastSlotBytes, kSlotBytes));
  return fit / kLeastSlotBytes * kLeastSlotBytes;
}

}  // namespace

Pipeline::Pipeline(const Settings& settings)
    : settings_(settings),
      workers_(count_workers(settings)),
      slot_bytes_(size_slots(settings.memory_limit, workers_)) {
  const std::size_t slots = static_cast<std::size_t>(workers_) * kSlotsPerWorker;
  host_ = allocate_pinned(slots * (slot_bytes_ + sizeof(int)));
  int* flags = reinterpret_cast<int*>(host_.get() + slots * slot_bytes_);
  for (std::size_t s = 0; s < slots; ++s) {
    slots_.push_back({make_queue(), host_.get() + s * slot_bytes_, nullptr, flags + s});
  }
}

// They fit in what resident vectors leave of the limit.
void Pipeline::allocate_buffers() {
  if (std::isfinite(settings_.memory_limit)) vec::Pool::trim_all(Device::kGpu);
  device_slot_bytes_ = size_slots(settings_.memory_limit - gpu_bytes_held(), workers_);
  device_ = allocate_device(slots_.size() * device_slot_bytes_, settings_.memory_limit);
  for (std::size_t s = 0; s < slots_.size(); ++s) {
    slots_[s].device = device_.get() + s * device_slot_bytes_;
  }
}

bool Pipeline::suits(const Settings& settings) const {
  return settings.gpu == settings_.gpu && settings.threads == settings_.threads &&
         settings.memory_limit == settings_.memory_limit;
}

Outcome Pipeline::map(const MapJob& job, Range range, Precision precision) {
  if (!device_) allocate_buffers();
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

template <class Start, class Finish>
void Pipeline::each_chunk(Range range, Index capacity, Start start, Finish finish) {
  const Index share = std::max(kLeastChunk, divide_up(range.count, slots_.size()));
  const Index chunk = std::min(capacity / kDrawGroup * kDrawGroup, round_up(share, kDrawGroup));
  // A worker takes a run of chunks at a time, so that two seldom wait on the same fresh huge page.
  const Index longest = std::max<Index>(4 * kHugePageElements / chunk, 1);
  const Index run = chunk * std::clamp<Index>(share / chunk / 2, 1, longest);
  const Index end = range.begin + range.count;
  const auto collect = [&](Range part, const Slot& slot) {
    if (part.count == 0) return;
    check(cudaStreamSynchronize(slot.queue.get()), "computing");
    finish(part, slot);
  };

  std::atomic<Index> next{range.begin};
  const Index workers = std::min<Index>(workers_, divide_up(range.count, run));
  parallel_for(workers, settings_.threads, [&](Index worker) {
    use_gpu(settings_.gpu);
    const Slot* idle = &slots_[worker * kSlotsPerWorker];
    const Slot* busy = idle + 1;
    Range pending{0, 0};
    for (Index first = next.fetch_add(run); first < end; first = next.fetch_add(run)) {
      for (Index begin = first; begin < std::min(first + run, end); begin += chunk) {
        const Range part{begin, std::min(chunk, end - begin)};
        start(part, *idle);
        collect(pending, *busy);
        std::swap(idle, busy);
        pending = part;
      }
    }
    collect(pending, *busy);
  });
}

template <class Scalar>
Outcome Pipeline::map_as(const MapJob& job, Range range) {
  std::atomic<Outcome> outcome{0};
  each_chunk(
      range, device_slot_bytes_ / sizeof(Scalar) / std::max(job.varying_columns(), 1),
      [&](Range part, const Slot& slot) { submit<Scalar>(job, part, slot); },
      [&](Range part, const Slot& slot) {
        const auto* values = reinterpret_cast<const Scalar*>(slot.host);
        outcome |= deliver(job, part, values, *slot.flagged != 0);
      });
  return outcome;
}

void Pipeline::upload(vec::Span from, vec::Span to) {
  each_chunk(
      {0, to.length}, slot_bytes_ / vec::size_of(to.type),
      [&](Range part, const Slot& slot) {
        const vec::Span target = to.part(part.begin, part.count);
        vec::convert(from.part(part.begin, part.count), {slot.host, to.type, part.count});
        check(cudaMemcpyAsync(target.data, slot.host, target.bytes(), cudaMemcpyHostToDevice,
                              slot.queue.get()),
              "receiving data");
      },
      [](Range /*part*/, const Slot& /*slot*/) {});
}

void Pipeline::download(vec::Span from, vec::Span to) {
  each_chunk(
      {0, from.length}, slot_bytes_ / vec::size_of(from.type),
      [&](Range part, const Slot& slot) {
        const vec::Span source = from.part(part.begin, part.count);
        check(cudaMemcpyAsync(slot.host, source.data, source.bytes(), cudaMemcpyDeviceToHost,
                              slot.queue.get()),
              "returning results");
      },
      [&](Range part, const Slot& slot) {
        vec::convert({slot.host, from.type, part.count}, to.part(part.begin, part.count));
      });
}

void with_pipeline(const Settings& settings, const std::function<void(Pipeline&)>& use) {
  if (pipeline != nullptr && !pipeline->suits(settings)) release_gpu_buffers();
  try {
    use_gpu(settings.gpu);
    if (pipeline == nullptr) pipeline = new Pipeline(settings);
    use(*pipeline);
  } catch (...) {
    release_gpu_buffers();
    throw;
  }
}

}  // namespace gpubayes::cuda

void gpubayes::release_gpu_buffers() {
  if (!in_forked_child()) delete cuda::pipeline;
  cuda::pipeline = nullptr;
}
