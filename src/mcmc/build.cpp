#include "mcmc/build.h"

#include <utility>

#include "cuda/compiler.h"
#include "runtime/error.h"
#include "runtime/faults.h"
#include "runtime/process.h"

namespace gpubayes {

void require_host_memory(double bytes, const std::string& advice) {
  if (bytes <= kUsableShare * host_memory()) return;
  throw Error("The sampler would need about " + describe_bytes(bytes) +
              " of memory, and this process can have " + describe_bytes(host_memory()) + ".\n" +
              advice);
}

std::unique_ptr<Sampler> build_sampler(const Placement& placement, Settings& settings,
                                       const MakeSampler& make) {
  const bool automatic = std::exchange(settings.device, placement.device) == Device::kAuto;
  const double total = placement.on_host + placement.on_executor;
  if (settings.device == Device::kGpu) {
    require_host_memory(placement.on_host, placement.advice);
    try {
      return make(settings);
    } catch (const NoRoom& error) {
      const std::string need = "The sampler needs about " + describe_bytes(placement.on_executor);
      if (!automatic || total > kUsableShare * host_memory()) {
        throw Error(error.what() + ("\n" + need) + " there. " + placement.advice);
      }
      post_notice(need + ", which is more than it can have on the GPU, so it runs on the CPU.");
    } catch (const cuda::CompileError& error) {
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
