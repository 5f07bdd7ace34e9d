#include "array/vector/program.h"

#include <algorithm>
#include <numeric>

#include "array/distributions/families.h"
#include "base/error.h"
#include "expr/elementwise.h"

namespace gpubayes::vec {

int operation_named(const std::string& name) {
  for (const OperationTraits& operation : kOperations) {
    if (name == operation.name) return static_cast<int>(&operation - kOperations);
  }
  throw Error("A gpu_vector has no operation `" + name + "`.\nUse as.numeric() first.");
}

Step operation_step(int operation, Type type) {
  constexpr double kArithmeticSeconds = 0.25e-9, kSeriesSeconds = 1.5e-9, kLibrarySeconds = 10e-9;
  static const int exp = operation_named("exp"), expm1 = operation_named("expm1");
  const int flags = kOperations[operation].flags;
  const bool is_series = (flags & kWarns) != 0 || operation == exp || operation == expm1;
  Step step{Step::kApply, type, operation};
  step.seconds = (flags & kScalar) != 0 ? kLibrarySeconds
                 : is_series            ? kSeriesSeconds
                                        : kArithmeticSeconds;
  step.arity = kOperations[operation].arity;
  return step;
}

Step distribution_step(const MapCall& call, Type type) {
  Step step{Step::kMap, type, call.family, call.operation, call.tail};
  step.in_single = type == Type::kSingle && call.has_flag(kSingle);
  step.missing = {step.draws(), call.has_flag(kCounts), call.operation == Operation::kDensity};
  step.seconds = call.element_seconds();
  step.leaf.key = call.key;
  step.arity = call.arity;
  return step;
}

Program::Program(const Vector& root) {
  constexpr std::size_t kUsualSteps = 4;
  steps_.reserve(kUsualSteps);
  sources_.reserve(kUsualSteps);
  add(root, 0);
  allocate_registers();
}

int Program::count(Step::Kind kind) const {
  const auto has_kind = [&](const Step& step) { return step.kind == kind; };
  return static_cast<int>(std::count_if(steps_.begin(), steps_.end(), has_kind));
}

bool Program::draws() const {
  return std::any_of(steps_.begin(), steps_.end(), [](const Step& step) { return step.draws(); });
}

double Program::element_seconds() const {
  return std::accumulate(steps_.begin(), steps_.end(), 0.0,
                         [](double total, const Step& step) { return total + step.seconds; });
}

// A slice is no step. It moves the loads and draws beneath it along.
int Program::add(const Vector& vector, Index offset) {
  if (vector->form == Expression::kSlice) {
    return add(vector->arguments[0].vector, offset + vector->start);
  }
  for (std::size_t s = 0; s < steps_.size(); ++s) {
    if (sources_[s] == vector && steps_[s].leaf.offset == offset) return static_cast<int>(s);
  }
  if (vector->form == Expression::kStored) {
    constexpr double kLoadSeconds = 0.5e-9;
    Step load{Step::kLoad, vector->type};
    load.seconds = kLoadSeconds;
    load.leaf.data = vector->array.span.part(offset, 0).data;
    const Buffer& buffer = vector->array.buffer;
    if (std::find(buffers_.begin(), buffers_.end(), buffer) == buffers_.end())
      buffers_.push_back(buffer);
    load.leaf.offset = offset;
    return append(load, vector);
  }
  if (vector->form == Expression::kOverwritten) {
    throw Error("A finaliser updated a gpu_vector that was in use. Repeat the call.");
  }
  Step step = vector->step;
  step.leaf.offset = offset;
  for (int a = 0; a < step.arity; ++a) {
    const Argument& argument = vector->arguments[a];
    Step scalar;
    scalar.leaf.scalar = argument.scalar;
    step.inputs[a] = argument.vector ? add(argument.vector, offset) : append(scalar, nullptr);
  }
  return append(step, vector);
}

int Program::append(const Step& step, const Vector& source) {
  steps_.push_back(step);
  sources_.push_back(source);
  return static_cast<int>(steps_.size()) - 1;
}

// A scalar keeps its register throughout. A step never writes over its own inputs.
void Program::allocate_registers() {
  const auto count = static_cast<int>(steps_.size());
  if (count > kMaxSteps) return;
  int last_use[kMaxSteps] = {}, free[kMaxSteps] = {}, free_count = 0;
  for (int s = 0; s < count; ++s) {
    for (int a = 0; a < steps_[s].arity; ++a) last_use[steps_[s].inputs[a]] = s;
  }
  for (int s = 0; s < count; ++s) {
    Step& step = steps_[s];
    step.slot = step.kind == Step::kScalar || free_count == 0 ? registers_++ : free[--free_count];
    for (int a = 0; a < step.arity; ++a) {
      const int input = step.inputs[a];
      if (last_use[input] != s || steps_[input].kind == Step::kScalar) continue;
      free[free_count++] = steps_[input].slot;
      last_use[input] = -1;
    }
  }
}

}  // namespace gpubayes::vec
