// The host finds a family's functor by name. The functors are in kernels/families.h.
#pragma once

#include <string>

namespace gpubayes::regression {

// The fields repeat those of the functor, which FamilyBase describes.
struct Family {
  static Family named(const std::string& name);

  int index;  // This is its position in the list `Families`.
  bool has_aux, quadratic, aux_term_uses_response;
  int scale_power;
};

}  // namespace gpubayes::regression
