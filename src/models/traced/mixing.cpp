#include "models/traced/mixing.h"

#include "base/index.h"

namespace gpubayes::traced {

int watched_groups(const CompiledGraph& compiled) {
  constexpr Index kMaxChains = 32;  // More would cost time and add little.
  const expr::Layout& layout = compiled.layout();
  return static_cast<int>(std::min<Index>(divide_up(kMaxChains, layout.width), layout.groups));
}

void Mixing::add(CompiledGraph& compiled, std::initializer_list<Value> states) {
  arma::mat values;
  for (const Value state : states) {
    values = arma::join_cols(values, compiled.read(state, watched_groups(compiled)));
  }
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

double Mixing::slowest_jump_ratio(const arma::rowvec& weights, arma::uword first) const {
  double slowest = 2;
  if (sweeps() < 2) return slowest;
  const arma::rowvec own = weights.head(last_.n_cols);
  const arma::vec ratios = arma::sum(squared_jumps_.each_row() % own, 1) /
                           arma::sum(moments_.squares.each_row() % own, 1);
  // This passes over a NaN.
  for (arma::uword i = first; i < ratios.n_elem; ++i) slowest = std::min(slowest, ratios[i]);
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
