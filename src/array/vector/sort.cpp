// The CPU's radix sort.
#include "device/kernels_begin.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "array/vector/kernels.h"
#include "base/parallel.h"

namespace gpubayes::vec {
namespace {

// The counts of an 11-bit digit fit in the first-level cache.
constexpr int kDigitBits = 11, kBuckets = 1 << kDigitBits;
constexpr Index kMinShare = Index{1} << 16;  // Fewer values are not worth a thread.

// Returns an unsigned number that sorts as x does.
template <class Real>
BitsOf<Real> sort_key(Real x) {
  using Bits = BitsOf<Real>;
  constexpr int kSign = 8 * sizeof(Bits) - 1;
  return to_bits(x) ^ ((Bits{0} - (to_bits(x) >> kSign)) | Bits{1} << kSign);
}

// Sorts stably by one digit.
template <class Real>
void distribute(const Real* from, Real* to, Index length, int shift, int threads) {
  const Index share = std::max(kMinShare, divide_up(length, threads));
  std::vector<std::array<Index, kBuckets>> places(divide_up(length, share));
  const auto each_value = [&](auto visit) {
    parallel_for(static_cast<Index>(places.size()), threads, [&](Index t) {
      Index* own = places[t].data();
      const Real* const end = from + std::min(length, (t + 1) * share);
      for (const Real* x = from + t * share; x < end; ++x) {
        visit(own[(sort_key(*x) >> shift) % kBuckets], *x);
      }
    });
  };
  each_value([](Index& count, Real /*x*/) { ++count; });
  Index next = 0;
  for (int digit = 0; digit < kBuckets; ++digit) {
    for (auto& own : places) next += std::exchange(own[digit], next);
  }
  each_value([to](Index& place, Real x) { to[place++] = x; });
}

template <class Real>
void sort_as(Span source, Real* to, Real* spare, int threads) {
  const auto* from = static_cast<const Real*>(source.data);
  if (source.length < kBuckets) {
    std::sort(to, std::copy_n(from, source.length, to));
    return;
  }
  constexpr int kPasses = divide_up(8 * sizeof(Real), kDigitBits);
  for (int pass = 0; pass < kPasses; ++pass) {
    Real* target = (kPasses - pass) % 2 == 1 ? to : spare;
    distribute(from, target, source.length, pass * kDigitBits, threads);
    from = target;
  }
}

}  // namespace

void run_pieces(const Sort& kernel, simd::ThreadGroup /*group*/, Index /*begin*/, Index /*end*/) {
  *kernel.scratch_bytes = kernel.source.bytes();
  if (kernel.scratch.data == nullptr) return;
  const auto sort = [&](auto kind) {
    using Real = decltype(kind);
    sort_as(kernel.source, static_cast<Real*>(kernel.result.data),
            static_cast<Real*>(kernel.scratch.data), kernel.threads);
  };
  kernel.source.type == Type::kSingle ? sort(float()) : sort(double());
}

}  // namespace gpubayes::vec

namespace gpubayes {

GPUBAYES_KERNEL(vec::Sort);

}  // namespace gpubayes

#include "device/kernels_end.h"
