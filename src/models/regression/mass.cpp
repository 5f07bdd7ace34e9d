#include "models/regression/mass.h"

#include "base/error.h"
#include "models/regression/gram.h"

namespace gpubayes::glm {
namespace {

// (LL')^-1 vector
arma::vec solve_with(const arma::mat& lower, const arma::vec& vector) {
  const auto quickly = arma::solve_opts::fast;
  arma::vec result = arma::solve(arma::trimatl(lower), vector, quickly);
  for (arma::uword i = result.n_elem; i-- > 0;) {
    const arma::uword after = result.n_elem - 1 - i;
    result[i] = (result[i] - arma::dot(lower.col(i).tail(after), result.tail(after))) / lower(i, i);
  }
  return result;
}

}  // namespace

arma::mat steady_root(const arma::mat& matrix) {
  arma::mat root;
  if (cholesky(root, matrix)) return root;
  const arma::vec size = arma::abs(matrix.diag()) + FormatOf<double>::smallest_normal;
  for (int power = -12; power <= 4; power += 2) {
    if (cholesky(root, matrix + arma::diagmat(std::pow(10.0, power) * size))) return root;
  }
  throw Error(
      "The sampler overflowed.\nCheck for extreme values in the data, and give the coefficients a "
      "proper prior.");
}

void SharedMass::set(const arma::mat& matrix) {
  root_ = steady_root(matrix);
  inverse_root_ = invert_lower(root_);
  inverse_root_transposed_ = inverse_root_.t();
}

arma::mat SharedMass::draw(std::vector<Stream<double>>& streams) const {
  arma::mat normals(root_.n_rows, kChains, arma::fill::none);
  for (int chain = 0; chain < kChains; ++chain) {
    normals.col(chain) = draw_normals(streams[chain], root_.n_rows);
  }
  return times(root_, normals);
}

// In two steps, because the inverse itself loses the digits of nearly collinear columns.
arma::mat SharedMass::velocity(const arma::mat& momentum) const {
  return times(inverse_root_transposed_, times(inverse_root_, momentum));
}

Curvature::Curvature(const Model& model, const std::vector<double>& weights, int threads) {
  const Columns columns{model.rows, model.columns, model.x, model.centre.data(), weights.data()};
  if (model.columns > model.rows) {
    root = weighted_rows(columns, 0, model.rows);
  } else {
    gram = weighted_gram(columns, threads);
    root = steady_root(gram).t();
  }
  diagonal = arma::sum(arma::square(root), 0).t();
}

Factor::Factor(const Curvature& curvature, double scale, const arma::vec& precision)
    : curvature_(&curvature), scale_(scale), precision_(precision) {
  if (!curvature.wide()) {
    root_ = steady_root(scale * curvature.gram + arma::diagmat(precision));
    return;
  }
  // The identity needs every precision to be positive. Any M leaves the moves exact.
  precision_ = arma::max(precision, 1e-8 * scale * curvature.diagonal);
  const arma::mat scaled = curvature.root.each_row() % arma::sqrt(scale / precision_).t();
  arma::mat inner = times(scaled, scaled.t());
  inner.diag() += 1;
  root_ = steady_root(inner);
}

arma::vec Factor::draw(Stream<double>& stream) const {
  const arma::vec normals = draw_normals(stream, root_.n_rows);
  if (!curvature_->wide()) return times(root_, normals);
  return std::sqrt(scale_) * (curvature_->root.t() * normals) +
         arma::sqrt(precision_) % draw_normals(stream, precision_.n_elem);
}

arma::vec Factor::solve(const arma::vec& vector) const {
  if (!curvature_->wide()) return solve_with(root_, vector);
  const arma::mat& a = curvature_->root;
  return (vector - scale_ * (a.t() * solve_with(root_, a * (vector / precision_)))) / precision_;
}

double Factor::log_density(const arma::vec& deviation) const {
  const double log_root = log_determinant(root_);
  if (!curvature_->wide()) return log_root - arma::accu(arma::square(root_.t() * deviation)) / 2;
  return log_root + (arma::accu(arma::log(precision_) - precision_ % arma::square(deviation)) -
                     scale_ * arma::accu(arma::square(curvature_->root * deviation))) /
                        2;
}

arma::mat ChainMasses::draw(std::vector<Stream<double>>& streams) const {
  arma::mat momentum;
  for (int chain = 0; chain < kChains; ++chain) {
    momentum.insert_cols(chain, factors[chain].draw(streams[chain]));
  }
  return momentum;
}

arma::mat ChainMasses::velocity(const arma::mat& momentum) const {
  arma::mat result(arma::size(momentum), arma::fill::none);
  for (int chain = 0; chain < kChains; ++chain) {
    result.col(chain) = factors[chain].solve(momentum.col(chain));
  }
  return result;
}

void SharedMass::archive(Archive& archive) {
  archive.matrix("root", root_);
  archive.matrix("inverse_root", inverse_root_);
  inverse_root_transposed_ = inverse_root_.t();
}

}  // namespace gpubayes::glm
