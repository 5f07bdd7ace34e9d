// A program is an expression's steps, in an order in which they can run.
#pragma once

#include <string>

#include "array/distributions/call.h"
#include "array/vector/expression.h"

namespace gpubayes::vec {

// Returns the position in kOperations.
int operation_named(const std::string& name);

Step operation_step(int operation, Type type);
// The call's columns are not read.
Step distribution_step(const MapCall& call, Type type);

class Program {
 public:
  // No part of the expression may be kOverwritten. The last step gives its values.
  explicit Program(const Vector& root);

  const std::vector<Step>& steps() const { return steps_; }
  // These are the vectors that the steps come from, with null for a scalar.
  const std::vector<Vector>& sources() const { return sources_; }
  int registers() const { return registers_; }
  int count(Step::Kind kind) const;
  // Returns how many different arrays the steps load from.
  int arrays() const { return static_cast<int>(buffers_.size()); }
  bool draws() const;
  // Returns one CPU thread's estimated time for an element.
  double element_seconds() const;

 private:
  int add(const Vector& vector, Index offset);
  int append(const Step& step, const Vector& source);
  void allocate_registers();

  std::vector<Step> steps_;
  std::vector<Vector> sources_;
  // A finaliser may update a vector while the program runs, and must then leave its memory alone.
  std::vector<Buffer> buffers_;
  int registers_ = 0;
};

}  // namespace gpubayes::vec
