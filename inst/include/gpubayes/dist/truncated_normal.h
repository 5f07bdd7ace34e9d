#pragma once

#include "gpubayes/dist/traits.h"
#include "gpubayes/math/quantile_target.h"
#include "gpubayes/math/standard_normal.h"
#include "gpubayes/random/stream.h"

namespace gpubayes {

// Everything is measured against the density at the peak, the point of [a, b] nearest the mean, and
// distances are taken before standardising. So it stays accurate however far out the bounds are.
template <class Real>
class TruncatedNormal {
 public:
  static constexpr Traits traits = {"truncnorm", 4, Costs{4, 20, 50, 16}, 0};

  GPUBAYES_FN TruncatedNormal(Real a, Real b, Real mean, Real sd)
      : a_(a),
        b_(b),
        mean_(mean),
        sd_(sd),
        peak_(nearest(a, b)),
        invalid_(!(a <= b && sd >= 0 && is_finite(sd) && is_finite(mean) && is_finite(peak_))),
        total_(scaled_mass(a, b, mean, sd)) {}

  GPUBAYES_FN Real density(Real x, bool logged) const {
    return nan_if<Real>(invalid_)
        .when(is_point() || x < a_ || x > b_, point_mass_density<Real>(x == peak_, logged))
        .otherwise(logged ? log_relative_density(x) - log(sd_ * total_)
                          : exp(log_relative_density(x)) / (sd_ * total_));
  }

  GPUBAYES_FN Real cdf(Real q, Tail tail) const {
    const Real below = scaled_mass(a_, q, mean_, sd_) / total_,
               above = scaled_mass(q, b_, mean_, sd_) / total_;
    // The side without the peak is multiplied by the relative density at q.
    const Real log_relative = log_relative_density(q), relative_density = exp(log_relative);
    const MaskOf<Real> left = q < peak_;
    const Real lower = select(left, below * relative_density, below),
               upper = select(left, above, above * relative_density);
    const MaskOf<Real> is_lower = lower < upper;
    return nan_if<Real>(invalid_)
        .when(is_point(), tail.certain<Real>(q >= peak_))
        .when(q <= a_ || q >= b_, tail.certain<Real>(q >= b_))
        .otherwise(tail.report(is_lower, select(is_lower, below, above),
                               select(is_lower != left, Real(0), log_relative), min(lower, upper)));
  }

  GPUBAYES_FN Real quantile(Real p, Tail tail) const {
    const Cases<Real> edge =
        nan_if<Real>(invalid_).then(tail.ends(p, a_, b_)).when(is_point(), peak_);
    const QuantileTarget<Real> target = QuantileTarget<Real>::of(p, tail);
    const Real x = mirrored(!target.is_lower).lower_quantile(target.log_mass, edge.open);
    return edge.otherwise(select(target.is_lower, x, -x));
  }

  // Draws by rejection. A wide interval around the mean takes normal proposals. Any other takes
  // them from the exponential that is tangent to the density, as in Robert, "Simulation of
  // truncated normal variables", 1995.
  GPUBAYES_FN Real draw(Stream<Real>& stream) const {
    const MaskOf<Real> flip = mean_ - a_ > b_ - mean_;
    const Real near = select(flip, b_, a_), step = select(flip, -sd_, sd_);
    const Real start = (near - mean_) / step, width = (b_ - a_) / sd_;
    const MaskOf<Real> wide = start < Real(-0.5) && width > Real(2.5);
    const Real root = select(start < Real(1e100), sqrt(mul_add(start, start, Real(4))), start);
    const Real tangent = min(Real(0.5) * width, 2 / (start + root)), rate = start + tangent;
    const Real cut = expm1(-rate * width);

    Cases<Real> result = nan_if<Real>(invalid_).when(is_point(), peak_);
    constexpr int kMaxAttempts = 128;  // Over 60% of proposals are accepted.
    for (int attempt = 0; attempt < kMaxAttempts && any(result.open); ++attempt) {
      Stream<Real> same = stream;
      const Pair<Real> u = stream.uniforms();
      stream.rewind(!result.open, 1);
      if (any(wide)) {
        const Pair<Real> z = same.normals();
        const Real x = mul_add(sd_, z.first, mean_), y = mul_add(sd_, z.second, mean_);
        result = result.when(wide && x >= a_ && x <= b_, x).when(wide && y >= a_ && y <= b_, y);
      }
      if (any(!wide)) {
        const Real distance =
            select(abs(cut) > Real(1e-100), -log1p(u.first * cut) / rate, u.first * width);
        const Real offset = distance - tangent;
        result = result.when(!wide && u.second <= exp(Real(-0.5) * offset * offset),
                             min(max(mul_add(step, distance, near), a_), b_));
      }
    }
    return result.otherwise(not_a_number<Real>());
  }

 private:
  GPUBAYES_FN Real nearest(Real from, Real to) const { return min(max(mean_, from), to); }
  GPUBAYES_FN MaskOf<Real> is_point() const { return a_ == b_ || sd_ == 0 || total_ == 0; }

  GPUBAYES_FN TruncatedNormal mirrored(MaskOf<Real> where) const {
    TruncatedNormal other = *this;
    other.a_ = select(where, -b_, a_);
    other.b_ = select(where, -a_, b_);
    other.mean_ = select(where, -mean_, mean_);
    other.peak_ = select(where, -peak_, peak_);
    return other;
  }

  // Returns the log of the density at x over that at the peak.
  GPUBAYES_FN Real log_relative_density(Real x) const {
    return Real(-0.5) * ((x - peak_) / sd_) * (((x - mean_) + (peak_ - mean_)) / sd_);
  }

  // Returns the normal mass of [from, to] over its greatest density there, in standard deviations.
  GPUBAYES_OUTLINE static Real scaled_mass(Real from, Real to, Real mean, Real sd) {
    const Real u = (from - mean) / sd, v = (to - mean) / sd, h = Real(0.5) * (to - from) / sd;
    const Real near = min(abs(u), abs(v)), far = max(abs(u), abs(v));
    const MaskOf<Real> around = u < 0 && v > 0;
    const Real inner = normal_scaled_tail(near),
               log_relative = select(around, Real(-0.5) * far * far, -h * (far + near));
    const Real outer = normal_scaled_tail(far) * exp(log_relative);
    const Real wide = (select(around, 1 - inner * exp(Real(-0.5) * near * near), inner) - outer) /
                      Real(kInverseSqrt2Pi);

    // That would cancel in a narrow interval, so there we integrate the Taylor series at its
    // middle.
    const Real middle = far - h;
    const MaskOf<Real> narrow = h * max(middle, Real(1)) <= Real(0.5);
    if (!any(narrow)) return wide;
    Real before = Real(1), term = middle * h, sum = Real(1);
    for (int n = 2; n <= 22; ++n) {
      const Real next = (middle * h * term - h * h * before) / Real(n);
      before = term;
      term = next;
      if (n % 2 == 0) sum = sum + term / Real(n + 1);
    }
    const Real log_middle = Real(-0.5) * select(around, middle * middle, h * (middle + near));
    return select(narrow, 2 * h * sum * exp(log_middle), wide);
  }

  // The search starts from the untruncated quantile function. Where that is within rounding of `a`,
  // the density is nearly exponential between the two, which gives a better start.
  GPUBAYES_FN Real guess(Real log_p) const {
    const Real start = (a_ - mean_) / sd_, top = (peak_ - mean_) / sd_;
    const Real log_part = log_p + log(total_);  // the wanted mass over the density at the peak
    const Real reach = exp(log_part - log_relative_density(a_));
    const Real distance =
        select(abs(start * reach) > Real(1e-17), -log1p(-start * reach) / start, reach);

    const MaskOf<Real> right = start > 0;
    const Real log_start = log(normal_scaled_tail(abs(start))) - Real(0.5) * start * start;
    const Real log_mass = log_part - Real(0.5) * top * top - Real(kLogSqrt2Pi);
    const Real ratio = exp(-abs(log_start - log_mass));
    const Real z = normal_quantile(max(log_start, log_mass) + log1p(select(right, -ratio, ratio)),
                                   Tail{true, true});
    const Real x = mul_add(sd_, select(right, -z, z), mean_);
    const Real inside =
        select(x > a_ && x <= b_, x, min(b_, select(peak_ > a_, peak_, a_ + sd_ / (start + 1))));
    return select(distance < Real(1e-3), mul_add(sd_, distance, a_), inside);
  }

  // Applies Newton's method to the log of the lower tail, which is concave. It returns NaN if that
  // does not converge.
  GPUBAYES_FN Real lower_quantile(Extended<Real> log_p, MaskOf<Real> active) const {
    Real x = min(guess(log_p.high), b_);
    active = active && x > a_;
    constexpr int kMaxSteps = 100;  // This only guards against an endless loop.
    for (int attempt = 0; attempt < kMaxSteps && any(active); ++attempt) {
      const Real width = scaled_mass(a_, x, mean_, sd_),
                 log_top = log_relative_density(nearest(a_, x));
      const Real excess = (extended(log_top) - log_p + log(width / total_)).value();
      const Real step = -excess * sd_ * width * exp(log_top - log_relative_density(x));
      // A step past `a` is taken in the log of the distance from it.
      const Real next =
          min(select(x + step > a_, x + step, a_ + (x - a_) * exp(step / (x - a_))), b_);
      const MaskOf<Real> done =
          abs(excess) < Real(1e-9) || abs(next - x) <= Real(0x1p-51) * abs(x) || next <= a_;
      x = select(active, next, x);
      active = active && !done;
    }
    return select(active, not_a_number<Real>(), x);
  }

  Real a_, b_, mean_, sd_, peak_;
  MaskOf<Real> invalid_;
  Real total_;
};

}  // namespace gpubayes
