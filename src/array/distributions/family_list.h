// Turns a list of distributions into tables indexed by family.
#pragma once

#include <array>

#include "array/distributions/kernel.h"
#include "gpubayes/dist/traits.h"

namespace gpubayes {

template <template <class> class... Family>
struct FamilyList {
  static constexpr std::array<Traits, sizeof...(Family)> traits = {Family<double>::traits...};

  // Returns Launcher::run<Family>, or null if the family has no kernel for Scalar.
  template <class Launcher, class Scalar>
  static typename Launcher::Pointer find(int family) {
    static constexpr std::array<typename Launcher::Pointer, sizeof...(Family)> table = {
        entry<Launcher, Family, Scalar>()...};
    return table[family];
  }

 private:
  template <class Launcher, template <class> class One, class Scalar>
  static constexpr typename Launcher::Pointer entry() {
    if constexpr (is_single<Scalar> && (One<double>::traits.flags & kSingle) == 0) {
      return nullptr;
    } else {
      return &Launcher::template run<One>;
    }
  }
};

}  // namespace gpubayes
