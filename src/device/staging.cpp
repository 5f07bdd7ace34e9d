#include "device/staging.h"

#include <atomic>
#include <cmath>
#include <deque>

#include "base/process.h"
#include "device/pool.h"

namespace gpubayes {
namespace {

constexpr int kMaxWorkers = 16;  // This many threads saturate the bus.
constexpr int kAreasPerWorker = 2;
constexpr Index kAreaBytes = Index{2} << 20;  // An area stays in its thread's second-level cache.
constexpr Index kMinChunk = Index{1} << 14;   // Below this the calls cost more than the copies.

int count_workers(const Settings& settings) {
  const double fit = settings.memory_limit / (kAreasPerWorker * kAreaBytes);
  return static_cast<int>(
      std::clamp<double>(fit, 1, std::min(usable_threads(settings.threads), kMaxWorkers)));
}

Index size_areas(double room, int workers) {
  const auto fit = static_cast<Index>(
      std::clamp<double>(room / workers / kAreasPerWorker, kMinAreaBytes, kAreaBytes));
  return fit / kMinAreaBytes * kMinAreaBytes;
}

// Each host thread owns two areas, each with a pinned buffer, a device buffer and a stream. The
// thread fills one area while the other is copied and computed.
class Pipeline {
 public:
  explicit Pipeline(const Settings& settings)
      : settings_(settings),
        workers_(count_workers(settings)),
        host_area_bytes_(size_areas(settings.memory_limit, workers_)),
        stream_(make_gpu_stream(settings.gpu)) {
    const Index areas = Index{workers_} * kAreasPerWorker;
    host_ = stream_->allocate_pinned(areas * (host_area_bytes_ + sizeof(int)));
    int* flags = reinterpret_cast<int*>(host_.get() + areas * host_area_bytes_);
    for (Index s = 0; s < areas; ++s) {
      Queue& queue =
          queues_.emplace_back(settings, s == 0 ? stream_ : make_gpu_stream(settings.gpu));
      areas_.push_back({queue, host_.get() + s * host_area_bytes_, nullptr, flags + s, 1});
    }
  }

  bool suits(const Settings& settings) const {
    return settings.gpu == settings_.gpu && settings.threads == settings_.threads &&
           settings.memory_limit == settings_.memory_limit;
  }

  void run(const StagingPlan& plan, Range part, const ChunkStep& start, const ChunkStep& finish) {
    if (plan.uses_device_memory && !device_) allocate_device_buffers();
    const Index capacity =
        (plan.uses_device_memory ? device_area_bytes_ : host_area_bytes_) / plan.item_bytes;
    const Index share = std::max(kMinChunk, divide_up(part.count, areas_.size()));
    const Index chunk =
        std::min(capacity / plan.alignment * plan.alignment, round_up(share, plan.alignment));
    const Index max_chunks = std::max<Index>(kFreshPageItems / chunk, 1);
    const Index run = chunk * std::clamp<Index>(share / chunk / 2, 1, max_chunks);
    const auto collect = [&](Range pending, const StagingArea& area) {
      if (pending.count == 0) return;
      area.queue.wait();
      finish(pending, area);
    };

    std::atomic<Index> next{part.begin};
    const Index workers = std::min<Index>(workers_, divide_up(part.count, run));
    parallel_for(workers, settings_.threads, [&](Index worker) {
      const StagingArea* idle = &areas_[worker * kAreasPerWorker];
      const StagingArea* busy = idle + 1;
      Range pending{0, 0};
      for (Index first = next.fetch_add(run); first < part.end(); first = next.fetch_add(run)) {
        for (Index begin = first; begin < std::min(first + run, part.end()); begin += chunk) {
          const Range current{begin, std::min(chunk, part.end() - begin)};
          start(current, *idle);
          collect(pending, *busy);
          std::swap(idle, busy);
          pending = current;
        }
      }
      collect(pending, *busy);
    });
  }

 private:
  // The buffers fit in what resident vectors leave of the limit.
  void allocate_device_buffers() {
    if (std::isfinite(settings_.memory_limit)) Pool::trim_all(Device::kGpu);
    device_area_bytes_ = size_areas(settings_.memory_limit - gpu_bytes_held(), workers_);
    device_ = stream_->allocate(areas_.size() * device_area_bytes_, settings_.memory_limit);
    for (std::size_t s = 0; s < areas_.size(); ++s) {
      areas_[s].device = device_.get() + s * device_area_bytes_;
    }
  }

  Settings settings_;
  int workers_;
  Index host_area_bytes_, device_area_bytes_ = 0;
  std::shared_ptr<GpuStream> stream_;
  Buffer device_, host_;
  std::deque<Queue> queues_;
  std::vector<StagingArea> areas_;
};

// No static owns this, because at exit CUDA may be gone first, and a forked child must not touch
// it.
Pipeline* pipeline = nullptr;

// The one pipeline is made anew if the settings have changed or it has failed.
void run_pipeline(const StagingPlan& plan, Range part, const Settings& settings,
                  const ChunkStep& start, const ChunkStep& finish) {
  if (pipeline != nullptr && !pipeline->suits(settings)) release_staging_buffers();
  try {
    if (pipeline == nullptr) pipeline = new Pipeline(settings);
    pipeline->run(plan, part, start, finish);
  } catch (...) {
    release_staging_buffers();
    throw;
  }
}

void run_batches(const StagingPlan& plan, const Settings& settings,
                 const CheckInterrupt& check_interrupt, const ChunkStep& start,
                 const ChunkStep& finish) {
  Queue& queue = *plan.batching.queue;
  if (std::isfinite(settings.memory_limit)) Pool::trim_all(Device::kGpu);
  // A batch has at least one item, so that the allocation reports a limit that is too low.
  const double fit =
      (settings.memory_limit - gpu_bytes_held()) / static_cast<double>(plan.item_bytes);
  const auto size =
      static_cast<Index>(std::clamp(fit, 1.0, static_cast<double>(plan.batching.max_items)));
  char* device = queue.allocate<char>(size * plan.item_bytes);
  const Index flag_offset = round_up(size * plan.batching.host_item_bytes, sizeof(int));
  const Buffer host = queue.allocate_pinned(flag_offset + sizeof(int));
  const StagingArea area{queue, host.get(), device,
                         reinterpret_cast<int*>(host.get() + flag_offset), settings.threads};
  for_each_part(plan.items, size, check_interrupt, [&](Range batch) {
    start(batch, area);
    queue.wait();
    finish(batch, area);
  });
}

}  // namespace

void stage_on_gpu(const StagingPlan& plan, const Settings& settings,
                  const CheckInterrupt& check_interrupt, const ChunkStep& start,
                  const ChunkStep& finish) {
  if (plan.batching.queue != nullptr)
    return run_batches(plan, settings, check_interrupt, start, finish);
  if (plan.item_bytes * plan.alignment > kMinAreaBytes) throw Error("These items need batching.");
  const Index size = items_between_interrupts(plan.item_seconds, plan.alignment, settings);
  for_each_part(plan.items, size, check_interrupt,
                [&](Range part) { run_pipeline(plan, part, settings, start, finish); });
}

void release_staging_buffers() {
  if (!in_forked_child()) delete pipeline;
  pipeline = nullptr;
}

}  // namespace gpubayes
