#include "array/vector/transfer.h"

#include "array/vector/kernels.h"
#include "base/process.h"
#include "device/staging.h"

namespace gpubayes::vec {
namespace {

// The values are converted on the host, so they cross the bus in the resident type.
void stage_values(Span resident, const Settings& settings, const ChunkStep& start,
                  const ChunkStep& finish) {
  StagingPlan plan{resident.length, size_of(resident.type), kElementSeconds, kDrawGroup,
                   kDrawGroup};
  plan.uses_device_memory = false;
  stage_on_gpu(
      plan, settings, [] {}, start, finish);
}

// This calls `finish` on each chunk once it has reached the host.
void receive(Span from, const Settings& settings, const ChunkStep& finish) {
  const auto start = [&](Range chunk, const StagingArea& area) {
    const Span source = from.part(chunk.begin, chunk.count);
    area.queue.copy(area.host, source.data, source.bytes());
  };
  stage_values(from, settings, start, finish);
}

}  // namespace

void refuse_in_forked_child() {
  if (in_forked_child()) {
    throw Error(
        "This gpu_vector is on the GPU, which a forked process cannot use.\n"
        "Call as.numeric() on it before the fork, or use workers that are not forks.");
  }
}

void convert(Span from, Span to, int threads) {
  cpu::launch(Convert{from, to}, cpu::best_isa(), threads);
}

void upload(Span from, Span to, const Settings& settings) {
  if (settings.device == Device::kCpu) return convert(from, to, settings.threads);
  const auto start = [&](Range chunk, const StagingArea& area) {
    const Span target = to.part(chunk.begin, chunk.count);
    convert(from.part(chunk.begin, chunk.count), {area.host, to.type, chunk.count});
    area.queue.copy(target.data, area.host, target.bytes());
  };
  stage_values(to, settings, start, [](Range /*chunk*/, const StagingArea& /*area*/) {});
}

void download(Span from, Span to, const Settings& settings) {
  if (settings.device == Device::kCpu) return convert(from, to, settings.threads);
  receive(from, settings, [&](Range chunk, const StagingArea& area) {
    convert({area.host, from.type, chunk.count}, to.part(chunk.begin, chunk.count));
  });
}

void download_runs(Span from, double* to, Index run, Index stride, const Settings& settings) {
  receive(from, settings, [&](Range chunk, const StagingArea& area) {
    for (Index i = chunk.begin, count = 0; i < chunk.end(); i += count) {
      count = std::min(run - i % run, chunk.end() - i);
      std::copy_n(reinterpret_cast<const double*>(area.host) + (i - chunk.begin), count,
                  to + i / run * stride + i % run);
    }
  });
}

}  // namespace gpubayes::vec
