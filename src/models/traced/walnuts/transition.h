// One chain's part of the within-orbit adaptive leapfrog no-U-turn sampler (Bou-Rabee, Carpenter,
// Kleppe and Liu, arXiv:2506.18746).
//
// Every rule that ends an orbit gives the same answer from each of the orbit's points, which keeps
// the transition exact. So the constants here affect only its speed.
#pragma once

#include "models/traced/walnuts/coordinates.h"

namespace gpubayes::traced::walnuts {

// The energy may range over this much within a macro step.
constexpr double kTolerance = 2;
// This bounds a trajectory's time where many of its macro steps are split finely.
constexpr int kMaxMicroSteps = 8 << kMaxDepth;
// A macro step is jittered by this share either way, so that no orbit is periodic.
constexpr double kMacroStepJitter = 0.2;
// The graph's random streams use the subsequences below this, and the host's those from twice it.
constexpr U64 kFirstStream = U64{1} << 62;

GPUBAYES_FN int trailing_zeros(int number) {
  int count = 0;
  while ((number >> count & 1) == 0) ++count;
  return count;
}

template <int threads>
class Transition {
 public:
  GPUBAYES_FN Transition(const Memory& memory, const Tuning& tuning, int chain, int rank)
      : memory_(memory), tuning_(tuning), at_{memory, chain, rank}, c_(memory.chains[chain]) {}

  GPUBAYES_FN void advance() {
    // All the threads have read the chain before the first one writes it.
    at_.meet();
    if (c_.phase == Chain::kUnread) read_state();
    Next next = c_.phase == Chain::kIdle ? kBeginTrajectory : judge_micro_step();
    if (next == kAddLeaf) next = add_leaf();
    if (next == kEndTrajectory) next = end_trajectory();
    if (next == kBeginTrajectory) next = begin_trajectory();
    if (next == kBeginSubtree) next = begin_subtree();
    if (next == kBeginAttempt) begin_attempt();
    if (at_.rank != 0) return;
    at_.trial(memory_.step_factor)[0] = c_.phase == Chain::kIdle ? 0 : micro_step();
    memory_.sweeps_done[at_.chain] = c_.sweep;
    memory_.chains[at_.chain] = c_;
  }

 private:
  enum Next { kStep, kAddLeaf, kEndTrajectory, kBeginTrajectory, kBeginSubtree, kBeginAttempt };

  GPUBAYES_FN Vector part(const Chain::Point& point, Part which) const {
    return at_.own(point.vectors + which);
  }
  GPUBAYES_FN double micro_step() const {
    return (c_.phase == Chain::kBackward ? -c_.macro_step : c_.macro_step) / (1 << c_.halvings);
  }
  // Stream 0 has a sweep's uniforms, and stream i + 1 the momenta of coordinate i.
  GPUBAYES_FN Stream<double> stream(int number, U32 skipped) const {
    const U64 subsequence = kFirstStream + (static_cast<U64>(at_.chain) << 32) + number;
    return Stream<double>(memory_.graph.key, subsequence, c_.sweep).ahead(skipped);
  }
  GPUBAYES_FN double uniform() { return stream(0, c_.uniforms++).uniforms().first; }

  GPUBAYES_FN Vector saved(double* slot, Part which) const {
    return at_.in(slot, {Index{which} * memory_.size, memory_.size});
  }
  GPUBAYES_FN double& saved_outcome(double* slot, int field) const {
    return at_.in(slot, {2 * Index{memory_.size} + field, 1})[0];
  }

  GPUBAYES_FN void read_state() {
    double* current = memory_.graph.memory + memory_.current * memory_.chain_count();
    at_.copy(at_.own(kChosen), saved(current, kPosition));
    at_.copy(at_.own(kChosen + 1), saved(current, kGradient));
    GPUBAYES_UNROLL
    for (int field = 0; field < Outcome::kCount; ++field) {
      c_.outcome[field] = saved_outcome(current, field);
    }
    c_.phase = Chain::kIdle;
  }

  GPUBAYES_FN Next begin_trajectory() {
    c_.phase = Chain::kIdle;
    if (c_.sweep >= *memory_.sweep_limit) return kStep;
    if (c_.repeat == 0) {
      c_.uniforms = 0;
      c_.outcome[Outcome::kSteps] = c_.outcome[Outcome::kDepth] = 0;
      c_.acceptance_sum = c_.macro_steps = 0;
    }
    const double kinetic = 0.5 * at_.sum([&](int i) {
      const double momentum = stream(i + 1, c_.repeat).normals().first;
      for (int point = 0; point <= kParts; point += kParts) {
        at_.own(point + kPosition)[i] = at_.own(kChosen)[i];
        at_.own(point + kGradient)[i] = at_.own(kChosen + 1)[i];
        at_.own(point + kMomentum)[i] = momentum;
        at_.own(point + kDisplacement)[i] = 0;
      }
      return momentum * momentum;
    });
    c_.initial_energy = c_.outcome[Outcome::kEnergy] = kinetic - c_.outcome[Outcome::kLogDensity];
    c_.front = {0, c_.initial_energy, c_.outcome[Outcome::kLogDensity]};
    c_.back = {kParts, c_.front.energy, c_.front.log_density};
    c_.next.vectors = 2 * kParts;
    c_.orbit_log_weight = -c_.initial_energy;
    c_.depth = c_.orbit_micro_steps = 0;
    c_.diverged = false;
    c_.macro_step =
        exp(c_.outcome[Outcome::kLogStep]) * (1 + kMacroStepJitter * (2 * uniform() - 1));
    return kBeginSubtree;
  }

  GPUBAYES_FN Next begin_subtree() {
    if (uniform() < 0.5) {
      const Chain::Point front = c_.front;
      c_.front = c_.back;
      c_.back = front;
      c_.macro_step = -c_.macro_step;
    }
    at_.copy_pair(kLastMarks + 2 * c_.depth, c_.front.vectors + kMomentum);
    c_.leaves = c_.subtree_micro_steps = 0;
    return attempt(Chain::kForward, 0);
  }

  GPUBAYES_FN Next attempt(Chain::Phase phase, int halvings) {
    c_.phase = phase;
    c_.halvings = halvings;
    return kBeginAttempt;
  }

  // The displacement is the integral of the momentum, by the trapezoid rule.
  GPUBAYES_FN void begin_attempt() {
    const bool forward = c_.phase == Chain::kForward;
    const Chain::Point from = forward ? c_.front : c_.next;
    const Vector position = at_.trial(memory_.position), gradient = at_.trial(memory_.gradient),
                 momentum = at_.trial(memory_.momentum);
    const double half_step = micro_step() / 2;
    at_.each([&](int i) {
      position[i] = part(from, kPosition)[i];
      gradient[i] = part(from, kGradient)[i];
      momentum[i] = part(from, kMomentum)[i];
      if (!forward) return;
      part(c_.next, kDisplacement)[i] = part(from, kDisplacement)[i] + half_step * momentum[i];
    });
    c_.micro_steps = 0;
    c_.lowest_energy = c_.highest_energy = from.energy;
  }

  // A macro step takes the fewest halvings that keep the energy within the tolerance, or else the
  // most that there are. It counts only if the way back would take as many.
  GPUBAYES_FN Next judge_micro_step() {
    const bool forward = c_.phase == Chain::kForward, finest = c_.halvings == kMaxHalvings;
    const bool last = ++c_.micro_steps == 1 << c_.halvings;
    const Vector momentum = at_.trial(memory_.momentum), moved = part(c_.next, kDisplacement);
    const double weight = last ? micro_step() / 2 : micro_step();
    const double log_density = at_.trial(memory_.log_density)[0];
    const double energy = -log_density + 0.5 * at_.sum([&](int i) {
      if (forward) moved[i] += weight * momentum[i];
      return momentum[i] * momentum[i];
    });
    ++c_.outcome[Outcome::kSteps];
    if (forward && c_.halvings == 0) {
      ++c_.macro_steps;
      if (is_finite(energy)) c_.acceptance_sum += exp(min(c_.initial_energy - energy, 0.0));
    }
    c_.lowest_energy = min(c_.lowest_energy, energy);
    c_.highest_energy = max(c_.highest_energy, energy);
    const double range = c_.highest_energy - c_.lowest_energy;
    const bool failed = !is_finite(energy) || range > (finest ? kDivergentError : kTolerance);
    if (!failed && !last) return kStep;
    // A density that vanishes after two good steps has an edge, which no halving would get past.
    const bool at_edge = !is_finite(energy) && c_.micro_steps > 2;

    if (!forward) {
      if (!failed || at_edge) return kEndTrajectory;
    } else if (failed) {
      c_.hit_spike = range > kDivergentError && log_density > c_.front.log_density;
      if (!finest && !at_edge) return attempt(Chain::kForward, c_.halvings + 1);
      count_divergence();
      return kEndTrajectory;
    } else {
      // One halving cannot resolve what caused such a failure, so these steps have passed over it.
      if (c_.halvings > 0 && c_.hit_spike) count_divergence();
      at_.copy(part(c_.next, kPosition), at_.trial(memory_.position));
      at_.copy(part(c_.next, kGradient), at_.trial(memory_.gradient));
      at_.copy(part(c_.next, kMomentum), momentum);
      c_.next = {c_.next.vectors, energy, log_density};
      c_.forward_halvings = c_.halvings;
    }
    return c_.halvings == 0 ? kAddLeaf : attempt(Chain::kBackward, c_.halvings - 1);
  }

  // A trajectory goes on past a spike, and counts only once.
  GPUBAYES_FN void count_divergence() {
    if (!c_.diverged) ++c_.outcome[Outcome::kDivergences];
    c_.diverged = true;
  }

  // This adds the weight to the total, and returns its share of that.
  GPUBAYES_FN static double add_weight(double& log_total, double log_weight) {
    log_total = max(log_total, log_weight) + log1p(exp(-abs(log_total - log_weight)));
    return exp(log_weight - log_total);
  }

  GPUBAYES_FN Next add_leaf() {
    const int spare = c_.front.vectors;
    c_.front = c_.next;
    c_.next.vectors = spare;
    const bool first = c_.leaves == 0;
    if (first) c_.subtree_log_weight = -c_.front.energy;
    if (first || uniform() < add_weight(c_.subtree_log_weight, -c_.front.energy)) {
      at_.copy_pair(kCandidate, c_.front.vectors);
      c_.candidate = c_.front;
    }
    c_.orbit_micro_steps += 1 << c_.forward_halvings;
    if (!first) c_.subtree_micro_steps += 1 << c_.forward_halvings;
    if (c_.subtree_micro_steps > kMaxMicroSteps) return cut_short();

    // The old orbit's points are numbered first. This one completes a tree at each of `levels`.
    const int number = (1 << c_.depth) + c_.leaves++, levels = trailing_zeros(number + 1);
    const int mark = c_.front.vectors + kMomentum;
    if (levels == 0) at_.copy_pair(kFirstMarks + 2 * trailing_zeros(number), mark);
    for (int level = 1; level <= levels; ++level) {
      const bool whole = level > c_.depth;
      if (whole) join_subtree();
      const int start = whole ? c_.back.vectors + kMomentum
                              : kFirstMarks + 2 * trailing_zeros(number + 1 - (1 << level));
      if (turns(start, mark)) return kEndTrajectory;
      // Each half is also tried with the nearest point of the other, or a full circle could pass.
      if (level > 1 && (turns(start, kFirstMarks + 2 * (level - 1)) ||
                        turns(kLastMarks + 2 * (level - 1), mark))) {
        return kEndTrajectory;
      }
    }
    if (levels <= c_.depth) {
      if (levels > 0) at_.copy_pair(kLastMarks + 2 * levels, mark);
      return attempt(Chain::kForward, 0);
    }
    const bool full =
        ++c_.depth >= c_.outcome[Outcome::kDepthLimit] || c_.orbit_micro_steps > kMaxMicroSteps;
    return full ? cut_short() : kBeginSubtree;
  }

  // The choice is biased towards the new half, as in Betancourt's arXiv:1701.02434.
  GPUBAYES_FN void join_subtree() {
    if (uniform() < exp(min(c_.subtree_log_weight - c_.orbit_log_weight, 0.0))) {
      at_.copy_pair(kChosen, kCandidate);
      c_.outcome[Outcome::kLogDensity] = c_.candidate.log_density;
      c_.outcome[Outcome::kEnergy] = c_.candidate.energy;
    }
    add_weight(c_.orbit_log_weight, c_.subtree_log_weight);
    c_.outcome[Outcome::kDepth] = max(c_.outcome[Outcome::kDepth], c_.depth + 1.0);
  }

  // Returns whether either of two marks is moving towards the other.
  GPUBAYES_FN bool turns(int earlier, int later) const {
    const Vector from = at_.own(earlier + 1), to = at_.own(later + 1);
    const auto recedes = [&](Vector momentum) {
      return c_.macro_step * at_.sum([&](int i) { return (to[i] - from[i]) * momentum[i]; }) > 0;
    };
    return !recedes(at_.own(earlier)) || !recedes(at_.own(later));
  }

  GPUBAYES_FN Next cut_short() {
    ++c_.outcome[Outcome::kCutShort];
    return kEndTrajectory;
  }

  GPUBAYES_FN Next end_trajectory() {
    if (++c_.repeat < tuning_.repeats) return kBeginTrajectory;
    c_.outcome[Outcome::kAcceptance] = c_.acceptance_sum / c_.macro_steps;
    c_.outcome[Outcome::kLocalSteps] += c_.outcome[Outcome::kSteps];
    if (tuning_.adapting) {
      // The gain starts at 1 / 2, and decays as slowly as Robbins-Monro allows.
      const double gain = 1 / sqrt(4.0 + (c_.sweep - tuning_.adapted_from));
      c_.outcome[Outcome::kLogStep] = tuning_.rule.update(c_.outcome[Outcome::kLogStep],
                                                          c_.outcome[Outcome::kAcceptance], gain);
    }
    double* slot = memory_.slot(c_.sweep++);
    at_.copy(saved(slot, kPosition), at_.own(kChosen));
    at_.copy(saved(slot, kGradient), at_.own(kChosen + 1));
    GPUBAYES_UNROLL
    for (int field = 0; field < Outcome::kCount; ++field) {
      if (at_.rank == 0) saved_outcome(slot, field) = c_.outcome[field];
    }
    c_.repeat = 0;
    return kBeginTrajectory;
  }

  const Memory& memory_;
  const Tuning& tuning_;
  Coordinates<threads> at_;
  Chain c_;  // Each thread has a copy, and all change theirs alike.
};

template <int threads, class Group>
GPUBAYES_FN void perform(const Advance<threads>& kernel, Group /*group*/, Index piece) {
#if defined(__CUDACC__)
  constexpr int kSharing = threads;
#else
  constexpr int kSharing = 1;
#endif
  Transition<kSharing>(kernel.memory, kernel.tuning, static_cast<int>(piece), Group::rank())
      .advance();
}

}  // namespace gpubayes::traced::walnuts
