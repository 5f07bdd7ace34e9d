// This file builds expressions. evaluation.cpp computes them.
#include "array/vector/evaluator.h"

#include <algorithm>
#include <cmath>

#include "array/vector/bounds.h"

namespace gpubayes::vec {
namespace {

// Replaces x^2, round(x, 0) and division by a power of two with exact forms that are cheaper.
int simplify(int operation, std::vector<Argument>& arguments) {
  static const int power = operation_named("^"), round = operation_named("round"),
                   divide = operation_named("/");
  if (arguments.size() != 2 || arguments[1].vector) return operation;
  double& scalar = arguments[1].scalar;
  int exponent = 0;
  if (operation == divide && std::isnormal(1 / scalar) && std::frexp(scalar, &exponent) == 0.5) {
    scalar = 1 / scalar;
    return operation_named("*");
  }
  if (!(operation == power && scalar == 2) && !(operation == round && scalar == 0))
    return operation;
  arguments.pop_back();
  return operation_named(operation == power ? "square" : "nearest");
}

}  // namespace

Evaluator::Evaluator(const Settings& settings, Hooks hooks)
    : hooks_(hooks), context_(settings, hooks.collect) {}

// The devices round differently, so a vector is computed on the one that it was made for.
Vector Evaluator::adopt(const Vector& x) const {
  if (x->pool == &context_.pool()) return x;
  const Array array = x->form == Expression::kStored
                          ? x->array
                          : Evaluator(x->pool->on_device(context_.settings()), hooks_).store(x);
  return stored_vector(context_.adopt(array));
}

Vector Evaluator::apply(int operation, std::vector<Argument> arguments, Type type,
                        Index length) const {
  const Step step = operation_step(simplify(operation, arguments), type);
  return compute(step, std::move(arguments), length);
}

Vector Evaluator::map(const MapCall& call, std::vector<Argument> arguments, Type type) const {
  return compute(distribution_step(call, type), std::move(arguments), call.length);
}

Vector Evaluator::cast(const Vector& x, Type type) const {
  static const int copy = operation_named("as.double");
  if (x->type == type) return x;
  return apply(copy, {{x}}, type, x->length);
}

Vector Evaluator::compute(const Step& step, std::vector<Argument> arguments, Index length) const {
  // A pending vector keeps its operands' memory from the pool.
  constexpr int kMaxArrays = 6;
  constexpr double kCrowdedShare = 0.5;
  for (Argument& argument : arguments) recycle(argument, length);
  Vector x = std::make_shared<Expression>(Expression{
      Expression::kComputed, &context_.pool(), step.type, length, {}, step, std::move(arguments)});
  if (length < kMinPendingLength && x->is_shallow()) {
    store(x);
    return x;
  }
  const Program program = program_of(x, false);
  const int arrays = program.arrays();
  if (length < kMinPendingLength) {
    store(x);
  } else if (arrays > kMaxArrays ||
             (arrays > 0 && context_.pool().usage().used > kCrowdedShare * context_.room())) {
    store_if_room(x, 1);
  }
  if (x->form != Expression::kStored && can_warn(step)) give_warnings(x, program);
  return x;
}

void Evaluator::recycle(Argument& argument, Index length) const {
  if (!argument.vector || argument.vector->length >= length) return;
  const Array array = store(argument.vector);
  if (array.span.length > 1) {
    argument.vector = stored_vector(context_.stride(array, 0, 1, length));
    return;
  }
  argument = {nullptr, not_available<double>()};
  array.download({&argument.scalar, Type::kDouble, array.span.length}, context_.settings());
}

// Unless bounds rule the warnings out, the vector is computed now, even if it is too long to store.
void Evaluator::give_warnings(const Vector& x, const Program& program) const {
  constexpr double kMaxShare = 0.5;
  if (is_silent(program)) return;
  // An array that has been read before will be read again, so its range is worth a pass.
  bool learnt = false;
  for (std::size_t s = 0; s < program.steps().size(); ++s) {
    const Vector& source = program.sources()[s];
    if (program.steps()[s].kind != Step::kLoad || source->measured || source->reads < 2) continue;
    measure(source);
    learnt = true;
  }
  if (!(learnt && is_silent(program)) && !store_if_room(x, kMaxShare)) measure(x);
}

void Evaluator::measure(const Vector& x) const {
  const Accumulator<double> range = reduce(x, {Fold::kRange});
  x->measured = {range.state.first, range.state.second, range.missing > 0,
                 x->type == Type::kLogical};
  x->step.warned = true;
}

Vector Evaluator::view(const Vector& x, Range range) const {
  const bool nested = x->form == Expression::kSlice;
  return std::make_shared<Expression>(Expression{Expression::kSlice,
                                                 x->pool,
                                                 x->type,
                                                 range.count,
                                                 {},
                                                 {},
                                                 {{nested ? x->arguments[0].vector : x}},
                                                 range.begin + (nested ? x->start : 0)});
}

Vector Evaluator::slice(const Vector& x, Range range) const {
  if (range.count == x->length) return x;
  const Program program = program_of(x, false);
  // Draws are made in groups, so a slice that starts within one is taken from stored values.
  const Index skipped = range.begin % kDrawGroup;
  const bool is_small = range.count < x->length / 2;
  Vector whole = x;
  if (skipped != 0 && program.draws()) {
    if (is_small) {
      whole = view(x, {range.begin - skipped, range.count + skipped});
      range.begin = skipped;
    }
    store(whole);
  }
  Vector part = view(whole, range);
  // A small part must not keep the memory of the whole.
  const bool is_minor = range.count < part->arguments[0].vector->length / 2;
  if (range.count < kMinPendingLength || (is_minor && program.count(Step::kLoad) > 0)) store(part);
  return part;
}

// R does not say when a temporary has died, so the old vector may always have holders. An update
// in place therefore leaves it the elements that it lost. Where those would be many, writing a new
// vector costs no more.
Vector Evaluator::replace(const Vector& x, Range range, Argument value, Type type) const {
  constexpr int kMaxUpdates = 256;
  static const int copy = operation_named("as.double");
  const bool fits = value.vector && value.vector->length == range.count;
  Vector values =
      fits ? cast(value.vector, type) : apply(copy, {std::move(value)}, type, range.count);
  const Vector old = cast(x, type);
  if (range.count == old->length) return values;
  store(old);
  const bool is_small = old->length >= kMinPendingLength && old->updates < kMaxUpdates &&
                        old->saved + range.count <= old->length / 4;
  if (is_small) {
    const Program replacement(stored_vector(store(values)));
    const Array saved = store(view(old, range));
    if (old->form == Expression::kStored && old->array.buffer.use_count() == 1) {
      Vector updated = stored_vector(old->array);
      updated->updates = old->updates + 1;
      updated->saved = old->saved + range.count;
      old->form = Expression::kOverwritten;
      old->array = saved;
      old->arguments = {{updated}};
      old->start = range.begin;
      // This comes last, so that the old vector survives an interruption.
      write_silently(replacement, updated->array.span.part(range.begin, range.count));
      return updated;
    }
  }
  const Array result = context_.allocate(type, old->length);
  // These plain copies wait for the GPU, which is therefore never more than one update behind.
  for (const Range kept : {Range{0, range.begin}, Range{range.end(), old->length - range.end()}}) {
    start_writing(view(old, kept), result.span.part(kept.begin, kept.count));
  }
  start_writing(values, result.span.part(range.begin, range.count));
  return stored_vector(result);
}

}  // namespace gpubayes::vec
