#include "runtime/pool.h"

#include <algorithm>

#include "runtime/error.h"
#include "runtime/parallel.h"

namespace gpubayes::vec {
namespace {

constexpr int kCpuKey = -1;

// Never destroyed: at exit CUDA may be gone first, and R may still finalise vectors.
std::map<int, Pool*>& pools() {
  static auto* const all = new std::map<int, Pool*>;
  return *all;
}

// Sixteen sizes to an octave, so that similar lengths share blocks.
std::size_t size_class(std::size_t bytes) {
  Index step = 512;
  while (static_cast<std::size_t>(step) * 32 <= bytes) step *= 2;
  return round_up(std::max<Index>(static_cast<Index>(bytes), 1), step);
}

}  // namespace

Pool::Pool(Device device, std::unique_ptr<Store> store)
    : device_(device), store_(std::move(store)), trigger_(store_->allowance()) {}

Pool& Pool::of(const Settings& settings) {
  const bool on_gpu = settings.device == Device::kGpu;
  Pool*& pool = pools()[on_gpu ? settings.gpu : kCpuKey];
  if (pool == nullptr) {
    pool = new Pool(settings.device, on_gpu ? make_gpu_store(settings.gpu) : make_cpu_store());
  }
  return *pool;
}

void Pool::trim_all(Device device) {
  for (const auto& [key, pool] : pools()) {
    if (pool != nullptr && pool->device_ == device) pool->trim();
  }
}

Block Pool::take(std::size_t bytes, double limit, const Collect& collect) {
  const std::size_t size = size_class(bytes);
  const double room = std::min(limit, store_->capacity());
  const auto needed = [&] { return usage_.used + static_cast<double>(size); };
  if (static_cast<double>(size) > room) refuse(static_cast<double>(size), limit);
  const auto next_trigger = [&] {
    const double headroom = std::min(needed() + store_->allowance(), (room - needed()) / 2);
    return std::max(store_->allowance(), needed() + headroom);
  };
  if (needed() > std::min(trigger_, room)) {
    // Temporaries die young, so a quick collection is usually enough. It leaves older garbage, so
    // only a full one tells what is live and may raise the trigger.
    collect(false);
    if (needed() > 0.75 * std::min(trigger_, room)) {
      collect(true);
      if (needed() > room) refuse(static_cast<double>(size), limit);
      trigger_ = next_trigger();
    }
  }
  trigger_ = std::min(trigger_, next_trigger());
  Block block = find(size, std::min(trigger_, room), limit);
  if (!block) {
    collect(true);
    block = find(size, 0, limit);
  }
  if (!block) refuse(static_cast<double>(size), limit);
  usage_.used += static_cast<double>(size);
  usage_.blocks += 1;
  usage_.peak = std::max(usage_.peak, usage_.used + usage_.idle);
  return {block.get(), [this, size, block](char* /*memory*/) {
            usage_.used -= static_cast<double>(size);
            usage_.blocks -= 1;
            usage_.idle += static_cast<double>(size);
            idle_.emplace(size, block);
          }};
}

// An idle block or a new one, leaving no more than `most` held with it.
Block Pool::find(std::size_t size, double most, double limit) {
  Block block;
  // The last to come back is the likeliest to be in a cache.
  const auto [first, end] = idle_.equal_range(size);
  if (first != end) {
    block = std::move(idle_.extract(std::prev(end)).mapped());
    usage_.idle -= static_cast<double>(size);
  }
  trim(most - static_cast<double>(size));
  return block ? block : store_->obtain(size, limit);
}

void Pool::trim(double most) {
  while (!idle_.empty() && usage_.used + usage_.idle > most) {
    usage_.idle -= static_cast<double>(idle_.extract(std::prev(idle_.end())).key());
  }
}

void Pool::refuse(double size, double limit) const {
  const double capacity = store_->capacity();
  const std::string start = "This call needs " + describe_bytes(size) +
                            " for a resident vector, and " + describe_bytes(usage_.used) +
                            " are in use by others, but ";
  if (limit < capacity && usage_.used + size > limit) {
    throw Error(start + "`memory_limit` is " + describe_bytes(limit) +
                ".\nRaise it with gpu_options(), work in parts, or remove vectors with rm().");
  }
  throw Error(start + (device_ == Device::kGpu ? "the GPU" : "this machine") + " has " +
              describe_bytes(capacity) + " of memory" +
              (usage_.used + size > capacity ? "" : ", of which too little is free") +
              ".\nWork in parts, or remove vectors with rm().");
}

}  // namespace gpubayes::vec
