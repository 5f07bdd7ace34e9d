// This file computes expressions. evaluator.cpp builds them.
#include <algorithm>

#include "array/vector/evaluator.h"
#include "array/vector/runner.h"
#include "base/error.h"

namespace gpubayes::vec {
namespace {

// Storing pays once the time spent on computing a vector again would have covered it.
bool is_worth_storing(const Vector& x) {
  constexpr double kReadSeconds = 0.5e-9, kStoreSeconds = 1.5e-9;
  return x->reads > 0 && x->reads * (Program(x).element_seconds() - kReadSeconds) >= kStoreSeconds;
}

// This lists each vector of the expression once, after all that use it.
std::vector<Vector> from_the_top(const Vector& root) {
  std::vector<Vector> order;
  const auto visit = [&](const Vector& x, const auto& again) -> void {
    if (x->form == Expression::kStored) return;
    if (std::find(order.begin(), order.end(), x) != order.end()) return;
    for (const Argument& argument : x->arguments) {
      if (argument.vector && x->form != Expression::kOverwritten) again(argument.vector, again);
    }
    order.push_back(x);
  };
  visit(root, visit);
  std::reverse(order.begin(), order.end());
  return order;
}

}  // namespace

// Afterwards a program can be made of the vector.
void Evaluator::prepare(const Vector& x, bool stores_rereads) const {
  constexpr double kMaxShare = 0.25;
  if (x->form == Expression::kStored || (x->reads == 0 && x->is_shallow())) return;
  const std::vector<Vector> parts = from_the_top(x);
  // Restoring one part may run a finaliser that overwrites another, so this then starts again.
  for (const Vector& part : parts) {
    if (part->form != Expression::kOverwritten) continue;
    restore(part);
    return prepare(x, stores_rereads);
  }
  if (!stores_rereads) return;
  for (const Vector& part : parts) {
    if (part->form != Expression::kComputed || x->length < part->length / 2) continue;
    if (is_worth_storing(part) && store_if_room(part, kMaxShare)) return prepare(x, true);
  }
}

// While the program is too long, its longest argument is stored. Even one that once fitted may be,
// because two equal slices are one step only until one of them is stored.
Program Evaluator::program_of(const Vector& x, bool stores_rereads) const {
  for (;;) {
    prepare(x, stores_rereads);
    Program program(x);
    if (program.steps().size() <= kMaxSteps) return program;
    const auto size = [](const Argument& argument) {
      return argument.vector ? Program(argument.vector).steps().size() : 0;
    };
    const auto is_shorter = [&](const Argument& a, const Argument& b) { return size(a) < size(b); };
    store(Vector(std::max_element(x->arguments.begin(), x->arguments.end(), is_shorter)->vector));
  }
}

// This copies the vector that now has the memory, and undoes the updates from the last to the
// first.
void Evaluator::restore(const Vector& x) const {
  const Array result = context_.allocate(x->type, x->length);
  std::vector<Vector> versions{x};
  while (versions.back()->form == Expression::kOverwritten) {
    versions.push_back(versions.back()->arguments[0].vector);
  }
  for (auto version = versions.rbegin(); version != versions.rend(); ++version) {
    const Array& array = (*version)->array;
    const Index start = version == versions.rbegin() ? 0 : (*version)->start;
    write_silently(Program(stored_vector(array)), result.span.part(start, array.span.length));
  }
  x->become(result);
}

bool Evaluator::store_if_room(const Vector& x, double share) const {
  const double room = context_.room();
  if (x->bytes() > share * room || context_.pool().usage().used + x->bytes() > room) return false;
  try {
    store(x);
  } catch (const NoRoom&) {
    return false;
  }
  return true;
}

Array Evaluator::store(const Vector& x) const {
  if (x->form == Expression::kOverwritten) restore(x);
  if (x->form == Expression::kStored) return x->array;
  Array result = context_.allocate(x->type, x->length);
  x->reads = 0;
  const Program program = program_of(x, true);
  const Flags flags = write_silently(program, result.span);
  x->become(result);
  finish(program, x->length, flags);
  x->reads = 0;
  return result;
}

// The GPU may still be writing when this returns, so that R can build the next expression
// meanwhile.
void Evaluator::start_writing(const Vector& x, Span to) const {
  const Program program = program_of(x, true);
  finish(program, to.length, write_silently(program, to, false));
}

Flags Evaluator::write_silently(const Program& program, Span to, bool waits) const {
  // A GPU block takes a few tiles, to pay for setting up its distributions.
  const Index slice = context_.on_gpu() ? 4 * Slices::kStep : kDrawGroup;
  const Pass whole{0, {to.length, slice}, to, {}, nullptr, nullptr};
  return run_passes(context_, program, whole, hooks_.check_interrupt,
                    waits ? [](const Pass& /*pass*/) {} : PassDone());
}

// The slices are merged in order, so the result does not depend on how they are cut into passes.
Accumulator<double> Evaluator::reduce(const Vector& x, Folding folding) const {
  // A longer vector has the same slices as one of this length, and more of them.
  constexpr Index kLongestSliced = Index{1} << 27;
  const Program program = program_of(x, true);
  const Index slice = Slices::of(std::min(x->length, kLongestSliced)).length;
  const Pass whole{0, {x->length, slice}, {}, folding, context_.accumulators(), nullptr};
  Flags flags = 0;
  const Accumulator<double> result = with_fold(folding, [&](auto fold) {
    using Kind = decltype(fold);
    Accumulator<double> total = empty_accumulator<Kind>();
    flags = run_passes(context_, program, whole, hooks_.check_interrupt, [&](const Pass& pass) {
      for (int s = 0; s < pass.slices.count(); ++s)
        total = Merge<Kind>()(total, pass.accumulators[s]);
    });
    total.state = Kind::result(total.state);
    return total;
  });
  finish(program, x->length, flags);
  return result;
}

// If a step warns although its bounds said that it would not, the warning comes late, but it comes.
void Evaluator::finish(const Program& program, Index length, Flags flags) const {
  constexpr int kMaxReads = 1000;
  for (const Vector& source : program.sources()) {
    if (!source || length < source->length / 2) continue;
    source->reads = std::min(source->reads + 1, kMaxReads);
    if (length == source->length && flags != 0) source->step.warned = true;
  }
  if (flags != 0) hooks_.warn(flags);
}

}  // namespace gpubayes::vec
