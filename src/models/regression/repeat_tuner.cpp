#include "models/regression/repeat_tuner.h"

#include "models/regression/cost.h"

namespace gpubayes::regression {

int RepeatTuner::affordable(const Model& model) {
  // At this many seconds a sweep, a thousand draws take eight seconds.
  constexpr double kMaxSweepSeconds = 8e-3;
  return static_cast<int>(
      std::min<double>(kMaxSweepSeconds / repetition_seconds(model), kMaxRepetitions));
}

RepeatTuner::RepeatTuner(Index sweeps, int most)
    : batch_length_(sweeps / 2 / kBatches), first_sweep_(sweeps - batch_length_ * kBatches) {
  // Shorter batches say too little about the autocorrelation.
  constexpr Index kMinBatchLength = 5;
  max_repetitions_ = batch_length_ < kMinBatchLength ? 1 : most;
}

// For batches of length b, b times the variance between their means, divided by the variance within
// them, estimates the autocorrelation time. That holds whether the time is below b or above it.
void RepeatTuner::observe(Index sweep, const State& state) {
  // The aim is an effective sample size of at least a quarter of the draws.
  constexpr double kTargetAutocorrelationTime = 4;
  const Index age = sweep - first_sweep_;
  if (max_repetitions_ <= 1 || age < 0 || age >= batch_length_ * kBatches) return;
  const arma::mat values = arma::join_cols(state.beta, state.log_scales());
  if (age == 0) mean_ = squares_ = arma::zeros(arma::size(values));
  const auto count = static_cast<double>(age % batch_length_ + 1);
  const arma::mat deviation = values - mean_;
  mean_ += deviation / count;
  squares_ += (count - 1) / count * arma::square(deviation);
  if ((age + 1) % batch_length_ == 0) batch_means_ = arma::join_rows(batch_means_, mean_);
  if (age + 1 < batch_length_ * kBatches) return;

  const arma::vec within = arma::mean(squares_, 1) / (kBatches * (count - 1));
  arma::vec times = count * arma::var(batch_means_, 0, 1) / within;
  times.replace(arma::datum::nan, 0);  // Parameters that the model lacks are constant.
  repetitions_ = static_cast<int>(
      std::clamp<double>(std::ceil(times.max() / kTargetAutocorrelationTime), 1, max_repetitions_));
}

void RepeatTuner::archive(Archive& archive) {
  archive.number("rounds", repetitions_);
  archive.matrix("mean", mean_);
  archive.matrix("squares", squares_);
  archive.matrix("batch_means", batch_means_);
}

}  // namespace gpubayes::regression
