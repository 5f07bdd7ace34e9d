#include "device/pool.h"

#include <algorithm>

#include "base/error.h"
#include "base/process.h"
#include "device/staging.h"

namespace gpubayes {
namespace {

constexpr int kCpuKey = -1;
// Garbage may take this much of the host's memory, which the rest of R needs too, or this share of
// a GPU's. More garbage means fewer collections.
constexpr double kCpuGarbageBytes = 256e6, kGpuGarbageShare = 0.25;
// If a quick collection leaves more than this share of the trigger, another would soon follow.
constexpr double kFullCollectionShare = 0.75;
// Asking CUDA for memory takes longer than an operation on a short vector, so these share slabs.
constexpr std::size_t kSlabBytes = 1 << 18, kMaxSharedBytes = kSlabBytes / 32;

// The pools are never destroyed: at exit CUDA may be gone first, and R may still finalise vectors.
std::map<int, Pool*>& pools() {
  static auto* const all = new std::map<int, Pool*>;
  return *all;
}

// There are sixteen sizes to an octave, so that similar lengths share buffers.
std::size_t size_class(std::size_t bytes) {
  Index step = 512;
  while (static_cast<std::size_t>(step) * 32 <= bytes) step *= 2;
  return round_up(std::max<Index>(static_cast<Index>(bytes), 1), step);
}

}  // namespace

Pool::Pool(const Settings& settings)
    : settings_(settings),
      stream_(device() == Device::kGpu ? make_gpu_stream(settings.gpu) : nullptr),
      results_(queue(settings).allocate_pinned(kResultBytes)),
      capacity_(stream_ ? list_gpus()[settings.gpu].memory : host_memory()),
      max_garbage_(stream_ ? kGpuGarbageShare * capacity_ : kCpuGarbageBytes),
      trigger_(max_garbage_) {}

Settings Pool::on_device(Settings settings) const {
  settings.device = settings_.device;
  settings.gpu = settings_.gpu;
  return settings;
}

Pool& Pool::of(const Settings& settings) {
  const bool on_gpu = settings.device == Device::kGpu;
  Pool*& pool = pools()[on_gpu ? settings.gpu : kCpuKey];
  if (pool == nullptr) pool = new Pool(settings);
  return *pool;
}

void Pool::trim_all(Device device) {
  for (const auto& [key, pool] : pools()) {
    if (pool != nullptr && pool->device() == device) pool->trim();
  }
}

Buffer Pool::take(std::size_t bytes, double limit, const Collect& collect) {
  const std::size_t size = size_class(bytes);
  const double room = std::min(limit, capacity_);
  const auto needed = [&] { return usage_.used + static_cast<double>(size); };
  if (static_cast<double>(size) > room) refuse(static_cast<double>(size), limit);
  const auto next_trigger = [&] {
    const double headroom = std::min(needed() + max_garbage_, (room - needed()) / 2);
    return std::max(max_garbage_, needed() + headroom);
  };
  if (needed() > std::min(trigger_, room)) {
    // Temporaries die young, so a quick collection is usually enough. It leaves older garbage, so
    // only a full one tells what is live and may raise the trigger.
    collect(false);
    if (needed() > kFullCollectionShare * std::min(trigger_, room)) {
      collect(true);
      if (needed() > room) refuse(static_cast<double>(size), limit);
      trigger_ = next_trigger();
    }
  }
  trigger_ = std::min(trigger_, next_trigger());
  Buffer buffer = find(size, std::min(trigger_, room), limit);
  if (!buffer) {
    collect(true);
    buffer = find(size, 0, limit);
  }
  if (!buffer) refuse(static_cast<double>(size), limit);
  usage_.used += static_cast<double>(size);
  usage_.buffers += 1;
  usage_.peak = std::max(usage_.peak, usage_.used + usage_.idle);
  return {buffer.get(), [this, size, buffer](char* /*memory*/) {
            usage_.used -= static_cast<double>(size);
            usage_.buffers -= 1;
            usage_.idle += static_cast<double>(size);
            idle_.emplace(size, buffer);
          }};
}

// Returns an idle buffer or a new one, and leaves no more than `max_bytes` held with it.
Buffer Pool::find(std::size_t size, double max_bytes, double limit) {
  Buffer buffer;
  // The last to come back is the likeliest to be in a cache.
  const auto [first, end] = idle_.equal_range(size);
  if (first != end) {
    buffer = std::move(idle_.extract(std::prev(end)).mapped());
    usage_.idle -= static_cast<double>(size);
  }
  trim(max_bytes - static_cast<double>(size));
  return buffer ? buffer : allocate(size, limit);
}

Buffer Pool::allocate(std::size_t size, double limit) {
  if (!stream_) return queue(settings_).try_allocate(size);
  if (gpu_bytes_held() + static_cast<double>(size) > limit) release_staging_buffers();
  if (size > kMaxSharedBytes) return stream_->try_allocate(size);
  Buffer slab = slab_.lock();
  if (!slab || slab_used_ + size > kSlabBytes) {
    slab_ = slab = stream_->try_allocate(kSlabBytes);
    slab_used_ = 0;
    if (!slab) return {};
  }
  slab_used_ += size;
  return {slab, slab.get() + (slab_used_ - size)};
}

void Pool::trim(double max_bytes) {
  while (!idle_.empty() && usage_.used + usage_.idle > max_bytes) {
    usage_.idle -= static_cast<double>(idle_.extract(std::prev(idle_.end())).key());
  }
}

void Pool::refuse(double size, double limit) const {
  const std::string start = "This call needs " + describe_bytes(size) +
                            " for a resident vector, and " + describe_bytes(usage_.used) +
                            " are in use by others, but ";
  if (limit < capacity_ && usage_.used + size > limit) {
    throw NoRoom(start + "`memory_limit` is " + describe_bytes(limit) +
                 ".\nRaise it with gpu_options(), work in parts, or remove vectors with rm().");
  }
  throw NoRoom(start + (device() == Device::kGpu ? "the GPU" : "this machine") + " has " +
               describe_bytes(capacity_) + " of memory" +
               (usage_.used + size > capacity_ ? "" : ", of which too little is free") +
               ".\nWork in parts, or remove vectors with rm().");
}

}  // namespace gpubayes
