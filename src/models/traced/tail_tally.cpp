#include "models/traced/tail_tally.h"

#include <algorithm>

#include "models/traced/mixing.h"

namespace gpubayes::traced {
namespace {

// These are in SDs. They give a normal about the zones that find_heavy_tails() uses.
constexpr double kShoulderStart = 0.5, kShoulderEnd = 1.4, kTailStart = 2;

}  // namespace

bool TailTally::is_needed(arma::uword size) {
  constexpr arma::uword kMaxSize = 1024;  // The history then has 1,024 points.
  return size > kMaxSize;
}

void TailTally::project(History::Points& points) const {
  points.positions = arma::join_cols(points.positions, times(gauges_.t(), points.positions));
  points.gradients = arma::join_cols(points.gradients, times(directions_.t(), points.gradients));
}

void TailTally::begin(History::Points points, const InverseMass& mass) {
  if (!points.positions.is_finite() || !points.gradients.is_finite()) return;
  History::Points whitened{points.positions.each_col() - arma::mean(points.positions, 1),
                           points.gradients.each_col() - arma::mean(points.gradients, 1)};
  // The mass matrix's own directions are mostly noise with so few points, and would blur these.
  whitened.positions.each_col() /= mass.scales;
  whitened.gradients.each_col() %= mass.scales;
  const arma::mat suspects = suspect_directions(whitened.positions, whitened.gradients);
  directions_ = suspects.each_col() % mass.scales;
  gauges_ = suspects.each_col() / mass.scales;
  project(points);
  centres_ = arma::median(points.positions, 1);
  // One far chain would inflate a plain SD, so this is from the median absolute deviation.
  constexpr double kNormalQuartile = 0.6745;
  sds_ = arma::median(arma::abs(points.positions.each_col() - centres_), 1) / kNormalQuartile;
  sums_.zeros(kSums, centres_.n_elem);
}

void TailTally::add(CompiledGraph& compiled, const Dynamics& dynamics) {
  constexpr double kMaxPoints = 2048;
  if (!has_begun() || count_ >= kMaxPoints) return;
  const int groups = watched_groups(compiled);
  History::Points points{compiled.read(dynamics.current.position, groups),
                         compiled.read(dynamics.current.gradient, groups)};
  project(points);
  count_ += static_cast<double>(points.positions.n_cols);
  for (arma::uword i = 0; i < centres_.n_elem; ++i) {
    for (arma::uword j = 0; j < points.positions.n_cols; ++j) {
      const double offset = (points.positions.at(i, j) - centres_[i]) / sds_[i];
      const double distance = std::abs(offset), gradient = points.gradients.at(i, j);
      const bool in_tail = distance > kTailStart, upper = offset > 0;
      if (!in_tail && !(distance > kShoulderStart && distance < kShoulderEnd)) continue;
      double* sums = &sums_.at(first_sum(upper, in_tail ? kTail : kShoulder), i);
      sums[0] += 1;
      sums[1] += upper ? -gradient : gradient;
      sums[2] += gradient * gradient;
    }
  }
}

Forces TailTally::forces(arma::uword projection, bool upper, Zone zone) const {
  const double* sums = sums_.colptr(projection) + first_sum(upper, zone);
  return {sums[0], sums[1], sums[2]};
}

std::vector<Tail> TailTally::search() const {
  constexpr double kMinCount = 10;  // Fewer points may be one visit, and understate the error.
  std::vector<Tail> found;
  const arma::uword size = directions_.n_rows;
  for (arma::uword i = 0; i < sums_.n_cols; ++i) {
    for (const bool upper : {false, true}) {
      const Forces shoulder = forces(i, upper, kShoulder), tail = forces(i, upper, kTail);
      if (std::min(shoulder.count, tail.count) < kMinCount) continue;
      if (!force_fades(shoulder, tail)) continue;
      const double sign = upper ? 1 : -1;
      arma::sp_vec direction(size), gauge(size);
      if (i < size) {
        direction[i] = gauge[i] = sign;
      } else {
        direction = sign * directions_.col(i - size);
        gauge = sign * gauges_.col(i - size);
      }
      // Beyond its start, a tail of index a has the mean force a / start.
      const double start = kTailStart * sds_[i];
      found.push_back({direction, gauge, sign * centres_[i], tail.count / count_, start,
                       start * tail.mean(), Tail::kUnknownScatter});
    }
  }
  return found;
}

void TailTally::archive(Archive& archive, arma::uword size) {
  archive.number("tallied", count_);
  archive.matrix("tally_directions", directions_);
  archive.matrix("tally_gauges", gauges_);
  archive.matrix("tally_centres", centres_);
  archive.matrix("tally_sds", sds_);
  archive.matrix("tally_sums", sums_);
  const arma::uword count = size + directions_.n_cols;
  if (directions_.n_rows != size || arma::size(gauges_) != arma::size(directions_) ||
      centres_.n_elem != count || sds_.n_elem != count ||
      arma::size(sums_) != arma::size(kSums, count)) {
    Archive::refuse("tally_sums");
  }
}

}  // namespace gpubayes::traced
