#include "models/regression/prior.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.h"

namespace gpubayes::regression {
namespace {

double student_t_log_density(double z, double df) {
  return std::isfinite(df) ? -(df + 1) / 2 * std::log1p(z * z / df) : -z * z / 2;
}

// This is the density of the square root of an inverse gamma, which is the scale that makes a
// normal into Student's t.
double inverse_chi_log_density(double log_value, double df) {
  return -df * (log_value + std::expm1(-2 * log_value) / 2);
}

}  // namespace

Prior::Kind Prior::kind_named(const std::string& name) {
  static const std::array<const char*, 7> names = {
      "flat", "normal", "student_t", "laplace", "horseshoe", "exponential", "inverse_root"};
  const auto* found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) throw Error("There is no prior \"" + name + "\".");
  return static_cast<Kind>(found - names.begin());
}

double Prior::positive_log_density(double log_value) const {
  if (kind == kFlat) return log_value;
  if (kind == kInverseSqrt) {
    return -log_value / 2 - std::exp(-log_value / 2) / scale - std::exp(log_value) / taper;
  }
  const double z = (std::exp(log_value) - location) / scale;
  if (kind == kExponential) return log_value - z;
  return log_value + student_t_log_density(z, kind == kStudentT ? df : infinity<double>());
}

double Prior::local_log_density(double log_local) const {
  if (kind == kStudentT) return inverse_chi_log_density(log_local, df);
  if (kind == kLaplace) return 2 * log_local - std::exp(2 * log_local) / 2;
  return log_local + student_t_log_density(std::exp(log_local), df);
}

double Horseshoe::global_log_density(double log_global) const {
  return Prior{Prior::kStudentT, 0, global_scale, global_df}.positive_log_density(log_global);
}

double Horseshoe::slab_log_density(double log_slab) const {
  return inverse_chi_log_density(log_slab - std::log(slab_scale), slab_df);
}

}  // namespace gpubayes::regression
