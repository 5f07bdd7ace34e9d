// The GPU's way without a compiler runs a precompiled kernel for each step.
#pragma once

#include <array>

#include "array/vector/context.h"
#include "array/vector/program.h"

namespace gpubayes::vec {

// It keeps its scratch memory from one pass of a program to the next.
class Stepwise {
 public:
  Stepwise(const Context& context, const Program& program, bool stores);

  // Returns the most elements that a pass should have, for the sake of memory.
  Index pass_length() const { return pass_length_; }
  // No pass may be longer than the first.
  Flags run(const Pass& pass);

 private:
  Flags launch_steps();
  Flags apply(const Step& step, Span result);
  template <class Scalar>
  Flags map(const Step& step, Span result);
  template <class Launch>
  Flags flags_of(Launch launch);
  Span scratch(Array& array, Type type) const;
  void copy(Span from, Span to) const;
  Index count() const { return pass_.slices.items; }

  const Context& context_;
  const std::vector<Step>& steps_;
  Index pass_length_;
  Pass pass_{};
  bool defers_flags_ = false, has_flagged_ = false;
  std::array<Operand, kMaxSteps> operands_{};
  std::array<Array, kMaxSteps> registers_;
  std::array<Array, kMaxArguments + 1> converted_;
};

}  // namespace gpubayes::vec
