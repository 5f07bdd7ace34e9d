// Multivariate jobs on the GPU: one batch at a time, staged through pinned memory by host threads.
#include <algorithm>
#include <cmath>

#include "cuda/launches.h"
#include "runtime/executor.h"
#include "runtime/multivariate_job.h"
#include "runtime/parallel.h"

namespace gpubayes::multivariate {
namespace {

std::size_t bytes(Index values) { return values * sizeof(double); }

// At least 1, so that a limit too low for any work is reported by the allocation.
Index batch_within_limit(const Job& job, double limit) {
  const double room = (limit - gpu_bytes_held()) / sizeof(double);
  const double fit =
      (room - static_cast<double>(job.shared_size)) / static_cast<double>(job.slots());
  return static_cast<Index>(std::clamp(fit, 1.0, static_cast<double>(job.gpu_batch())));
}

// Calls move(range, slots) on pieces of a batch whose observations have `size` values.
template <class Move>
void stage(Range batch, Index size, double* slots, int threads, Move move) {
  const Index piece = round_up(divide_up(Index{1} << 14, size), 8);
  parallel_for(divide_up(batch.count, piece), batch.count > piece ? threads : 1, [&](Index p) {
    const Index offset = p * piece;
    move(Range{batch.begin + offset, std::min(piece, batch.count - offset)}, slots + offset);
  });
}

}  // namespace

void run_on_gpu(const Job& job, const Settings& settings, const Pause& pause) {
  if (std::isfinite(settings.memory_limit)) release_gpu_buffers();
  cuda::use_gpu(settings.gpu);
  const Index most = batch_within_limit(job, settings.memory_limit);
  const cuda::Queue queue = cuda::make_queue();
  const cuda::DeviceMemory memory =
      cuda::allocate_device(bytes(most * job.slots() + job.shared_size), settings.memory_limit);
  const cuda::PinnedMemory pinned =
      cuda::allocate_pinned(bytes(most * std::max(job.inputs(), job.outputs())));
  auto* const device = reinterpret_cast<double*>(memory.get());
  auto* const host = reinterpret_cast<double*>(pinned.get());
  const auto send = [&](double* to, const double* from, Index values) {
    cuda::check(cudaMemcpyAsync(to, from, bytes(values), cudaMemcpyHostToDevice, queue.get()),
                "receiving data");
  };

  Model model = job.model;
  if (job.shared_size > 0) {
    double* const shared = device + most * job.slots();
    send(shared, job.model.shared, job.shared_size);
    model.shared = shared;
  }
  for (Index begin = 0; begin < job.length; begin += most) {
    if (begin > 0) {
      pause();
      cuda::use_gpu(settings.gpu);  // R code that ran in the pause may have made another current
    }
    const Range batch{begin, std::min(most, job.length - begin)};
    if (job.inputs() > 0) {
      stage(batch, job.inputs(), host, settings.threads,
            [&](Range range, double* slots) { load_inputs(job, range, slots, batch.count); });
      send(device, host, batch.count * job.inputs());
    }
    cuda::launch_multivariate({model, device, begin, static_cast<int>(batch.count)}, queue.get());
    cuda::check(cudaMemcpyAsync(host, device, bytes(batch.count * job.outputs()),
                                cudaMemcpyDeviceToHost, queue.get()),
                "returning results");
    cuda::check(cudaStreamSynchronize(queue.get()), "computing");
    stage(batch, job.outputs(), host, settings.threads,
          [&](Range range, double* slots) { store_outputs(job, range, slots, batch.count); });
  }
}

}  // namespace gpubayes::multivariate
