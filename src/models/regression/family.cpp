#include "models/regression/family.h"

#include "base/error.h"
#include "models/regression/kernels/families.h"

namespace gpubayes::regression {

Family Family::named(const std::string& name) {
  Family found{-1, false, false, false, 0};
  for (int index = 0; index < Families::kCount; ++index) {
    Families::with(index, [&](auto functor) {
      using Functor = decltype(functor);
      if (name != Functor::kName) return;
      found = {index, Functor::kHasAux, Functor::kQuadratic, Functor::kAuxTermUsesResponse,
               Functor::kScalePower};
    });
  }
  if (found.index < 0) throw Error("There is no family \"" + name + "\".");
  return found;
}

}  // namespace gpubayes::regression
