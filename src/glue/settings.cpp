// The options and the machine. Options are checked here, on every call, because users can also set
// them with options() and a check in R would double the time of a scalar call.
#include <strings.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

#include "array/vector/fused_kernels.h"
#include "base/process.h"
#include "device/pool.h"
#include "device/staging.h"
#include "glue/glue.h"

namespace gpubayes::glue {
namespace {

constexpr std::array<const char*, 3> kDevices = {"auto", "gpu", "cpu"};
constexpr std::array<const char*, 2> kPrecisions = {"double", "single"};
constexpr int kMaxThreads = 1024;

class Option {
 public:
  explicit Option(const char* name)
      : name_(name), symbol_(Rf_install((std::string("gpubayes.") + name).c_str())) {}

  // Returns the position of the value among the choices; the first is the default.
  template <std::size_t count>
  int choice(SEXP given, const std::array<const char*, count>& choices, const char* wanted) const {
    SEXP value = Rf_isNull(given) ? Rf_GetOption1(symbol_) : given;
    if (Rf_isNull(value)) return 0;
    for (std::size_t i = 0; i < count && Rf_isString(value) && Rf_length(value) == 1; ++i) {
      if (strcasecmp(CHAR(STRING_ELT(value, 0)), choices[i]) == 0) return static_cast<int>(i);
    }
    refuse(value, wanted);
  }

  // Returns a number in [1, upper]. It must be whole unless `upper` is infinite.
  double number(double standard, double upper, const char* wanted) const {
    SEXP value = Rf_GetOption1(symbol_);
    if (Rf_isNull(value)) return standard;
    if ((Rf_isReal(value) || Rf_isInteger(value)) && Rf_length(value) == 1) {
      const double x = Rf_asReal(value);
      if (x >= 1 && x <= upper && (x == std::floor(x) || std::isinf(upper))) return x;
    }
    refuse(value, wanted);
  }

 private:
  [[noreturn]] void refuse(SEXP value, const char* wanted) const {
    std::string variable = std::string("GPUBAYES_") + name_;
    for (char& letter : variable) letter = static_cast<char>(std::toupper(letter));
    throw Error(std::string("`") + name_ + "` must be " + wanted + ", not " + describe(value) +
                ".\nIt comes from the call, gpu_options(), or the environment variable " +
                variable + ".");
  }

  const char* name_;
  SEXP symbol_;
};

}  // namespace

const char* device_name(Device device) { return kDevices[static_cast<int>(device)]; }
const char* precision_name(Precision precision) { return kPrecisions[static_cast<int>(precision)]; }

Settings read_settings(SEXP device, SEXP precision) {
  static const Option device_option("device"), precision_option("precision"), threads("threads"),
      gpu("gpu"), memory_limit("memory_limit");
  // R CMD check sets this variable, and allows two threads.
  static const int standard_threads = std::min(
      default_threads(), std::getenv("_R_CHECK_LIMIT_CORES_") != nullptr ? 2 : kMaxThreads);
  const auto unlimited = infinity<double>();
  return {static_cast<Device>(device_option.choice(device, kDevices, R"("auto", "gpu" or "cpu")")),
          static_cast<Precision>(
              precision_option.choice(precision, kPrecisions, R"("double" or "single")")),
          static_cast<int>(
              threads.number(standard_threads, kMaxThreads, "a whole number from 1 to 1024")),
          static_cast<int>(gpu.number(1, 1024, "the number of a GPU, counting from 1")) - 1,
          memory_limit.number(unlimited, unlimited, "a positive number of bytes")};
}

SEXP settings(SEXP device, SEXP precision) {
  return guarded([&] {
    const Settings now = read_settings(device, precision);
    return Rcpp::List::create(Rcpp::Named("device") = device_name(now.device),
                              Rcpp::Named("precision") = precision_name(now.precision),
                              Rcpp::Named("threads") = now.threads,
                              Rcpp::Named("gpu") = now.gpu + 1,
                              Rcpp::Named("memory_limit") = now.memory_limit);
  });
}

SEXP machine() {
  return guarded([] {
    const Settings now = read_settings();
    Rcpp::CharacterVector names, architectures;
    Rcpp::NumericVector memory;
    for (const GpuDescription& gpu : list_gpus()) {
      names.push_back(gpu.name);
      architectures.push_back("sm_" + std::to_string(gpu.architecture));
      memory.push_back(gpu.memory);
    }
    return Rcpp::List::create(
        Rcpp::Named("cuda") = cuda_build(), Rcpp::Named("mpi") = Ranks::has_mpi(),
        Rcpp::Named("openmp") = has_openmp(),
        Rcpp::Named("gpus") =
            Rcpp::List::create(Rcpp::Named("name") = names, Rcpp::Named("memory") = memory,
                               Rcpp::Named("architecture") = architectures),
        Rcpp::Named("unavailable_reason") = gpu_unavailable_reason(now.gpu),
        Rcpp::Named("threads") = usable_threads(now.threads),
        Rcpp::Named("instruction_set") = cpu::isa_name(cpu::chosen_isa()),
        Rcpp::Named("memory_held") = gpu_bytes_held());
  });
}

SEXP is_tuned() { return Rf_ScalarLogical(static_cast<int>(cpu::is_tuned_for_processor())); }

SEXP usable_memory() { return Rf_ScalarReal(kUsableShare * host_memory()); }

SEXP load(SEXP forked) {
  remember_process(Rf_asLogical(forked) == TRUE);
  return R_NilValue;
}

SEXP finish_compiling() {
  vec::finish_compiling();
  return R_NilValue;
}

SEXP unload() {
  release_staging_buffers();
  vec::release_fused_kernels();
  release_compiled_kernels();
  Pool::trim_all(Device::kCpu);
  Pool::trim_all(Device::kGpu);
  return R_NilValue;
}

}  // namespace gpubayes::glue
