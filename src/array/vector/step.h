// A step gives one value for each element, from those of earlier steps.
#pragma once

#include "array/distributions/kernel.h"
#include "array/vector/pass.h"

namespace gpubayes::vec {

struct Step {
  // kApply is an operation of expr/elementwise.h, and kMap a d, p, q or r function.
  enum Kind { kScalar, kLoad, kApply, kMap };

  Kind kind = kScalar;
  Type type = Type::kDouble;  // The value is rounded to this, as if it were stored.
  int formula = 0;            // It is the position in kOperations or in Families.
  Operation function = Operation::kDensity;
  Tail tail{};
  bool in_single = false;  // The distribution is computed in float.
  MissingRule missing{};
  bool warned = false;  // The user has had this step's warnings.
  double seconds = 0;   // It is one CPU thread's estimated time for an element.
  Leaf leaf{};
  int arity = 0, inputs[kMaxArguments] = {};  // The inputs are positions in the program.
  int slot = 0;                               // It is the register that holds the values.

  bool is_computed() const { return kind == kApply || kind == kMap; }
  bool draws() const { return kind == kMap && function == Operation::kDraw; }
  // This gives a load's values from that element on.
  Span values(Index first, Index count) const {
    return Span{const_cast<void*>(leaf.data), type, 0}.part(first, count);
  }
};

inline bool is_missing_scalar(const Step& step) {
  return step.kind == Step::kScalar && is_nan(step.leaf.scalar);
}

// The CPU's kernel takes a block of elements through all the steps while it is in cache. Its piece
// is a slice.
struct Interpret {
  static constexpr LaunchShape kShape = streaming_shape(kDrawGroup, true);

  const Step* steps;
  int step_count;
  Pass pass;
  double element_seconds;

  Index pieces() const { return pass.slices.count(); }
  double seconds() const { return element_seconds * static_cast<double>(pass.slices.items); }
};

// This runs a kMap step's distribution on the calling thread, and returns what Map::run() does.
bool map_on_cpu(const Step& step, const MapBlock<double>& block, Isa isa);
bool map_on_cpu(const Step& step, const MapBlock<float>& block, Isa isa);

}  // namespace gpubayes::vec
