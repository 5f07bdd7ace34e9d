#include "models/regression/pace.h"

namespace gpubayes::glm {

Pace::Pace(const Model& model, Index warmup)
    : batch_(warmup / 2 / kBatches), first_(warmup - batch_ * kBatches) {
  constexpr double kLongestSweep = 8e-3;
  constexpr Index kShortestBatch = 5;
  const double affordable = kLongestSweep / model.round_seconds();
  cheap_ = affordable >= 2;
  most_ = batch_ < kShortestBatch ? 1 : static_cast<int>(std::min<double>(affordable, kMostRounds));
}

// For batches of length b, b times the variance between their means over that within them is about
// the number of sweeps to an effective draw, whether that is below b or above.
void Pace::watch(Index sweep, const State& state) {
  constexpr double kSweepsPerDraw = 4;
  const Index age = sweep - first_;
  if (most_ <= 1 || age < 0 || age >= batch_ * kBatches) return;
  const arma::mat values = arma::join_cols(state.beta, state.log_scales());
  if (age == 0) mean_ = squares_ = arma::zeros(arma::size(values));
  const auto count = static_cast<double>(age % batch_ + 1);
  const arma::mat deviation = values - mean_;
  mean_ += deviation / count;
  squares_ += (count - 1) / count * arma::square(deviation);
  if ((age + 1) % batch_ == 0) batch_means_ = arma::join_rows(batch_means_, mean_);
  if (age + 1 < batch_ * kBatches) return;

  const arma::vec within = arma::mean(squares_, 1) / (kBatches * (count - 1));
  arma::vec sweeps = count * arma::var(batch_means_, 0, 1) / within;
  sweeps.replace(arma::datum::nan, 0);  // those that the model does not have
  rounds_ =
      static_cast<int>(std::clamp<double>(std::ceil(sweeps.max() / kSweepsPerDraw), 1, most_));
}

void Pace::archive(Archive& archive) {
  archive.number("rounds", rounds_);
  archive.matrix("mean", mean_);
  archive.matrix("squares", squares_);
  archive.matrix("batch_means", batch_means_);
}

}  // namespace gpubayes::glm
