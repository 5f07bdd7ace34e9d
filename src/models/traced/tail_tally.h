// The history has too few points of a large model to show its tails. This keeps running sums of the
// forces instead, along each axis and a few other directions.
#pragma once

#include "models/traced/history.h"
#include "models/traced/tails.h"

namespace gpubayes::traced {

class TailTally {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
 public:
  static bool is_needed(arma::uword size);

  // The points set the directions, and where each tail and shoulder lies.
  void begin(History::Points points, const InverseMass& mass);
  bool has_begun() const { return !sums_.is_empty(); }
  // Call this after each later sweep.
  void add(CompiledGraph& compiled, const Dynamics& dynamics);
  std::vector<Tail> search() const;

  void archive(Archive& archive, arma::uword size);

 private:
  // Each side has the count, sum and sum of squares of the forces in each of two zones.
  enum Zone { kShoulder, kTail, kZones };
  static constexpr arma::uword kMoments = 3, kSums = 2 * kMoments * kZones;
  static arma::uword first_sum(bool upper, Zone zone) {
    return kMoments * ((upper ? kZones : 0) + zone);
  }
  Forces forces(arma::uword projection, bool upper, Zone zone) const;
  void project(History::Points& points) const;

  arma::mat directions_, gauges_;
  arma::vec centres_, sds_;  // These and the columns of the sums have the axes first.
  arma::mat sums_;
  double count_ = 0;
};

}  // namespace gpubayes::traced
