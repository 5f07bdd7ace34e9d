// This decides which programs to compile, and keeps their kernels.
#include <future>
#include <map>

#include "array/vector/fused_kernels.h"
#include "base/process.h"

namespace gpubayes::vec {
namespace {

using Form = std::vector<int>;

// This has all that the kernel depends on. It is far quicker to make than the source.
Form form_of(const Program& program, const Pass& pass, int gpu) {
  Form form{
      gpu, pass.stores(), pass.folding.is_plain(),
      pass.stores() ? static_cast<int>(pass.result.type) : static_cast<int>(pass.folding.fold)};
  for (const Step& step : program.steps()) {
    form.insert(form.end(), {step.kind, static_cast<int>(step.type), step.formula,
                             static_cast<int>(step.function), step.tail.lower, step.tail.logged,
                             step.warned, is_missing_scalar(step), step.arity});
    form.insert(form.end(), step.inputs, step.inputs + step.arity);
  }
  return form;
}

struct Entry {
  double elements = 0;  // Programs of this form have been given so many.
  std::string source;
  std::shared_future<std::string> binary;
  CompiledKernel kernel;
  bool failed = false;
};

struct Cache {
  std::map<Form, Entry> entries;
  std::shared_future<std::string> latest;  // One compilation runs at a time.
};

// It is never destroyed: at exit CUDA may be gone first.
Cache& cache() {
  static auto* const all = new Cache;
  return *all;
}

bool is_ready(const std::shared_future<std::string>& binary) {
  return binary.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

void start_compiling(Entry& entry, std::string source, int architecture) {
  entry.source = std::move(source);
  cache().latest = entry.binary =
      std::async(std::launch::async, compile_for_gpu, entry.source, architecture).share();
}

// A program that cannot be compiled, as where there is no NVRTC, goes on step by step.
void load(const Context& context, Entry& entry) {
  try {
    const KernelCache ready{[&](const std::string& /*key*/) { return entry.binary.get(); },
                            [](const std::string& /*key*/, const std::string& /*binary*/) {}};
    entry.binary.get();
    entry.kernel = context.queue().compile(entry.source, {"fused"}, ready)[0];
  } catch (const Error&) {
    if (compiles_at_once) throw;
    entry.failed = true;
  }
  entry.binary = {};
  entry.source = {};
}

}  // namespace

CompiledKernel fused_kernel(const Context& context, const Program& program, const Pass& pass,
                            bool is_first) {
  // Fusing saves about a millisecond over so many elements. A short vector counts as its launches
  // do.
  constexpr double kWorthCompiling = 0x1p26, kLaunchElements = 0x1p20;
  constexpr std::size_t kMaxEntries = 256;
  const int kernels =
      program.count(Step::kApply) + program.count(Step::kMap) + (pass.stores() ? 0 : 1);
  if (kernels < 2) return nullptr;
  std::map<Form, Entry>& entries = cache().entries;
  const Form form = form_of(program, pass, context.settings().gpu);
  if (entries.size() >= kMaxEntries && entries.count(form) == 0) entries.clear();
  Entry& entry = entries[form];
  if (entry.kernel || entry.failed) return entry.kernel;
  if (compiles_at_once) finish_compiling();
  if (is_first) entry.elements += std::max(static_cast<double>(pass.slices.items), kLaunchElements);
  const bool is_worthwhile = compiles_at_once || entry.elements >= kWorthCompiling;
  const bool is_idle = !cache().latest.valid() || is_ready(cache().latest);
  if (!entry.binary.valid() && is_worthwhile && is_idle) {
    start_compiling(entry, fused_source(program, pass),
                    list_gpus()[context.settings().gpu].architecture);
  }
  if (entry.binary.valid() && (compiles_at_once || is_ready(entry.binary))) load(context, entry);
  return entry.kernel;
}

// The compiler's thread is not in a forked process, where waiting for it would never end.
void finish_compiling() {
  if (cache().latest.valid() && !in_forked_child()) cache().latest.wait();
}

void release_fused_kernels() {
  finish_compiling();
  if (!in_forked_child()) cache() = {};
}

}  // namespace gpubayes::vec
