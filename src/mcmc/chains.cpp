#include "mcmc/chains.h"

#include <algorithm>
#include <chrono>

#include "runtime/parallel.h"

namespace gpubayes {

Chains::Chains(std::unique_ptr<Sampler> sampler, Schedule schedule, double* draws,
               std::vector<double*> details, int threads)
    : sampler_(std::move(sampler)),
      schedule_(schedule),
      draws_(draws),
      details_(std::move(details)),
      threads_(threads),
      series_(Index{sampler_->variables()} * schedule.chains),
      batch_(std::clamp<Index>((Index{1} << 21) / std::max<Index>(series_, 1), 1, 16)),
      waiting_(batch_ * series_) {}

Index Chains::advance(double seconds) {
  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + std::chrono::duration<double>(seconds);
  while (done_ < schedule_.sweeps()) {
    sampler_->sweep(done_);
    const Index sampled = ++done_ - schedule_.warmup;
    if (sampled > 0 && sampled % schedule_.thin == 0) keep(sampled / schedule_.thin - 1);
    if (Clock::now() >= deadline) break;
  }
  flush();
  return done_;
}

void Chains::keep(Index draw) {
  const Index variables = sampler_->variables();
  for (int chain = 0; chain < schedule_.chains; ++chain) {
    sampler_->read_variables(chain, &waiting_[(draw - written_) * series_ + chain * variables]);
  }
  kept_ = draw + 1;
  if (kept_ - written_ == batch_) flush();
  if ((draw + 1) * schedule_.detailed / schedule_.draws > detailed_) keep_details();
}

// One draw's values lie far apart in the result, so several are written together.
void Chains::flush() {
  constexpr Index kShare = 2048;
  const Index variables = sampler_->variables(), count = kept_ - written_;
  if (count == 0) return;
  parallel_for(divide_up(series_, kShare), threads_, [&](Index task) {
    for (Index i = task * kShare; i < std::min(series_, (task + 1) * kShare); ++i) {
      const Index series = i % variables * schedule_.chains + i / variables;
      double* to = draws_ + series * schedule_.draws + written_;
      for (Index k = 0; k < count; ++k) to[k] = waiting_[k * series_ + i];
    }
  });
  written_ = kept_;
}

void Chains::keep_details() {
  const Index stride = Index{schedule_.detailed} * schedule_.chains;
  for (int chain = 0; chain < schedule_.chains; ++chain) {
    std::vector<DetailRow> rows;
    rows.reserve(details_.size());
    for (double* array : details_) {
      rows.push_back({array + detailed_ * schedule_.chains + chain, stride});
    }
    sampler_->read_details(chain, rows);
  }
  ++detailed_;
}

}  // namespace gpubayes
