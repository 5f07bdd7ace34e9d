// Forward-mode differentiation of scalar nodes.
#pragma once

#include "expr/ode/equations.h"

namespace gpubayes::ode {

// It finds the results' nodes once, for any number of directions.
class ForwardSweep {
 public:
  explicit ForwardSweep(const Values& results);

  const std::vector<int>& nodes() const { return nodes_; }
  // The seeds are the tangents of some states, by their nodes' numbers. This returns the results'.
  Values tangents(const std::map<int, Value>& seeds) const;

 private:
  // An operation of fewer than three operands repeats one.
  struct Operation {
    int id, first, middle, last;
    bool is_sum;
  };

  Values results_;
  std::vector<int> nodes_;
  std::vector<Operation> operations_;
};

}  // namespace gpubayes::ode
