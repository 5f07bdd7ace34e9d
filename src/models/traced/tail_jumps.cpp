#include "models/traced/tail_jumps.h"

#include <algorithm>

#include "models/traced/sampler.h"

namespace gpubayes::traced {

TailJumps::TailJumps(const std::vector<Tail>& tails, const InverseMass& mass) {
  // The lines take memory and go into checkpoints.
  constexpr arma::uword kMaxValues = 1 << 20, kFewLines = 16, kManyLines = 256;
  constexpr double kSameCosine = 0.9;
  constexpr double kStartInScales = 4;  // Any scale near the core's width will do.
  const arma::uword size = mass.scales.n_elem;
  const arma::uword most = std::clamp(kMaxValues / size, kFewLines, kManyLines);
  arma::mat units(size, 0);
  for (const Tail& tail : tails) {
    if (lines_.n_cols == most) break;
    const arma::vec direction(tail.direction), unit = arma::normalise(mass.whitened(direction));
    if (!empty() && arma::abs(times(unit.t(), units)).max() > kSameCosine) continue;
    units = arma::join_rows(units, unit);
    directions_ = arma::join_rows(directions_, direction);
    gauges_ = arma::join_rows(gauges_, arma::vec(tail.gauge));
    lines_ = arma::join_rows(lines_, arma::vec{tail.centre, tail.start / kStartInScales});
  }
}

// The proposal is a normal step in u = asinh(distance / scale), in which a power law's tail is
// exponential. The Jacobian is cosh(u).
void TailJumps::jump(CompiledGraph& compiled, const Dynamics& dynamics, Index sweep) const {
  constexpr double kStep = 3;  // It is twice the SD of u for a Cauchy.
  // Each jump costs as much as a leapfrog step. Many lines take turns over several sweeps.
  constexpr arma::uword kJumpsPerLine = 4, kMaxJumps = 64;
  const arma::uword jumps = std::min(kJumpsPerLine * lines_.n_cols, kMaxJumps);
  arma::mat positions = compiled.read(dynamics.current.position);
  const arma::rowvec initial = compiled.read(dynamics.current.log_density);
  arma::rowvec log_densities = initial, thresholds(initial.n_elem);
  constexpr U64 kJumpStreams = kHostStream + kHostStream / 2;  // They are above all the others.
  std::vector<Stream<double>> streams;
  for (arma::uword chain = 0; chain < initial.n_elem; ++chain) {
    streams.emplace_back(compiled.arguments().key, kJumpStreams + chain, static_cast<U32>(sweep));
  }
  for (arma::uword i = 0; i < jumps; ++i) {
    const arma::uword line = (sweep * jumps + i) % lines_.n_cols;
    const double scale = lines_(kScale, line);
    const arma::rowvec distances = times(gauges_.col(line).t(), positions) - lines_(kCentre, line);
    arma::mat proposals = positions;
    for (arma::uword chain = 0; chain < initial.n_elem; ++chain) {
      const double from = std::asinh(distances[chain] / scale);
      const double to = from + kStep * streams[chain].normals().first;
      proposals.col(chain) += (scale * std::sinh(to) - distances[chain]) * directions_.col(line);
      thresholds[chain] = log_densities[chain] + std::log(streams[chain].uniforms().first *
                                                          std::cosh(from) / std::cosh(to));
    }
    compiled.write(dynamics.trial.position, proposals);
    compiled.run(Dynamics::kEvaluate);
    const arma::rowvec proposed = compiled.read(dynamics.trial.log_density);
    for (arma::uword chain = 0; chain < initial.n_elem; ++chain) {
      if (!std::isfinite(proposed[chain]) || !(proposed[chain] > thresholds[chain])) continue;
      positions.col(chain) = proposals.col(chain);
      log_densities[chain] = proposed[chain];
    }
  }
  set_positions(compiled, dynamics, positions);
  const Value energy = dynamics.outcome[Outcome::kEnergy];
  compiled.write(energy, compiled.read(energy) + initial - log_densities);
}

void TailJumps::archive(Archive& archive, arma::uword size) {
  archive.matrix("jump_directions", directions_);
  archive.matrix("jump_gauges", gauges_);
  archive.matrix("jump_lines", lines_);
  if (directions_.n_rows != size || arma::size(gauges_) != arma::size(directions_) ||
      arma::size(lines_) != arma::size(kFields, directions_.n_cols)) {
    Archive::refuse("jump_lines");
  }
}

}  // namespace gpubayes::traced
