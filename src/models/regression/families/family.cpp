#include "models/regression/families/family.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "models/regression/families/families.h"

namespace gpubayes::regression {

Family Family::named(const std::string& name) {
  Family found{};
  for (int index = 0; index < Families::kCount; ++index) {
    Families::with(index, [&](auto functor) {
      using Functor = decltype(functor);
      if (name != Functor::kName) return;
      found.index = index;
      found.predictors = 1;
      found.plain = Functor::kPlain;
      found.quadratic = Functor::kQuadratic;
      found.aux_term_uses_response = Functor::kAuxTermUsesResponse;
      found.ordinal = Functor::kOrdinal;
      found.categorical = std::is_same_v<Functor, Categorical>;
      found.scale_power = Functor::kScalePower;
    });
  }
  if (found.predictors == 0) throw Error("There is no family \"" + name + "\".");
  return found;
}

Family::Transform Family::transform_named(const std::string& name) {
  static const std::array<const char*, 7> names = {
      "none", "exp", "reciprocal", "log", "log_of_square", "log_of_reciprocal", "logit_of_exp"};
  const auto* found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) throw Error("There is no transform \"" + name + "\".");
  return static_cast<Transform>(found - names.begin());
}

void Family::make_general() {
  plain = quadratic = false;
  scale_power = 0;
}

}  // namespace gpubayes::regression
