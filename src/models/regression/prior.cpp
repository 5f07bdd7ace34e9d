#include "models/regression/prior.h"

#include <algorithm>
#include <array>

#include "base/error.h"

namespace gpubayes::regression {

Prior::Kind Prior::kind_named(const std::string& name) {
  static const std::array<const char*, 7> names = {
      "flat", "normal", "student_t", "laplace", "horseshoe", "exponential", "inverse_root"};
  const auto* found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) throw Error("There is no prior \"" + name + "\".");
  return static_cast<Kind>(found - names.begin());
}

double Prior::local_log_density(double log_local) const {
  if (kind == kStudentT) return inverse_chi_log_density(log_local, df);
  if (kind == kLaplace) return 2 * log_local - std::exp(2 * log_local) / 2;
  return log_local + student_t_log_density(std::exp(log_local), df);
}

}  // namespace gpubayes::regression
