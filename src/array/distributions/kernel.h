// The arguments of an elementwise kernel.
#pragma once

#include <type_traits>

#include "device/kernel.h"
#include "gpubayes/math/tail.h"

namespace gpubayes {

enum class Operation { kDensity, kCdf, kQuantile, kDraw };

// Calls body with the operation as a compile-time constant.
template <class Body>
auto with_operation(Operation operation, Body body) {
  switch (operation) {
    case Operation::kDensity:
      return body(std::integral_constant<Operation, Operation::kDensity>());
    case Operation::kCdf:
      return body(std::integral_constant<Operation, Operation::kCdf>());
    case Operation::kQuantile:
      return body(std::integral_constant<Operation, Operation::kQuantile>());
    default:
      return body(std::integral_constant<Operation, Operation::kDraw>());
  }
}

constexpr int kMaxArguments = 5;

// Paired draws are laid out in groups of 64: elements i and i + 32 of a group come from one block
// of one subsequence. Lanes of any width up to 32 then store without shuffling.
constexpr int kDrawGroup = 64;

// Arrays are readable and writable up to the next multiple of a pack. The result may
// be one of the columns.
template <class Scalar>
struct MapBlock {
  const Scalar* columns[kMaxArguments];  // A scalar argument has null here.
  Scalar scalars[kMaxArguments];
  Scalar* result;
  Index first;  // This is the block's position in the whole result.
  int count;
  Tail tail;
  U64 key;
};

// The piece of this kernel is one group of draws.
template <Operation operation, class Scalar>
struct MapKernel {
  static constexpr LaunchShape kShape = streaming_shape(kDrawGroup, true);

  MapBlock<Scalar> block;
  int family;
  int* flagged;
  double element_seconds;

  Index pieces() const { return divide_up(block.count, kDrawGroup); }
  double seconds() const { return element_seconds * block.count; }
};

}  // namespace gpubayes
