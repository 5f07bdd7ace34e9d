#include "mcmc/build.h"

#include "base/error.h"
#include "base/notices.h"
#include "base/process.h"
#include "device/cost_model.h"
#include "device/gpu.h"

namespace gpubayes {

Device choose_sampler_device(double sweep_seconds, double parallelism, double sweeps,
                             const Settings& settings, double handicap) {
  // A sweep's launches, copies and waits take this long on the GPU; see bench/jobs/auto.R.
  constexpr double kSweepOverhead = 150e-6;
  Work work{sweep_seconds * sweeps, parallelism, handicap + sweeps * kSweepOverhead};
  work.repeatable = true;
  return choose_device(work, settings);
}

void require_host_memory(double bytes, const std::string& advice) {
  if (bytes <= kUsableShare * host_memory()) return;
  throw Error("The sampler would need about " + describe_bytes(bytes) +
              " of memory, and this process can have " + describe_bytes(host_memory()) + ".\n" +
              advice);
}

std::unique_ptr<Sampler> build_sampler(const Placement& placement, Settings& settings,
                                       const MakeSampler& make) {
  // Ranks must round alike, so they all take one kind of device, and none can fall back by itself.
  const bool automatic = settings.device == Device::kAuto && !settings.ranks.is_shared();
  settings.device =
      settings.ranks.any(placement.device == Device::kGpu) ? Device::kGpu : Device::kCpu;
  const double total = placement.on_host + placement.on_device;
  if (settings.device == Device::kGpu) {
    require_host_memory(placement.on_host, placement.advice);
    try {
      return make(settings);
    } catch (const NoRoom& error) {
      const std::string need = "The sampler needs about " + describe_bytes(placement.on_device);
      if (!automatic || total > kUsableShare * host_memory()) {
        throw Error(error.what() + ("\n" + need) + " there. " + placement.advice);
      }
      post_notice(need + ", which is more than it can have on the GPU, so it runs on the CPU.");
    } catch (const CompileError& error) {
      if (!automatic || total > kUsableShare * host_memory()) throw;
      const std::string message = error.what();
      post_notice(message.substr(0, message.find('\n')) + "\nThe sampler runs on the CPU.");
    }
    settings.device = Device::kCpu;
  }
  require_host_memory(total, placement.advice);
  return make(settings);
}

}  // namespace gpubayes
