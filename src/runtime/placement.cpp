// "auto" compares estimated times. The constants are rounded from bench/jobs/auto.R; see
// docs/performance.md.
#include "runtime/placement.h"

#include <algorithm>
#include <utility>

#include "kernels/map/families.h"
#include "runtime/error.h"
#include "runtime/faults.h"
#include "runtime/parallel.h"
#include "runtime/process.h"

namespace gpubayes {
namespace {

constexpr double kStartSeconds = 0.5;          // creating the CUDA context
constexpr double kCallSeconds = 35e-6;         // launches, copies and waits of one elementwise call
constexpr double kSweepSeconds = 150e-6;       // the same for a sweep, less the threads' own waits
constexpr double kStagingSeconds = 1.5e-9;     // one thread moving a value through pinned memory
constexpr double kBusSeconds = 0.35e-9;        // a value crossing PCIe
constexpr double kCoresPerMultiprocessor = 3;  // in single precision, or double on a compute card
// The kernels keep the double-precision pipe about a third busy where it runs at half the single
// rate. A narrower pipe is the limit, at this many cores over the card's slowdown.
constexpr double kCoresAtFullDoubleRate = 18;
constexpr double kUnitsPerMultiprocessor = 256;  // fewer leave it waiting on latency

// Decides between the CPU's time and the GPU's, which is `overhead` plus its share of `work`
// (seconds of one CPU thread). CUDA is started only if the GPU could win.
Device choose(double cpu_seconds, double overhead, double work, double units,
              const Settings& settings) {
  if (settings.device == Device::kCpu) return Device::kCpu;
  if (settings.device == Device::kAuto && cpu_seconds <= overhead) return Device::kCpu;
  const std::string obstacle = gpu_obstacle(settings.gpu);
  if (settings.device == Device::kGpu) {
    if (obstacle.empty()) return Device::kGpu;
    throw Error("`device` is \"gpu\", but " + obstacle +
                ".\nUse `device = \"auto\"` or `\"cpu\"`; gpu_info() describes this machine.");
  }
  if (!obstacle.empty()) {
    static bool told = false;
    if (gpu_lost() && !std::exchange(told, true)) {
      post_notice("The CPU is used from now on, because " + obstacle + ".");
    }
    return Device::kCpu;
  }
  const GpuDescription& gpu = list_gpus()[settings.gpu];
  const double busy = std::min<double>(gpu.multiprocessors, units / kUnitsPerMultiprocessor);
  const double slowdown = settings.precision == Precision::kDouble ? gpu.double_slowdown : 1;
  const double cores = std::min(kCoresPerMultiprocessor, kCoresAtFullDoubleRate / slowdown);
  const double gpu_seconds = overhead + work / (cores * busy);
  return gpu_seconds < cpu_seconds ? Device::kGpu : Device::kCpu;
}

}  // namespace

double element_seconds(const MapJob& job) {
  const Costs costs = Families::traits[job.family].costs;
  const std::array<float, 4> by_operation = {costs.density, costs.cdf, costs.quantile, costs.draw};
  return 1e-9 * by_operation[static_cast<int>(job.operation)];
}

Index map_part(const MapJob& job, const Settings& settings) {
  const double workers = settings.device == Device::kGpu ? 200 : usable_threads(settings.threads);
  const double most = std::min(0.25 * workers / element_seconds(job), 0x1p28);
  return round_up(static_cast<Index>(most), kDrawGroup);
}

Device place_map(const MapJob& job, const Settings& settings) {
  const auto length = static_cast<double>(job.length);
  const double work = length * element_seconds(job);
  if (settings.device == Device::kAuto && work < kCallSeconds) return Device::kCpu;
  const int threads = usable_threads(settings.threads);
  const double values = length * (job.varying_columns() + 1);
  const double overhead = (gpu_started(settings.gpu) ? 0 : kStartSeconds) + kCallSeconds +
                          values * std::max(kStagingSeconds / threads, kBusSeconds);
  return choose(work / threads, overhead, work, length, settings);
}

Device place_multivariate(const multivariate::Job& job, const Settings& settings) {
  constexpr double kPinningSeconds = 3e-9;  // for a value of the buffer, which each call makes anew
  constexpr double kBufferSeconds = 1e-3;   // allocating and freeing, however little
  const auto length = static_cast<double>(job.length), batch = static_cast<double>(job.gpu_batch());
  const double work = length * job.seconds();
  if (settings.device == Device::kAuto && work < kBufferSeconds) return Device::kCpu;
  const int threads = usable_threads(settings.threads);
  const auto values = static_cast<double>(job.inputs() + job.outputs());
  // Staging and the bus take turns.
  const double overhead = (gpu_started(settings.gpu) ? 0 : kStartSeconds) + kBufferSeconds +
                          batch * values * kPinningSeconds +
                          length * values * (kStagingSeconds / threads + kBusSeconds);
  return choose(work / threads, overhead, work, batch, settings);
}

Device place_choice(const choice::Job& job, const Settings& settings) {
  constexpr double kWorkspaceSeconds = 2e-3;  // allocating and freeing, however little
  const double work = job.utilities() * 1e-9 * (2 + 0.2 * job.k);
  const double draws = job.draws;
  const double values = job.k * (draws * job.respondents + job.rows) + draws * job.rows;
  // One thread stages the values, and then they cross the bus.
  const double overhead = (gpu_started(settings.gpu) ? 0 : kStartSeconds) + kWorkspaceSeconds +
                          values * (kStagingSeconds + kBusSeconds);
  const double units = draws * std::max(job.respondents, job.tasks);
  return choose(work / usable_threads(settings.threads), overhead, work, units, settings);
}

Device place_sampler(double sweep_seconds, double units, double sweeps, const Settings& settings,
                     double compile_seconds) {
  // The start is always counted, so that a call lands on the same device each time it is made.
  const double work = sweep_seconds * sweeps;
  return choose(work / usable_threads(settings.threads),
                kStartSeconds + compile_seconds + sweeps * kSweepSeconds, work, units, settings);
}

Device place_resident(const Settings& settings) {
  return choose(infinity<double>(), 0, 0, 1, settings);
}

Executor& executor_for(Device device) {
  return device == Device::kGpu ? gpu_executor() : cpu_executor();
}

}  // namespace gpubayes
