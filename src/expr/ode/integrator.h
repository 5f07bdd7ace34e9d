// An integrator takes a step in all its lanes at once, each of its own length. Generated code
// includes this file too.
#pragma once

#include "expr/ode/lanes.h"
#include "expr/ode/methods.h"

namespace gpubayes::ode {

// An integrator's memory has this many Reals.
template <class Stepper>
GPUBAYES_FN constexpr Index integrator_size(Form form) {
  return unit_size(form) + 4 * form.variables() + 1 + form.directions + form.states +
         form.results() + Stepper::scratch_size(form);
}

template <class Stepper, class System, class Real>
class Integrator {
 public:
  using Mask = MaskOf<Real>;

  GPUBAYES_FN Integrator(const System& system, const Job& job, Real* memory)
      : system_(system), job_(job), own_(memory) {
    system.each(0, unit_size(form()), [&](int i) { own_[i] = Real(0); });
  }

  GPUBAYES_FN Lane<System, Real> lane(int number) const { return {system_, job_, own_, number}; }
  GPUBAYES_FN Mask has_status(Status status) const {
    return own_[kStatus] == static_cast<double>(status);
  }

  // This calls body(lane) for the lanes of the mask.
  template <class Body>
  GPUBAYES_FN void each_lane(Mask mask, Body body) const {
    if (!any(mask)) return;
    Real flags = select(mask, Real(1), Real(0));
    for (int number = 0; number < Lanes<Real>::width; ++number) {
      if (lane(number).element(flags) != 0) body(lane(number));
    }
  }

  // The lane must be empty. It goes on with the unit that has the values unit[0], unit[1], ...
  template <class Unit>
  GPUBAYES_FN void adopt(Lane<System, Real> to, const Unit& unit) {
    system_.each(0, unit_size(form()), [&](int i) { to[i] = unit[i]; });
    to[kStatus] = kRunning;
    to[kSteps] = to[kRejections] = 0;
    is_slope_stale_ = true;
  }

  // Afterwards each lane is empty, stiff, or running and short of its stop.
  GPUBAYES_FN void settle() {
    const Mask is_new = has_status(kNew);
    if (any(is_new)) {
      Real* const first = next();  // The first time runs on into error().
      run<kStart>(own_[kTime], variables(), first);
      copy_where(is_new, first, variables());
      own_[kTime] = select(is_new, first[form().variables()], own_[kTime]);
    }
    const Mask is_due =
        !has_status(kSolved) && !(has_status(kRunning) && own_[kTime] < own_[kStop]);
    if (!any(is_due)) return;
    run<kReport>(own_[kTime], variables(), report());
    each_lane(is_due, [&](Lane<System, Real> due) {
      if (due.serve(report())) is_slope_stale_ = true;
    });
  }

  GPUBAYES_FN void step() {
    if (is_slope_stale_) refresh_slope();
    const Mask is_running = has_status(kRunning);
    const Real time = own_[kTime];
    Mask crosses(false);
    const Real end = choose_end(crosses);
    const Trial<Real> trial{time,    end,    own_ + kFields, variables(),
                            slope(), next(), error(),        scratch()};
    Stepper::attempt(system_, trial);
    run<kSlope>(end, next(), next_slope());
    const Real ratio = error_ratio(end - time);
    const Mask accepted = is_running && (ratio <= 1 || (crosses && is_finite(ratio)));
    resize_step(end - time, ratio, accepted, crosses);
    if constexpr (Stepper::kIsExplicit) note_stiffness(trial, accepted);
    if (form().directions > 0 && any(accepted && crosses)) shift_sensitivities(accepted && crosses);
    copy_where(accepted, next(), variables());
    copy_where(accepted, next_slope(), slope());
    own_[kTime] = select(accepted, end, time);
    own_[kSteps] = own_[kSteps] + 1;
    judge_progress(is_running && !accepted);
  }

  GPUBAYES_FN void set_status(Mask where, Status status) const {
    own_[kStatus] =
        select(where && has_status(kRunning), Real(static_cast<int>(status)), own_[kStatus]);
  }

 private:
  static constexpr double kManyRejections = 16;

  GPUBAYES_FN Form form() const { return system_.form(); }
  GPUBAYES_FN Real* variables() const { return own_ + kFields + form().parameters; }
  GPUBAYES_FN Real* tolerances() const { return variables() + form().variables(); }
  GPUBAYES_FN Real* slope() const { return own_ + unit_size(form()); }
  GPUBAYES_FN Real* next_slope() const { return slope() + form().variables(); }
  GPUBAYES_FN Real* next() const { return next_slope() + form().variables(); }
  GPUBAYES_FN Real* error() const { return next() + form().variables(); }
  GPUBAYES_FN Real* next_switch() const { return error() + form().variables(); }
  GPUBAYES_FN Real* weights() const { return next_switch() + 1 + form().directions; }
  GPUBAYES_FN Real* report() const { return weights() + form().states; }
  GPUBAYES_FN Real* scratch() const { return report() + form().results(); }

  template <Part part>
  GPUBAYES_FN void run(Real time, const Real* at, Real* results) const {
    system_.template run<part>(time, at, own_ + kFields, results);
  }

  GPUBAYES_FN void copy_where(Mask mask, const Real* from, Real* to) const {
    system_.each(0, form().variables(), [&](int i) { to[i] = select(mask, from[i], to[i]); });
  }

  // The other lanes get the slopes that they had.
  GPUBAYES_FN void refresh_slope() {
    run<kSlope>(own_[kTime], variables(), slope());
    Mask is_usable(true);
    system_.each(0, form().variables(), [&](int i) {
      is_usable = is_usable && is_finite(slope()[i]) && is_finite(variables()[i]);
    });
    set_status(!is_usable, kNotFinite);
    is_slope_stale_ = false;
  }

  // No step passes a stop. Nor does one pass a switch, but for a step of an instant that `crosses`
  // it.
  GPUBAYES_FN Real choose_end(Mask& crosses) const {
    constexpr double kStretch = 1.05;  // This spares a sliver of a step before the stop.
    constexpr double kMaxWidening = 0x1p26;
    const Real time = own_[kTime], length = min(own_[kStep], own_[kMaxStep]);
    const Real end = select(time + kStretch * length < own_[kStop], time + length, own_[kStop]);
    if (!form().switches) return end;
    run<kSwitch>(time, variables(), next_switch());
    const Real left = next_switch()[0], instant = own_[kInstant] * own_[kWidening];
    crosses = left <= 2 * instant;
    own_[kWidening] = select(left == 0, min(4 * own_[kWidening], Real(kMaxWidening)), Real(1));
    return min(end, time + (left + select(crosses, instant, -instant)));
  }

  // Returns the largest error over its tolerance, which is infinite if anything is not finite.
  // Sensitivities have looser ones. Those seldom bind, but keep them stable where the states rest.
  GPUBAYES_FN Real error_ratio(Real length) const {
    constexpr double kSensitivityWeight = 0.01;
    Real largest(0), zero(0);
    system_.each(0, form().variables(), [&](int i) {
      const int state = i % form().states;
      const Real size = max(abs(variables()[i]), abs(next()[i]));
      const Real relative = job_.tolerances[2 * state] * size;
      Real absolute = tolerances()[state];
      if (i == state && job_.follows_small_states) absolute = small_tolerance(i, relative, length);
      const Real weight = 1 / (relative + absolute);
      const Real ratio = abs(error()[i]) * weight;
      if (i == state) weights()[i] = weight;
      largest = max(largest, i == state ? ratio : kSensitivityWeight * ratio);
      zero = mul_add(Real(0), ratio + next()[i] + next_slope()[i], zero);
    });
    return select(zero == 0, largest, infinity<Real>());
  }

  // A state that falls below its absolute tolerance may grow back, or have its logarithm taken. So
  // it gets a loose relative one. No step could meet that for a state that is leaving 0, or for one
  // that is all rounding, which shows in many rejections.
  GPUBAYES_FN Real small_tolerance(int state, Real relative, Real length) const {
    constexpr double kLooser = 100, kLeastShare = 1e-100, kLeastInstants = 1000;
    const Real usual = tolerances()[state];
    const Mask can_be_met = variables()[state] != 0 && own_[kRejections] < kManyRejections &&
                            length > kLeastInstants * own_[kInstant];
    return select(can_be_met, min(usual, kLooser * relative + kLeastShare * usual), usual);
  }

  // This is from 1 to 1.07 times x to the power of about -1 / order. A number's bits are nearly its
  // logarithm, and an exact power would take a sixth of a small system's step.
  GPUBAYES_FN static Real inverse_root(Real x) {
    static_assert(Stepper::kErrorOrder == 4 || Stepper::kErrorOrder == 5);
    const auto over_order = [](Real value) {
      const auto bits = to_bits(value);
      return Stepper::kErrorOrder == 4 ? bits >> 2 : (bits >> 2) - (bits >> 4) + (bits >> 6);
    };
    return bit_cast<Real>(to_bits(Real(1)) + over_order(Real(1)) - over_order(x));
  }

  // A step that was cut short for a stop or a switch is no reason to shorten the next.
  GPUBAYES_FN void resize_step(Real length, Real ratio, Mask accepted, Mask crosses) const {
    constexpr double kSafety = 0.87, kLeast = 0.1, kMost = 5, kForgetting = 0.1;
    const Real ideal = kSafety * inverse_root(ratio);
    const Real step = length * min(max(ideal, Real(kLeast)), Real(kMost));
    const Mask keeps = accepted && (crosses || ideal >= 1);
    own_[kStep] = select(keeps, max(step, own_[kStep]), step);
    const Real rejections = own_[kRejections] + select(accepted, Real(-kForgetting), Real(1));
    own_[kRejections] = min(max(rejections, Real(0)), Real(kManyRejections + 1));
  }

  // Steps at the edge of stability swing to either side of it, so a miss undoes little. A stiff
  // method costs more a step, and does not pay near the end.
  GPUBAYES_FN void note_stiffness(const Trial<Real>& trial, Mask accepted) const {
    constexpr double kHit = 1, kMiss = -0.5, kEnough = 8, kFewSteps = 64, kStepsPerState = 4;
    if (form().method != Method::kAutomatic) return;
    const Mask hits = Stepper::is_near_instability(system_, trial, next_slope(), weights());
    const Real score = max(own_[kStiffness] + select(hits, Real(kHit), Real(kMiss)), Real(0));
    own_[kStiffness] = select(accepted, score, own_[kStiffness]);
    const Real near_end = (kFewSteps + kStepsPerState * form().states) * (trial.end - trial.time);
    set_status(accepted && hits && score >= kEnough && own_[kLastTime] - trial.end > near_end,
               kStiff);
  }

  // A switch that comes later leaves the old slope in force for that much longer.
  GPUBAYES_FN void shift_sensitivities(Mask where) {
    const int states = form().states;
    system_.each(states, form().variables(), [&](int i) {
      const Real jump = slope()[i % states] - next_slope()[i % states];
      next()[i] = select(where, mul_add(jump, next_switch()[i / states], next()[i]), next()[i]);
    });
    is_slope_stale_ = true;
  }

  // An explicit method that runs out of steps may have missed stiffness, so the other gets a turn.
  GPUBAYES_FN void judge_progress(Mask rejected) const {
    const bool can_change = Stepper::kIsExplicit && form().method == Method::kAutomatic;
    const Real time = own_[kTime];
    set_status(rejected && !(time + 0.25 * own_[kStep] > time), kStepTooSmall);
    set_status(own_[kSteps] >= job_.max_steps && time < own_[kStop],
               can_change ? kStiff : kTooManySteps);
  }

  const System& system_;
  const Job& job_;
  Real* own_;
  bool is_slope_stale_ = true;
};

}  // namespace gpubayes::ode
