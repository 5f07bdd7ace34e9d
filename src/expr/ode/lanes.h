// Each lane of a Real holds one unit. This file has what happens to one lane at a time: taking a
// unit, and its results and events. Generated code includes it too.
#pragma once

#include "expr/ode/job.h"
#include "expr/values.h"

namespace gpubayes::ode {

// These are a unit's own numbers. Its parameters, variables and absolute tolerances follow them.
enum Field {
  kStatus,  // An empty lane has kSolved.
  kUnit,
  kGroup,
  kChain,
  kOutput,  // This and the next are positions in the job's lists.
  kEvent,
  kTime,
  kStop,  // It is the time of the next output or event.
  kLastTime,
  kStep,
  kMaxStep,
  kInstant,     // A step this short is about the rounding of the unit's times.
  kWidening,    // It multiplies that, and grows while rounding holds a switch at its threshold.
  kSteps,       // They count from the last stop.
  kStiffness,   // It rises with each step that is near instability.
  kRejections,  // It rises with each rejected step, and falls slowly with the others.
  kHasScale,    // The absolute tolerances have been fitted to the states.
  kFields,
};

GPUBAYES_FN constexpr int unit_size(Form form) {
  return kFields + form.parameters + form.variables() + form.states;
}

// A System also has count_failure(counter), which is atomic.
template <class System, class Real>
struct Lane {
  const System& system;
  const Job& job;
  Real* units;  // It has unit_size() values.
  int number;

  GPUBAYES_FN double& element(Real& x) const { return reinterpret_cast<double*>(&x)[number]; }
  GPUBAYES_FN double& operator[](int field) const { return element(units[field]); }
  GPUBAYES_FN Index whole(Field field) const { return static_cast<Index>((*this)[field]); }
  GPUBAYES_FN double& parameter(int j) const { return (*this)[kFields + j]; }
  GPUBAYES_FN double& variable(int i) const { return parameter(system.form().parameters + i); }
  GPUBAYES_FN double& tolerance(int i) const { return variable(system.form().variables() + i); }

  // Neighbouring solves are of neighbouring chains, whose values are side by side.
  GPUBAYES_FN void take(Index solve) const {
    const Lane& own = *this;
    const Index chain = solve % job.width, rest = solve / job.width;
    const Index unit = rest % job.units, group = rest / job.units;
    own[kStatus] = kNew;
    own[kUnit] = static_cast<double>(unit);
    own[kGroup] = static_cast<double>(group);
    own[kChain] = static_cast<double>(chain);
    own[kOutput] = static_cast<double>(job.times.begin(unit));
    own[kEvent] = static_cast<double>(job.events.begin(unit));
    system.each(0, system.form().parameters,
                [&](int j) { parameter(j) = job.parameters[j].at(unit, group, chain); });
  }

  // This does all that is due at the unit's time, and finds its next stop. A result is from before
  // that time's events. Returns whether the variables have changed.
  GPUBAYES_FN bool serve(Real* report) const {
    const Lane& own = *this;
    const bool is_new = own[kStatus] == kNew;
    if (is_new) start();
    const Index unit = whole(kUnit), end = job.times.end(unit);
    const bool has_failed = own[kStatus] < kNew;
    Index output = whole(kOutput);
    for (; output < end && (has_failed || job.times.values[output] <= own[kTime]); ++output) {
      const Index row = job.times.starts == nullptr ? output * job.time_stride + unit : output;
      system.each(0, system.form().results(), [&](int j) {
        job.results[j].at(row, whole(kGroup), whole(kChain)) =
            has_failed ? vec::not_available<double>() : element(report[j]);
      });
    }
    own[kOutput] = static_cast<double>(output);
    if (output == end) {
      finish(has_failed);
      return false;
    }
    own[kStop] = job.times.values[output];
    own[kSteps] = 0;
    const bool has_changed = apply_events() || is_new;
    if (has_changed && own[kHasScale] == 0) fit_tolerances();
    return has_changed;
  }

 private:
  // A first step that is too long costs a few rejections, and needs no guess at the slope's scale.
  // Steps over a quiet stretch grow fast, and must not pass over a pulse in the forcing.
  GPUBAYES_FN void start() const {
    constexpr double kFirstStepShare = 0.01, kForcedStepShare = 1. / 64;
    const Lane& own = *this;
    const Index end = job.times.end(whole(kUnit));
    const double last = end > whole(kOutput) ? job.times.values[end - 1] : own[kTime];
    const double span = last - own[kTime];
    own[kLastTime] = last;
    own[kStep] = kFirstStepShare * span;
    own[kMaxStep] =
        system.form().is_forced ? min(job.max_step, kForcedStepShare * span) : job.max_step;
    own[kInstant] = 16 * Format<double>::epsilon * max(abs(last), abs(own[kTime]));
    // It must also outlast the rounding of a state that sets off a switch.
    constexpr double kStateInstantShare = 1e-11;
    if (system.form().states_switch) own[kInstant] = max(own[kInstant], kStateInstantShare * span);
    own[kWidening] = 1;
    own[kStiffness] = own[kRejections] = own[kHasScale] = 0;
    own[kStatus] = system.form().method == Method::kRosenbrock ? kStiff : kRunning;
  }

  GPUBAYES_FN bool apply_events() const {
    const Lane& own = *this;
    const Index first = whole(kEvent), end = job.events.end(whole(kUnit));
    Index position = first;
    for (; position < end; ++position) {
      const double* const event = job.events.values + position * kEventFields;
      if (event[kEventTime] > own[kTime]) {
        own[kStop] = min(own[kStop], event[kEventTime]);
        break;
      }
      // This looks at every variable, since an index from the data would keep them out of
      // registers.
      system.each(0, system.form().variables(), [&](int i) {
        const int states = system.form().states;
        const double changed =
            variable(i) * event[kEventFactor] + (i < states ? event[kEventAmount] : 0);
        variable(i) = i % states == event[kEventState] ? changed : variable(i);
      });
    }
    own[kEvent] = static_cast<double>(position);
    return position > first;
  }

  // An absolute tolerance is meant for values of 1 or more, and would let smaller ones be all
  // error. So it shrinks with a state's first value, or if that is 0 with the largest of them.
  GPUBAYES_FN void fit_tolerances() const {
    constexpr double kRounding = 1e-13;
    double largest = 0;
    system.each(0, system.form().states, [&](int i) { largest = max(largest, abs(variable(i))); });
    system.each(0, system.form().states, [&](int i) {
      const double given = job.tolerances[2 * i + 1];
      const double scale = variable(i) != 0 ? abs(variable(i)) : largest;
      tolerance(i) = largest > 0 ? min(given, max(given * scale, kRounding * largest)) : given;
    });
    (*this)[kHasScale] = largest > 0 ? 1 : 0;
  }

  GPUBAYES_FN void finish(bool has_failed) const {
    const Lane& own = *this;
    double status = has_failed ? own[kStatus] : double{kSolved};
    if (status == kNotFinite) {
      system.each(0, system.form().parameters + system.form().states, [&](int j) {
        if (is_nan(parameter(j))) status = kMissingInput;
      });
    }
    if (job.statuses != nullptr) job.statuses[whole(kUnit)] = status;
    if (has_failed && (job.statuses != nullptr || status != kMissingInput)) {
      system.count_failure(job.failures + whole(kGroup) * job.width + whole(kChain));
    }
    own[kStatus] = kSolved;
  }
};

}  // namespace gpubayes::ode
