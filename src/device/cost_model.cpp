// The constants are rounded from the timings of bench/jobs/auto.R.
#include "device/cost_model.h"

#include <algorithm>
#include <utility>

#include "base/notices.h"
#include "base/process.h"
#include "device/gpu.h"

namespace gpubayes {
namespace {

constexpr double kStartSeconds = 0.5;       // Creating the CUDA context takes this long.
constexpr double kStagingSeconds = 1.5e-9;  // One thread moves a value through pinned memory.
constexpr double kBusSeconds = 0.35e-9;     // A value crosses PCIe.
// A multiprocessor does the work of this many CPU cores in single precision, or in double on a
// compute card.
constexpr double kCoresPerMultiprocessor = 3;
// The kernels keep the double-precision pipe about a third busy where it runs at half the single
// rate. A narrower pipe is the limit, at this many cores over the card's slowdown.
constexpr double kCoresAtFullDoubleRate = 18;
// With fewer threads than this, a multiprocessor mostly waits on latency.
constexpr double kThreadsPerMultiprocessor = 256;

double transfer_seconds(const Work& work, int threads) {
  const double staging = kStagingSeconds / (work.transfer == Transfer::kSerial ? 1 : threads);
  const bool overlapped = work.transfer == Transfer::kOverlapped;
  return work.values * (overlapped ? std::max(staging, kBusSeconds) : staging + kBusSeconds);
}

double gpu_compute_seconds(const Work& work, const Settings& settings) {
  const GpuDescription& gpu = list_gpus()[settings.gpu];
  const double busy =
      std::min<double>(gpu.multiprocessors, work.parallelism / kThreadsPerMultiprocessor);
  const double slowdown = settings.precision == Precision::kDouble ? gpu.double_slowdown : 1;
  const double cores = std::min(kCoresPerMultiprocessor, kCoresAtFullDoubleRate / slowdown);
  return work.seconds / (cores * busy);
}

}  // namespace

Device prefer_gpu(const Settings& settings) {
  if (settings.device == Device::kCpu) return Device::kCpu;
  const std::string reason = gpu_unavailable_reason(settings.gpu);
  if (reason.empty()) return Device::kGpu;
  if (settings.device == Device::kGpu) {
    throw Error("`device` is \"gpu\", but " + reason +
                ".\nUse `device = \"auto\"` or `\"cpu\"`; gpu_info() describes this machine.");
  }
  static bool told = false;
  if (gpu_lost() && !std::exchange(told, true)) {
    post_notice("The CPU is used from now on, because " + reason + ".");
  }
  return Device::kCpu;
}

Device choose_device(const Work& work, const Settings& settings) {
  if (settings.device != Device::kAuto) return prefer_gpu(settings);
  if (work.seconds <= work.gpu_overhead) return Device::kCpu;  // Short calls need no more.
  const int threads = usable_threads(settings.threads);
  const double cpu_seconds = work.seconds / threads;
  const double start = work.repeatable || !gpu_started(settings.gpu) ? kStartSeconds : 0;
  const double overhead = start + work.gpu_overhead + transfer_seconds(work, threads);
  if (cpu_seconds <= overhead || prefer_gpu(settings) == Device::kCpu) return Device::kCpu;
  return overhead + gpu_compute_seconds(work, settings) < cpu_seconds ? Device::kGpu : Device::kCpu;
}

Index items_between_interrupts(double item_seconds, Index alignment, const Settings& settings) {
  constexpr double kPartSeconds = 0.25;  // A user does not notice this delay after Ctrl-C.
  constexpr double kGpuCores = 200;      // A large GPU does the work of about this many cores.
  constexpr double kMaxItems = 0x1p28;   // Kernels count a part's items in an int.
  const double cores =
      settings.device == Device::kGpu ? kGpuCores : usable_threads(settings.threads);
  const double each = std::max(kPartSeconds / item_seconds, static_cast<double>(alignment));
  return round_up(static_cast<Index>(std::min(each * cores, kMaxItems)), alignment);
}

}  // namespace gpubayes
