#include "device/queue.h"

#include <cmath>
#include <cstring>
#include <new>
#include <utility>

#include "base/process.h"
#include "device/fault_injection.h"
#include "device/staging.h"

namespace gpubayes {

Queue::Queue(const Settings& settings) : Queue(settings, nullptr) {
  if (settings.device != Device::kGpu) return;
  if (std::isfinite(settings.memory_limit)) release_staging_buffers();
  stream_ = make_gpu_stream(settings.gpu);
}

Queue::Queue(const Settings& settings, std::shared_ptr<GpuStream> stream)
    : settings_(settings),
      isa_(settings.device == Device::kGpu ? Isa::kBaseline : cpu::chosen_isa()),
      stream_(std::move(stream)) {}

int Queue::lanes(Precision precision) const {
  const int bytes = precision == Precision::kSingle ? sizeof(float) : sizeof(double);
  return on_gpu() ? 1 : pack_bytes(isa_) / bytes;
}

Buffer Queue::try_allocate(std::size_t bytes) {
  refuse_while_recording();
  if (on_gpu()) return stream_->try_allocate(bytes);
  constexpr std::align_val_t kCacheLine{64};
  auto* memory = static_cast<char*>(operator new(bytes, kCacheLine, std::nothrow));
  if (memory == nullptr) return nullptr;
  advise_huge_pages(memory, bytes);
  return {memory, [](char* freed) { operator delete(freed, kCacheLine); }};
}

Buffer Queue::allocate_pinned(std::size_t bytes) {
  refuse_while_recording();
  Buffer buffer = on_gpu() ? stream_->allocate_pinned(bytes) : try_allocate(bytes);
  if (!buffer) throw std::bad_alloc();
  return buffer;
}

void* Queue::allocate_zeroed(std::size_t bytes) {
  refuse_while_recording();
  if (on_gpu()) {
    void* memory =
        allocations_.emplace_back(stream_->allocate(bytes, settings_.memory_limit)).get();
    stream_->clear(memory, bytes);
    return memory;
  }
  if (fault_due()) throw std::bad_alloc();
  return std::memset(allocations_.emplace_back(allocate_pinned(bytes)).get(), 0, bytes);
}

void Queue::copy(void* to, const void* from, std::size_t bytes) {
  if (is_listing()) {
    recording_->steps.emplace_back([this, to, from, bytes] { copy(to, from, bytes); });
  } else if (on_gpu()) {
    stream_->copy(to, from, bytes);
  } else {
    std::memcpy(to, from, bytes);
  }
}

// CUDA has taken its own copy of pageable memory by the time that its call returns.
void Queue::upload(void* to, const void* from, std::size_t bytes) {
  refuse_while_recording();
  copy(to, from, bytes);
}

// A copy into pinned memory is quicker than one into pageable memory, even with a second copy.
void Queue::download(void* to, const void* from, std::size_t bytes) {
  constexpr std::size_t kBufferBytes = std::size_t{1} << 20;  // More would be slow to pin.
  refuse_while_recording();
  if (!on_gpu()) return copy(to, from, bytes);
  if (!download_buffer_) download_buffer_ = allocate_pinned(kBufferBytes);
  for (std::size_t done = 0; done < bytes; done += kBufferBytes) {
    const std::size_t part = std::min(kBufferBytes, bytes - done);
    copy(download_buffer_.get(), static_cast<const char*>(from) + done, part);
    wait();
    std::memcpy(static_cast<char*>(to) + done, download_buffer_.get(), part);
  }
}

void Queue::sum_over_ranks(double* values, Index count, int vectors, Index stride) {
  if (!settings_.ranks.is_shared()) return;
  if (is_listing()) {
    recording_->steps.emplace_back(
        [this, values, count, vectors, stride] { sum_over_ranks(values, count, vectors, stride); });
    return;
  }
  // The vectors are copied with what lies between them, so that the host waits only once.
  std::vector<double> span((vectors - 1) * stride + count), sums(count * vectors);
  download(span.data(), values, span.size() * sizeof(double));
  for (int v = 0; v < vectors; ++v) std::copy_n(&span[v * stride], count, &sums[v * count]);
  settings_.ranks.sum(sums);
  for (int v = 0; v < vectors; ++v) std::copy_n(&sums[v * count], count, &span[v * stride]);
  send(values, span);
}

Recording Queue::record(const std::function<void()>& body) {
  refuse_while_recording();
  Recording recording;
  recording_ = &recording;
  const std::shared_ptr<void> stop(nullptr, [this](void* /*none*/) { recording_ = nullptr; });
  if (is_listing()) {
    body();
  } else {
    recording.steps.push_back(stream_->capture(body));
  }
  return recording;
}

void Queue::replay(const Recording& recording) {
  refuse_while_recording();
  for (const auto& step : recording.steps) step();
}

void Queue::wait() {
  refuse_while_recording();
  if (on_gpu()) stream_->wait();
}

void Queue::refuse_while_recording() const {
  if (recording_ != nullptr) throw Error("A queue can record only copies and launches.");
}

}  // namespace gpubayes
