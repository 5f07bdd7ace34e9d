// Sums cross-products of the units' features on the device.
#pragma once

#include <array>
#include <vector>

#include "device/queue.h"
#include "models/panel/population/layout.h"
#include "models/panel/tiling.h"

namespace gpubayes::panel {

enum class Products {
  kAll,       // These are all products with an input, in the current state.
  kMoving,    // These are the ones among them with beta or the gradient.
  kProposed,  // These are the proposed gradient times the inputs, and the change in log likelihood.
  kChange,    // This is that change alone.
  kFixed,     // These are the sums of the gradient by the fixed coefficients, in the current state.
  kProposedFixed  // These are the same in the proposed state, and then the change.
};

class CrossProducts {
 public:
  CrossProducts(Dimensions dimensions, int fixed, const Tiling& tiling, Queue& queue);

  // Queues the sums over all ranks' units, and returns where they will be.
  template <class Scalar>
  ProductSums sum(Products which, const Arguments<Scalar>& arguments, Queue& queue) const {
    const Cover& cover = covers_[static_cast<int>(which)];
    const auto submatrices = static_cast<int>(cover.corners.size());
    const bool is_current =
        which == Products::kAll || which == Products::kMoving || which == Products::kFixed;
    const auto& state = is_current ? arguments.current : arguments.proposed;
    queue.launch(CrossProductKernel<Scalar>{arguments, chunks_, submatrices, chunk_tiles_,
                                            cover.on_device, state.gradient, sums_});
    const ProductSums own{sums_, cover.on_device, bin_chunks_, submatrices};
    return queue.settings().ranks.is_shared() ? sum_over_ranks(own, queue) : own;
  }

 private:
  // These are the submatrices that hold one set of products.
  struct Cover {
    std::vector<Submatrix> corners;
    const Submatrix* on_device;
  };

  // Returns sums with one chunk for each bin.
  ProductSums sum_over_ranks(ProductSums own, Queue& queue) const;

  int groups_, chunks_;
  std::vector<int> first_chunks_;  // [bin + 1]: the host's copy of bin_chunks_
  const int* single_chunks_;       // [bin + 1]: 0, 1, 2, ...
  const int *bin_chunks_, *chunk_tiles_;
  std::array<Cover, 6> covers_;  // [Products]
  double* sums_;
};

}  // namespace gpubayes::panel
