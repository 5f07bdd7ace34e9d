#include "runtime/multivariate_job.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace gpubayes::multivariate {
namespace {

template <class T, class Convert>
void scatter(const Job& job, Range range, const double* slots, Index stride, T* result,
             Convert convert) {
  const Index size = job.outputs();
  if (job.by_row || size == 1) {
    for (Index s = 0; s < size; ++s) {
      const double* from = slots + s * stride;
      std::transform(from, from + range.count, result + s * job.length + range.begin, convert);
    }
    return;
  }
  for (Index i = 0; i < range.count; ++i) {
    T* to = result + (range.begin + i) * size;
    for (Index s = 0; s < size; ++s) to[s] = convert(slots[s * stride + i]);
  }
}

}  // namespace

Index Job::outputs() const {
  const Index k = model.k;
  switch (model.kind) {
    case Kind::kWishartDraw:
      return k * k;
    case Kind::kStudentDraw:
    case Kind::kDirichletDraw:
    case Kind::kMultinomialDraw:
      return k;
    default:
      return 1;
  }
}

Index Job::slots() const {
  const bool spare_column = model.kind == Kind::kWishartDensity ||
                            model.kind == Kind::kWishartDraw || model.kind == Kind::kDirichletDraw;
  return std::max(inputs(), outputs()) + (spare_column ? model.k : 0);
}

// Rounded from bench/jobs/multivariate.R.
double Job::seconds() const {
  const double k = model.k;
  switch (model.kind) {
    case Kind::kStudentDensity:
      return 1e-9 * k * (4 + 0.08 * k);
    case Kind::kStudentDraw:
      return 1e-9 * k * (7 + 0.05 * k);
    case Kind::kWishartDensity:
    case Kind::kWishartDraw:
      return 1e-9 * k * (10 + k * (4 + 0.08 * k));
    case Kind::kDirichletDensity:
      return 1e-9 * k * (model.shared != nullptr ? 6 : 16);
    case Kind::kCategoricalDraw:
      return 1e-9 * (5 + 4 * k);
    case Kind::kSharedCategoricalDraw:
      return 1e-9 * (k < 1000 ? 8 : 20);
    default:
      return 1e-9 * k * 25;
  }
}

// 16 MiB of slots. Large observations get up to 256 MiB, so that there are threads enough.
Index Job::gpu_batch() const {
  const Index usual = (Index{1} << 21) / slots(), most = (Index{1} << 25) / slots();
  return std::min(length, std::max({usual, std::min(most, Index{8192}), Index{1}}));
}

void load_inputs(const Job& job, Range range, double* slots, Index stride) {
  for (const Table& table : job.tables) {
    if (table.size == 0) continue;
    const Index step = job.by_row ? 1 : table.size, slot_step = job.by_row ? table.observations : 1;
    // Each stretch ends where the table starts again.
    for (Index done = 0; done < range.count;) {
      const Index start = (range.begin + done) % table.observations;
      const Index count = std::min(range.count - done, table.observations - start);
      for (Index s = 0; s < table.size; ++s) {
        const double* from = table.values + start * step + s * slot_step;
        double* to = slots + s * stride + done;
        for (Index i = 0; i < count; ++i) to[i] = from[i * step];
      }
      done += count;
    }
    slots += table.size * stride;
  }
}

void store_outputs(const Job& job, Range range, const double* slots, Index stride) {
  if (job.reals != nullptr) {
    return scatter(job, range, slots, stride, job.reals, [](double value) { return value; });
  }
  scatter(job, range, slots, stride, job.integers, [](double value) {
    constexpr int kMissing = std::numeric_limits<int>::min();  // R's NA
    return std::isnan(value) ? kMissing : static_cast<int>(value);
  });
}

}  // namespace gpubayes::multivariate
