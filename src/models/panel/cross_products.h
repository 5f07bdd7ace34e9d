// Sums cross-products of the units' features on the device, and brings them to the host.
#pragma once

#include <array>
#include <vector>

#include "device/queue.h"
#include "models/panel/kernels/kernels.h"
#include "models/panel/tiling.h"

namespace gpubayes::panel {

enum class Products {
  kAll,      // These are all products with an input, in the current state.
  kMoving,   // These are the ones among them with beta or the gradient.
  kProposed  // These are the proposed gradient times the inputs, and the change in log likelihood.
};

class CrossProducts {
 public:
  CrossProducts(Dimensions dimensions, const Tiling& tiling, Queue& queue);

  // Returns when the sums are on the host.
  template <class Scalar>
  void sum(Products which, const Arguments<Scalar>& arguments, Queue& queue) {
    last_ = &covers_[static_cast<int>(which)];
    const auto& state = which == Products::kProposed ? arguments.proposed : arguments.current;
    const CrossProductKernel<Scalar> kernel{
        arguments,    bin_chunks_.back(), static_cast<int>(last_->corners.size()),
        chunk_tiles_, last_->on_device,   state.gradient,
        device_sums_};
    queue.launch(kernel);
    queue.download(sums_.data(), device_sums_,
                   kernel.pieces() * kernel.submatrices * kSubmatrixSize * sizeof(double));
  }

  // Writes the last sums for one bin into a matrix of features by inputs, column by column. Several
  // threads may call this at once.
  void read(int chain, int component, int bin, double* matrix) const;

 private:
  // These are the submatrices that hold one set of products.
  struct Cover {
    std::vector<Submatrix> corners;
    const Submatrix* on_device;
  };

  Dimensions dimensions_;
  std::vector<int> bin_chunks_;  // [bin + 1]: a bin's first chunk
  const int* chunk_tiles_;
  std::array<Cover, 3> covers_;  // [Products]
  const Cover* last_ = nullptr;
  double* device_sums_;
  std::vector<double> sums_;
};

}  // namespace gpubayes::panel
