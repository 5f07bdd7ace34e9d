// A step is tried on the host, at the corners of its arguments' bounds and near 0. Where a
// function's domain is convex, that shows whether it can fail. Where it is monotone on each side of
// 0, that also gives its range.
#include "array/vector/bounds.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "array/vector/runner.h"
#include "expr/elementwise.h"

namespace gpubayes::vec {
namespace {

using Inputs = std::vector<Bounds>;

Bounds between(double low, double high) { return {low, high}; }

Bounds join(const Bounds& a, const Bounds& b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high), a.may_be_missing || b.may_be_missing,
          a.whole && b.whole};
}

Bounds of_number(double x) {
  if (std::isnan(x)) return {infinity<double>(), -infinity<double>(), true, true};
  return {x, x, false, x == std::floor(x)};
}

struct Trial {
  Bounds values = of_number(not_a_number<double>());
  Flags flags = 0;
};

Trial try_corners(Step step, const Inputs& inputs) {
  std::vector<std::vector<double>> points;
  Index count = 1;
  bool may_be_missing = false;
  for (const Bounds& input : inputs) {
    std::vector<double>& own = points.emplace_back(1, input.low);
    if (input.high != input.low) own.push_back(input.high);
    // A formula may answer at 0, 1 or infinity before it looks at its other arguments.
    const double ordinary = input.whole ? 1 : 0.5;
    for (const double point : {-ordinary, 0.0, ordinary}) {
      if (input.low < point && point < input.high) own.push_back(point);
    }
    count *= static_cast<Index>(own.size());
    may_be_missing = may_be_missing || input.may_be_missing;
  }
  std::vector<double> columns((step.arity + 1) * count);
  std::array<Step, kMaxArguments + 1> steps;
  for (Index a = 0, run = 1; a < step.arity; run *= static_cast<Index>(points[a++].size())) {
    for (Index i = 0; i < count; ++i) {
      columns[a * count + i] = points[a][i / run % static_cast<Index>(points[a].size())];
    }
    steps[a].kind = Step::kLoad;
    steps[a].leaf.data = &columns[a * count];
    steps[a].slot = step.inputs[a] = static_cast<int>(a);
  }
  step.slot = step.arity;
  step.warned = false;
  steps[step.arity] = step;
  double* const values = &columns[step.arity * count];

  Trial trial;
  trial.flags = run_on_host(steps.data(), step.arity + 1, {values, Type::kDouble, count});
  trial.values.may_be_missing = may_be_missing;
  for (Index i = 0; i < count; ++i) trial.values = join(trial.values, of_number(values[i]));
  trial.values.whole = false;
  return trial;
}

bool is_among(const Step& step, const std::set<std::string>& names) {
  return names.count(kOperations[step.formula].name) != 0;
}

Bounds operation_bounds(const Step& step, const Inputs& x) {
  static const std::set<std::string> closed{"as.double", "+", "-", "*", "negate", "square", "abs"},
      rounding{"sign", "floor", "ceiling", "trunc", "nearest"},
      monotone{"sqrt", "exp",  "expm1", "log",  "log1p", "log2",  "log10", "asin",
               "acos", "atan", "sinh",  "cosh", "tanh",  "asinh", "acosh", "atanh"},
      waves{"sin", "cos", "sinpi", "cospi"};
  const std::string name = kOperations[step.formula].name;
  if (step.type == Type::kLogical) return {0, 1, true, true};
  if (name == "ifelse") {
    const Bounds either = join(x[1], x[2]);
    const Bounds stored = try_corners(operation_step(0, step.type), {either}).values;
    return {stored.low, stored.high, true, either.whole};
  }
  if (is_among(step, waves)) return between(-1, 1);
  const bool divides = name == "/" && (x[1].low > 0 || x[1].high < 0);
  const bool raises = name == "^" && x[0].low >= 0;
  if (!divides && !raises && !is_among(step, closed) && !is_among(step, rounding) &&
      !is_among(step, monotone)) {
    return {};
  }
  const Trial trial = try_corners(step, x);
  if (trial.flags != 0) return {};
  Bounds bounds = trial.values;
  const auto is_whole = [](const Bounds& input) { return input.whole; };
  bounds.whole = is_among(step, rounding) ||
                 (is_among(step, closed) && std::all_of(x.begin(), x.end(), is_whole));
  return bounds;
}

// No draw will be beyond the quantiles of so small a probability.
Trial try_draws(Step step, Inputs parameters) {
  constexpr double kNever = 1e-30;
  step.function = Operation::kQuantile;
  step.missing.draws = false;
  ++step.arity;
  parameters.insert(parameters.begin(), of_number(kNever));
  step.tail = {true, false};
  const Trial lower = try_corners(step, parameters);
  step.tail = {false, false};
  const Trial upper = try_corners(step, parameters);
  return {join(lower.values, upper.values), lower.flags | upper.flags};
}

Bounds distribution_bounds(const Step& step, const Inputs& x) {
  const Bounds any;
  if (step.function == Operation::kDensity) return step.tail.logged ? any : between(0, any.high);
  if (step.function == Operation::kCdf)
    return step.tail.logged ? between(any.low, 0) : between(0, 1);
  const Trial trial = step.draws() ? try_draws(step, x) : try_corners(step, x);
  Bounds bounds = trial.flags == 0 ? trial.values : any;
  bounds.whole = step.missing.counts;
  return bounds;
}

Inputs inputs_of(const Step& step, const std::vector<Bounds>& bounds) {
  Inputs inputs;
  for (int a = 0; a < step.arity; ++a) inputs.push_back(bounds[step.inputs[a]]);
  return inputs;
}

// The last step is left out.
std::vector<Bounds> bounds_of(const Program& program) {
  std::vector<Bounds> bounds;
  for (std::size_t s = 0; s + 1 < program.steps().size(); ++s) {
    const Step& step = program.steps()[s];
    const Vector& source = program.sources()[s];
    if (step.kind == Step::kScalar) {
      bounds.push_back(of_number(step.leaf.scalar));
    } else if (source->measured) {
      bounds.push_back(*source->measured);
    } else if (step.kind == Step::kLoad) {
      bounds.push_back(step.type == Type::kLogical ? Bounds{0, 1, true, true} : Bounds{});
    } else {
      const Inputs inputs = inputs_of(step, bounds);
      bounds.push_back(step.kind == Step::kApply ? operation_bounds(step, inputs)
                                                 : distribution_bounds(step, inputs));
    }
  }
  return bounds;
}

}  // namespace

bool can_warn(const Step& step) {
  return step.kind == Step::kMap ||
         (step.kind == Step::kApply && (kOperations[step.formula].flags & kWarns) != 0);
}

bool is_silent(const Program& program) {
  static const std::set<std::string> with_poles{"gamma", "digamma", "trigamma"};
  const Step& step = program.steps().back();
  const Inputs x = inputs_of(step, bounds_of(program));
  if (step.kind == Step::kApply) {
    if (is_among(step, {"tanpi"}) || (is_among(step, with_poles) && x[0].low <= 0)) return false;
    return try_corners(step, x).flags == 0;
  }
  // Corners say nothing of fractions. A count's distribution and quantile functions take any point.
  const bool takes_any_point = !step.draws() && !step.missing.density;
  for (int a = 0; a < step.arity; ++a) {
    if (step.draws() && x[a].may_be_missing) return false;
    const bool may_be_fraction = x[a].low != x[a].high && !x[a].whole;
    if (step.missing.counts && may_be_fraction && !(a == 0 && takes_any_point)) return false;
  }
  return try_corners(step, x).flags == 0;
}

}  // namespace gpubayes::vec
