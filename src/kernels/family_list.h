// Turns a list of distributions into tables indexed by family and operation.
#pragma once

#include <array>

#include "gpubayes/dist/traits.h"
#include "kernels/map_block.h"

namespace gpubayes {

template <template <class> class... Family>
struct FamilyList {
  static constexpr std::array<Traits, sizeof...(Family)> traits = {Family<double>::traits...};

  // Launcher<Scalar>::run<Family, operation>, or null if the family has no kernel for Scalar.
  template <template <class> class Launcher, class Scalar>
  static typename Launcher<Scalar>::Pointer find(int family, Operation operation) {
    static constexpr std::array<Row<Launcher<Scalar>>, sizeof...(Family)> table = {
        row<Launcher<Scalar>, Family, Scalar>()...};
    return table[family][static_cast<int>(operation)];
  }

 private:
  template <class Launcher>
  using Row = std::array<typename Launcher::Pointer, 4>;

  template <class Launcher, template <class> class One, class Scalar>
  static constexpr Row<Launcher> row() {
    if constexpr (is_single<Scalar> && (One<double>::traits.flags & kSingle) == 0) {
      return {};
    } else {
      return {&Launcher::template run<One, Operation::kDensity>,
              &Launcher::template run<One, Operation::kCdf>,
              &Launcher::template run<One, Operation::kQuantile>,
              &Launcher::template run<One, Operation::kDraw>};
    }
  }
};

}  // namespace gpubayes
