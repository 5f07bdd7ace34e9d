#include "models/traced/mixing.h"

#include "base/index.h"

namespace gpubayes::traced {

void Mixing::add(CompiledGraph& compiled, Value state) {
  constexpr Index kMaxChains = 32;  // More would cost time and add little.
  const expr::Layout& layout = compiled.layout();
  const Index groups = std::min<Index>(divide_up(kMaxChains, layout.width), layout.groups);
  arma::mat values = compiled.read(state, static_cast<int>(groups));
  // A run may go on with a back end that pads the chains otherwise.
  if (values.n_cols != last_.n_cols) *this = {};
  if (sweeps() == 0) {
    squared_jumps_.zeros(arma::size(values));
  } else {
    squared_jumps_ += arma::square(values - last_);
  }
  moments_.add(values);
  last_ = std::move(values);
}

double Mixing::typical_variance() const {
  arma::vec squares = moments_.squares.row(0).t();
  squares.replace(arma::datum::nan, 0);
  return arma::median(squares) / sweeps();
}

double Mixing::slowest_jump_ratio(const arma::rowvec& weights) const {
  double slowest = 2;
  if (sweeps() < 2) return slowest;
  const arma::rowvec own = weights.head(last_.n_cols);
  const arma::vec ratios = arma::sum(squared_jumps_.each_row() % own, 1) /
                           arma::sum(moments_.squares.each_row() % own, 1);
  for (const double ratio : ratios) slowest = std::min(slowest, ratio);  // It passes over a NaN.
  return slowest;
}

void Mixing::archive(Archive& archive, arma::uword values) {
  archive.number("mixing_sweeps", moments_.count);
  if (sweeps() == 0) return;
  for (arma::mat* part : {&last_, &squared_jumps_, &moments_.means, &moments_.squares}) {
    archive.matrix("mixing", *part);
    if (part->n_rows != values || part->n_cols != last_.n_cols) Archive::refuse("mixing");
  }
}

}  // namespace gpubayes::traced
