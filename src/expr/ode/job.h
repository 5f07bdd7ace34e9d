// What a kernel needs to solve one system of differential equations for many units. Generated code
// includes this file too.
#pragma once

#include "gpubayes/math/lanes.h"

namespace gpubayes::ode {

// A system is these functions of the time, the variables and the parameters. The variables are the
// states, and then their sensitivities in each direction in turn.
enum Part {
  kStart,     // It gives the first variables, and then the first time.
  kSlope,     // It gives the variables' derivatives in time.
  kJacobian,  // Row i has the derivatives of slope i in the states and in time. It skips zeros.
  kSwitch,    // It gives the time left until the slope next switches, and that one's sensitivities.
  kReport,    // It gives the result's columns, and then their sensitivities.
  kParts,
};

enum class Method { kAutomatic, kFehlberg, kRosenbrock };

struct Form {
  int states, directions, parameters, columns;
  Method method;
  bool switches;       // The slope jumps or bends at times that kSwitch foresees.
  bool states_switch;  // A state sets off some of those.
  bool is_forced;      // It depends on time in other ways too.

  GPUBAYES_FN constexpr int variables() const { return states * (1 + directions); }
  GPUBAYES_FN constexpr int results() const { return columns * (1 + directions); }
};

// R/ode-result.R has words for the failures, in this order.
enum Status {
  kSolved,
  kMissingInput,
  kNotFinite,
  kStepTooSmall,
  kTooManySteps,
  kStopped,
  // These last only while a lane has the unit.
  kNew,
  kRunning,
  kStiff,
};

// Chains are in groups, as in expr/instructions.h. A column that all rows share has a stride of 0.
struct Column {
  double* values;
  Index stride, group_stride;

  GPUBAYES_FN double& at(Index row, Index group, Index chain) const {
    return values[group * group_stride + row * stride + chain];
  }
};

// An event sets a state to `factor` times itself plus `amount`.
enum EventField { kEventTime, kEventState, kEventFactor, kEventAmount, kEventFields };

// A list has each unit's items in the order of time. Without `starts`, all units share its `count`
// items. With them, a unit's begin at its start less `base`.
struct List {
  const double *values, *starts;
  Index count, base;

  GPUBAYES_FN Index begin(Index unit) const {
    return starts == nullptr ? 0 : static_cast<Index>(starts[unit]) - base;
  }
  GPUBAYES_FN Index end(Index unit) const { return starts == nullptr ? count : begin(unit + 1); }
};

struct Job {
  Index units;
  int width, groups;  // These are 1 unless there are chains.
  const Column *parameters, *results;
  List times, events;
  const double* tolerances;  // Each state has a relative and an absolute one.
  double max_step, max_steps;
  bool follows_small_states;  // A state below its absolute tolerance keeps some of its digits.
  double* statuses;           // Each unit leaves its Status here, unless this is null.
  // Each chain counts its failed units. Without `statuses`, those with a missing input are left
  // out, since an earlier failure gives a chain such inputs.
  U64* failures;
  const U64* stop;    // Units end early once this is not 0. It may be null.
  Index time_stride;  // If the times are shared, a unit's rows of results are this far apart.

  GPUBAYES_FN Index solves() const { return units * width * groups; }
};

}  // namespace gpubayes::ode
