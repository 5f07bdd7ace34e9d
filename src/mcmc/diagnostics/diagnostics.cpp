#include "mcmc/diagnostics/diagnostics.h"

#include <algorithm>
#include <cmath>
#include <new>

#include "base/error.h"
#include "base/parallel.h"
#include "device/cost_model.h"
#include "device/gpu.h"
#include "device/queue.h"
#include "gpubayes/math/standard_normal.h"

namespace gpubayes {
namespace {

// A variable with more draws than this, which take 3 GB, is left to the CPU.
constexpr Index kMaxGpuDraws = Index{1} << 26;

// The GPU takes variables that need about 200 MB at a time, or up to 1.6 GB if it would otherwise
// have too few to fill it.
Index gpu_batch(DrawShape shape, Index variables) {
  constexpr Index kUsualDraws = Index{1} << 22, kMostDraws = Index{1} << 25, kEnoughBlocks = 128;
  const Index wanted = std::min(kEnoughBlocks, kMostDraws / shape.size());
  return std::min(variables, std::max({Index{1}, wanted, kUsualDraws / shape.size()}));
}

// A few long variables are taken one after another, each by all the blocks.
bool takes_whole_gpu(DrawShape shape, Index variables) {
  constexpr Index kLongDraws = Index{1} << 17, kFewestBlocks = 32;
  return shape.size() > kLongDraws && gpu_batch(shape, variables) < kFewestBlocks;
}

std::vector<double> normal_scores(Index count, int threads) {
  constexpr Index kScoresPerTask = 1 << 16;
  std::vector<double> scores(count);
  parallel_for(divide_up(count, kScoresPerTask), threads, [&](Index task) {
    for (Index i = task * kScoresPerTask; i < std::min(count, (task + 1) * kScoresPerTask); ++i) {
      const double rank = 1 + 0.5 * static_cast<double>(i);
      // The offsets are Blom's, as in the paper.
      scores[i] = normal_quantile((rank - 0.375) / (static_cast<double>(count) + 0.25), Tail());
    }
  });
  return scores;
}

Device choose_diagnostics_device(DrawShape shape, Index variables, const Settings& settings) {
  // A block mostly waits for memory, and takes about twice as long as a CPU core. To the cost model
  // that is the work of this many threads.
  constexpr double kBlockThreads = 40, kSetUpSeconds = 5e-3;
  // The whole GPU spends this long at a variable's barriers, and each column is one thread's work.
  constexpr double kBarrierSeconds = 1e-3, kSecondsPerRow = 4e-7;
  // The scratch memory would not count towards a limit.
  if (shape.size() > kMaxGpuDraws || std::isfinite(settings.memory_limit)) return Device::kCpu;
  const auto draws = static_cast<double>(shape.size() * variables);
  Work work{DiagnosticsKernel::kSecondsPerDraw * draws, static_cast<double>(shape.size()),
            kSetUpSeconds, draws, Transfer::kSerial};
  if (takes_whole_gpu(shape, variables)) {
    work.gpu_overhead += static_cast<double>(variables) *
                         (kBarrierSeconds + kSecondsPerRow * static_cast<double>(shape.half()));
  } else {
    work.parallelism = kBlockThreads * static_cast<double>(gpu_batch(shape, variables));
  }
  return choose_device(work, settings);
}

// Fills in the results that are not finished. A GPU with no room leaves them as they are.
void diagnose_on(const Settings& settings, const double* values, DrawShape shape,
                 const std::vector<double>& scores, std::vector<Diagnostics>& results,
                 const std::function<void()>& between_batches) {
  // A CPU thread takes about this many draws, in 0.1 s, between checks for an interrupt.
  constexpr Index kThreadBatchDraws = Index{1} << 20;
  Queue queue(settings);
  const auto variables = static_cast<Index>(results.size());
  const Index batch =
      queue.on_gpu()
          ? gpu_batch(shape, variables)
          : std::min(variables, settings.threads * divide_up(kThreadBatchDraws, shape.size()));
  DiagnosticsKernel kernel{};
  static_cast<DrawShape&>(kernel) = shape;
  kernel.teams = queue.on_gpu() ? batch : std::min<Index>(batch, settings.threads);
  if (queue.on_gpu() && takes_whole_gpu(shape, variables)) {
    kernel.teams = 1;
    kernel.sharing_blocks =
        DiagnosticsKernel::kBlocksPerMultiprocessor * list_gpus()[settings.gpu].multiprocessors;
    kernel.block_sums = queue.allocate<double>(kernel.sharing_blocks);
  }
  // With millions of draws, clearing this memory would take longer than the arithmetic.
  const Index entries = kernel.teams * kernel.entries_size(),
              numbers = kernel.teams * kernel.numbers_size();
  const Index staged = queue.on_gpu() ? batch * shape.size() : 0;
  const Buffer memory =
      queue.try_allocate(entries * sizeof(Ranked) + (numbers + staged) * sizeof(double));
  if (!memory && queue.on_gpu()) return;
  if (!memory) throw std::bad_alloc();
  kernel.entries = reinterpret_cast<Ranked*>(memory.get());
  kernel.numbers = reinterpret_cast<double*>(kernel.entries + entries);
  kernel.scores = queue.on_gpu() ? queue.store(scores) : scores.data();
  Diagnostics* const found =
      queue.on_gpu() ? queue.allocate<Diagnostics>(variables) : results.data();

  for (Index first = 0; first < variables; first += batch) {
    between_batches();
    kernel.variables = std::min(batch, variables - first);
    kernel.values = values + first * shape.size();
    kernel.results = found + first;
    if (queue.on_gpu()) {
      queue.upload(kernel.numbers + numbers, kernel.values,
                   kernel.variables * shape.size() * sizeof(double));
      kernel.values = kernel.numbers + numbers;
    }
    queue.launch(kernel);
  }
  if (queue.on_gpu()) queue.download(results.data(), found, variables * sizeof(Diagnostics));
}

}  // namespace

std::vector<Diagnostics> diagnose_draws(const double* values, DrawShape shape, Index variables,
                                        Settings settings,
                                        const std::function<void()>& between_batches) {
  std::vector<Diagnostics> results(variables);
  if (variables == 0) return results;
  const std::vector<double> scores = normal_scores(shape.split_size(), settings.threads);
  const bool automatic = settings.device == Device::kAuto;
  try {
    settings.device = choose_diagnostics_device(shape, variables, settings);
    if (settings.device == Device::kGpu) {
      diagnose_on(settings, values, shape, scores, results, between_batches);
    }
  } catch (const Error&) {
    // The sampling is done by now, and a failure of the GPU must not lose it.
    if (!automatic) throw;
    results.assign(variables, {});
  }
  const auto is_finished = [](const Diagnostics& result) { return result.finished; };
  if (!std::all_of(results.begin(), results.end(), is_finished)) {
    settings.device = Device::kCpu;
    diagnose_on(settings, values, shape, scores, results, between_batches);
  }
  return results;
}

}  // namespace gpubayes
