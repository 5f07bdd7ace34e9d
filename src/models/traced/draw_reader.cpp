#include "models/traced/draw_reader.h"

#include "base/parallel.h"

namespace gpubayes::traced {
namespace {

constexpr Index kPinnedDoubles = Index{1} << 19;  // More than 4 MiB would be slow to pin.
constexpr Index kMaxPending = 64;
constexpr double kSecondsBetweenDrawWaits = 0.02;

}  // namespace

DrawReader::DrawReader(CompiledGraph& compiled, const Dynamics& dynamics, int chains,
                       bool with_log_density)
    : queue_(&compiled.queue()),
      layout_(compiled.layout()),
      chains_(chains),
      reported_(dynamics.reported.length()),
      with_log_density_(with_log_density),
      source_(compiled.values(dynamics.reported)),
      doubles_((Index{reported_} + 1 + Dynamics::kStatistics) * layout_.chains()),
      capacity_(std::min(kPinnedDoubles / doubles_, kMaxPending)),
      pacing_(kSecondsBetweenDrawWaits, capacity_) {
  if (queue_->on_gpu() && capacity_ > 0) {
    pinned_ = queue_->allocate_pinned(capacity_ * doubles_ * sizeof(double));
  }
}

void DrawReader::write(double* values) {
  const std::size_t bytes = doubles_ * sizeof(double);
  if (!queue_->on_gpu()) return unpack(source_, {values});
  if (!pinned_) {
    std::vector<double> downloaded(doubles_);
    queue_->download(downloaded.data(), source_, bytes);
    return unpack(downloaded.data(), {values});
  }
  queue_->copy(pinned_.get() + pending_.size() * bytes, source_, bytes);
  pending_.push_back(values);
  if (static_cast<Index>(pending_.size()) >= pacing_.batch()) finish();
}

void DrawReader::finish() {
  if (pending_.empty()) return;
  queue_->wait();
  const auto* from = reinterpret_cast<const double*>(pinned_.get());
  unpack(from, pending_);
  pending_.clear();
  pacing_.waited();
}

// The draws follow each other in `from`.
void DrawReader::unpack(const double* from, const std::vector<double*>& draws) const {
  constexpr Index kValuesPerTask = 1 << 13;  // Fewer would not pay for waking a thread.
  const Index width = layout_.width, all = layout_.chains();
  const Index size = variables() + Dynamics::kStatistics;
  const Index count = static_cast<Index>(draws.size()) * chains_;
  const Index each = round_up(divide_up(kValuesPerTask, size), width);
  parallel_step(divide_up(count, each), queue_->settings().threads, [&](Index task) {
    for (Index k = task * each; k < std::min(count, (task + 1) * each); ++k) {
      const Index chain = k % chains_;
      const double* draw = from + k / chains_ * doubles_;
      const double* own = draw + chain / width * reported_ * width + chain % width;
      double* to = draws[k / chains_] + chain * size;
      for (Index i = 0; i < reported_; ++i) *to++ = own[i * width];
      for (Index i = with_log_density_ ? 0 : 1; i <= Dynamics::kStatistics; ++i) {
        *to++ = draw[(reported_ + i) * all + chain];
      }
    }
  });
}

}  // namespace gpubayes::traced
