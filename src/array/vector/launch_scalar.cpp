// The CPU's kernels of resident vectors that gain nothing from vector instructions.
#include "device/kernels_begin.h"

#include <mutex>
#include <vector>

#include "array/vector/elements.h"
#include "array/vector/folds.h"

namespace gpubayes::vec {
namespace {

// The kernel is a copy, which stores cannot alias.
void take_elements(const Take kernel, Range range) {
  for (Index i = range.begin; i < range.end(); ++i) compute_element(kernel, i);
}

}  // namespace

void run_pieces(const Take& kernel, simd::ThreadGroup /*group*/, Index begin, Index end) {
  take_elements(kernel, elements_of(kernel.result, begin, end));
}

void perform(const Scan& shared, simd::ThreadGroup /*group*/, Index piece) {
  with_running_fold({shared.fold}, [&](auto fold) {
    const Scan kernel = shared;
    const Slices slices = Slices::of(kernel.source.length);
    const auto slice = static_cast<int>(piece);
    Accumulator<double> accumulator = kernel.before[slice];
    for (Index i = slices.begin(slice), end = slices.end(slice); i < end; ++i) {
      absorb(fold, accumulator, kernel.source.get(i));
      kernel.result.set(i, running_value<decltype(fold)>(accumulator, kernel.second));
    }
  });
}

// Listing a block's positions first avoids a branch that cannot be predicted.
void perform(const Select& kernel, simd::ThreadGroup /*group*/, Index piece) {
  const Slices slices = Slices::of(kernel.mask.length);
  const auto slice = static_cast<int>(piece);
  const auto* mask = static_cast<const unsigned char*>(kernel.mask.data);
  Index next = first_kept(kernel, slice), chosen[Slices::kStep];
  for (Index begin = slices.begin(slice), end = slices.end(slice); begin < end;
       begin += Slices::kStep) {
    int count = 0;
    for (Index i = begin; i < min(end, begin + Slices::kStep); ++i) {
      chosen[count] = i;
      count += static_cast<int>(mask[i] != 0);
    }
    for (int k = 0; k < count; ++k) {
      // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.ArraySubscript): `count` entries are set
      kernel.result.set(next++, kept(kernel, chosen[k], widen(mask[chosen[k]])));
    }
  }
}

void run_pieces(const Count& kernel, simd::ThreadGroup /*group*/, Index begin, Index end) {
  const Range range = elements_of(kernel.source, begin, end);
  std::vector<Index> counts(kernel.breaks.length + 1);
  for (Index i = range.begin; i < range.end(); ++i) {
    const double x = kernel.source.get(i);
    counts[count_below(kernel.breaks, x, kernel.inclusive)] += static_cast<Index>(!is_nan(x));
  }
  static std::mutex mutex;
  const std::lock_guard<std::mutex> lock(mutex);
  for (std::size_t j = 0; j < counts.size(); ++j)
    kernel.counts[j] += static_cast<double>(counts[j]);
}

}  // namespace gpubayes::vec

namespace gpubayes {

GPUBAYES_KERNEL(vec::Take);
GPUBAYES_KERNEL(vec::Scan);
GPUBAYES_KERNEL(vec::Select);
GPUBAYES_KERNEL(vec::Count);

}  // namespace gpubayes

#include "device/kernels_end.h"
