#include "glue/testing.h"

#include <algorithm>
#include <array>
#include <chrono>

#include "base/cgroup.h"
#include "base/process.h"
#include "device/fault_injection.h"
#include "glue/distributions.h"
#include "glue/vector.h"

namespace gpubayes::glue {
namespace {

// Returns the median time of a launch, over several replays of a few launches.
template <class Scalar>
double time_kernel(const MapCall& call, const Settings& settings) {
  constexpr int kLaunches = 4;
  Queue queue(settings);
  const Index padded = round_up(call.length, kDrawGroup);
  MapBlock<Scalar> block{
      {},        {},      queue.allocate<Scalar>(padded), 0, static_cast<int>(call.length),
      call.tail, call.key};
  for (int a = 0; a < call.arity; ++a) {
    block.scalars[a] = static_cast<Scalar>(element(call.columns[a], 0));
    if (call.columns[a].length == 1) continue;
    const std::unique_ptr<Scalar[]> values(new Scalar[padded]);
    advise_huge_pages(values.get(), padded * sizeof(Scalar));
    gather(call.columns[a], {0, padded}, values.get());
    Scalar* column = queue.allocate<Scalar>(padded);
    queue.upload(column, values.get(), padded * sizeof(Scalar));
    block.columns[a] = column;
  }
  int* flagged = queue.allocate<int>(1);
  launch_map(queue, call, block, flagged);  // The first launch also loads the kernel.
  const Recording launches = queue.record([&] {
    for (int i = 0; i < kLaunches; ++i) launch_map(queue, call, block, flagged);
  });
  std::array<double, 5> seconds{};
  for (double& time : seconds) {
    queue.wait();
    const auto start = std::chrono::steady_clock::now();
    queue.replay(launches);
    queue.wait();
    time = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(seconds.begin(), seconds.end());
  return seconds[seconds.size() / 2] / kLaunches;
}

}  // namespace

// Sets fault_countdown, and returns what was left of it. A negative count ends the GPU's context.
SEXP inject_fault(SEXP count) {
  return guarded([&] {
    if (Rf_asReal(count) < 0) crash_gpu(read_settings().gpu);
    const Index left = fault_countdown.exchange(static_cast<Index>(Rf_asReal(count)));
    return Rf_ScalarReal(static_cast<double>(std::max<Index>(left, 0)));
  });
}

// Reads the limits of the control groups under a mock root folder.
SEXP cgroup_limits(SEXP root) {
  return guarded([&] {
    const CgroupLimits limits = read_cgroup_limits(Rf_translateChar(STRING_ELT(root, 0)));
    return Rcpp::NumericVector::create(Rcpp::Named("cpus") = limits.cpus,
                                       Rcpp::Named("memory") = limits.memory);
  });
}

// Records a launch and a copy that together rotate `x`, and replays them that many times. A
// recording that waits is refused first, which must leave the queue usable.
SEXP replay_rotation(SEXP x, SEXP times) {
  return guarded([&] {
    Settings settings = read_settings();
    settings.device = prefer_gpu(settings);
    Queue queue(settings);
    Rcpp::NumericVector values = Rcpp::clone(Rcpp::NumericVector(x));
    const auto allocate = [&] {
      return vec::Span{queue.allocate<double>(round_up(values.size(), kDrawGroup)),
                       vec::Type::kDouble, values.size()};
    };
    const vec::Span state = allocate(), next = allocate();
    queue.upload(state.data, values.begin(), state.bytes());
    const auto rotate = [&] {
      queue.launch(vec::Take{vec::Take::kStride, state, {}, next, 1, 1});
      queue.copy(state.data, next.data, next.bytes());
    };
    try {
      queue.record([&] {
        rotate();
        queue.wait();
      });
    } catch (const Error& error) {
      if (std::string(error.what()).find("can record only") == std::string::npos) throw;
      values.attr("refusal") = error.what();
    }
    const Recording rotation = queue.record(rotate);
    for (int i = 0; i < Rf_asInteger(times); ++i) queue.replay(rotation);
    queue.download(values.begin(), state.data, state.bytes());
    return values;
  });
}

// Returns the time of a distribution's kernel when its arguments are already on the device.
SEXP kernel_seconds(SEXP operation, SEXP family, SEXP arguments, SEXP n) {
  return guarded([&] {
    MapCall call = read_call(read_operation(operation), family, arguments);
    if (any_resident(arguments)) throw Error("Time a call on resident vectors from R.");
    if (call.length > 0) call.length = read_count(n);
    if (call.length < 1 || call.length > Index{1} << 30) throw Error("Time 1 to 2^30 values.");
    const Settings settings = settings_for(call);
    const bool single = settings.precision == Precision::kSingle;
    return Rf_ScalarReal((single ? time_kernel<float> : time_kernel<double>)(call, settings));
  });
}

}  // namespace gpubayes::glue
