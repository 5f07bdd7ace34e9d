// What a kernel is. The device layer runs any such kernel and knows none by name.
//
// A kernel is a struct of plain arguments whose work comes in independent pieces:
//
//   struct Scale {
//     static constexpr LaunchShape kShape{256};
//     double* values;
//     Index length;  // This is a multiple of `lanes`.
//     int lanes;     // Queue::lanes() gives it.
//
//     GPUBAYES_FN Index pieces() const { return length / lanes; }
//     double seconds() const { return 1e-9 * length; }  // This estimates one CPU thread's time.
//   };
//
//   template <class Group>
//   GPUBAYES_FN void perform(const Scale& kernel, Group, Index piece) { ... }
//
// `Group` is the thread group that does one piece: a pack of vector lanes on the CPU, and
// kShape.group_threads threads on the GPU. Group::Real<Scalar> is the type to compute in, and
// Group::rank() is a GPU thread's position in its group. A line GPUBAYES_KERNEL(Scale) in a file
// named *kernels.cpp compiles the kernel for every back end; see device/kernels_begin.h.
//
// A kernel may add overloads in its own namespace:
//   with_variant(kernel, body)                      calls body(variant...) with values whose types
//                                                   select compiled variants; perform() gets them
//   run_pieces(kernel, simd::ThreadGroup, begin, end)  replaces the CPU's loop over perform()
//   launch_pieces(kernel, cuda::Stream)                replaces the GPU's launch of perform()
#pragma once

#include "base/index.h"

struct CUstream_st;

namespace gpubayes {

// The CPU's instruction sets, from the least to the best.
enum class Isa { kBaseline, kAvx2, kAvx512 };

// A pack is two vector registers.
constexpr int pack_bytes(Isa isa) { return 32 << static_cast<int>(isa); }

constexpr int kWarp = 32;
constexpr Index kAnyPieces = Index{1} << 62;
// A thread that writes this many doubles at a time has four huge pages to itself, so two threads
// seldom wait for the same fresh page.
constexpr Index kFreshPageItems = Index{1} << 20;

// How a kernel's pieces are spread over threads.
struct LaunchShape {
  int block_threads;              // A GPU block has this many threads.
  int group_threads = 1;          // This many of them share a piece.
  int min_blocks = 0;             // This is the second argument of __launch_bounds__.
  Index max_pieces = kAnyPieces;  // A CPU thread takes at most this many pieces at a time.
  bool vectorised = true;         // If this is false, the CPU code is for Isa::kBaseline alone.
  bool repeated = true;  // It is launched over and over, as in a sweep; see parallel_step().
};

// Returns the shape of a kernel that passes once over long vectors and writes fresh memory. A piece
// has `piece_items` elements.
constexpr LaunchShape streaming_shape(Index piece_items, bool vectorised) {
  constexpr int kBlockThreads = 256;
  return {kBlockThreads, 1, 0, kFreshPageItems / piece_items, vectorised, false};
}

template <class Kernel, class Body>
void with_variant(const Kernel& /*kernel*/, Body body) {
  body();
}

namespace cpu {

// Does the pieces from `begin` up to `end` on the calling thread.
template <Isa isa, class Kernel>
void run(const Kernel& kernel, Index begin, Index end);

}  // namespace cpu

namespace cuda {

using Stream = CUstream_st*;

// Starts all pieces, and returns without waiting.
template <class Kernel>
void launch(const Kernel& kernel, Stream stream);

}  // namespace cuda
}  // namespace gpubayes
