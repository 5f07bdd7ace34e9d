#include "models/regression/mass.h"

#include "base/error.h"
#include "models/regression/gram.h"

namespace gpubayes::regression {

arma::vec solve_factorised(const arma::mat& lower, const arma::vec& vector) {
  const auto quickly = arma::solve_opts::fast;
  arma::vec result = arma::solve(arma::trimatl(lower), vector, quickly);
  for (arma::uword i = result.n_elem; i-- > 0;) {
    const arma::uword after = result.n_elem - 1 - i;
    result[i] = (result[i] - arma::dot(lower.col(i).tail(after), result.tail(after))) / lower(i, i);
  }
  return result;
}

arma::mat jittered_cholesky(const arma::mat& matrix) {
  arma::mat lower;
  if (cholesky(lower, matrix)) return lower;
  const arma::vec size = arma::abs(matrix.diag()) + FormatOf<double>::smallest_normal;
  // The jitter is relative to the diagonal. It starts just above rounding error, and ends where the
  // diagonal dominates.
  constexpr int kMinPower = -12, kMaxPower = 4;
  for (int power = kMinPower; power <= kMaxPower; power += 2) {
    if (cholesky(lower, matrix + arma::diagmat(std::pow(10.0, power) * size))) return lower;
  }
  throw Error(
      "The sampler overflowed.\nCheck for extreme values in the data, and give the coefficients a "
      "proper prior.");
}

void SharedMassMatrix::set(const arma::mat& matrix) {
  cholesky_ = jittered_cholesky(matrix);
  inverse_cholesky_ = invert_lower(cholesky_);
  inverse_cholesky_transposed_ = inverse_cholesky_.t();
}

arma::mat SharedMassMatrix::draw_momentum(Stream<double>* streams) const {
  arma::mat normals(cholesky_.n_rows, kChains, arma::fill::none);
  for (int chain = 0; chain < kChains; ++chain) {
    normals.col(chain) = draw_normals(streams[chain], cholesky_.n_rows);
  }
  return times(cholesky_, normals);
}

// This takes two products, because M^-1 itself would lose the digits of nearly collinear columns.
arma::mat SharedMassMatrix::velocity(const arma::mat& momentum) const {
  return times(inverse_cholesky_transposed_, times(inverse_cholesky_, momentum));
}

Curvature::Curvature(const Model& model, Likelihood& likelihood, const std::vector<double>& weights,
                     int threads) {
  if (model.family.plain && model.columns <= model.all_rows && likelihood.on_gpu()) {
    gram = likelihood.working_gram();
    factor = jittered_cholesky(gram).t();
  } else {
    // The CPU's passes are slower than one product in blocks. The predictors get a block each.
    factor.set_size(0, model.columns);
    gram.zeros(model.columns > model.all_rows ? 0 : model.columns, model.columns);
    for (int k = 0; k < model.family.predictors; ++k) {
      const PredictorColumns& own = model.predictors[k];
      if (own.columns == 0) continue;
      const Columns columns{model.rows, own.columns, own.x, model.centre.data() + own.first,
                            model.part_of(weights, k)};
      const arma::span span(own.first, own.first + own.columns - 1);
      const bool is_wide = own.columns > model.all_rows;
      arma::mat product = is_wide ? arma::mat() : weighted_gram(columns, threads);
      likelihood.ranks().sum(product.memptr(), static_cast<Index>(product.n_elem));
      arma::mat block = is_wide ? weighted_rows(columns, 0, model.rows)
                                : arma::mat(jittered_cholesky(product).t());
      if (!wide()) gram(span, span) = product;
      if (own.columns == model.columns) {
        factor = std::move(block);
        break;
      }
      factor.resize(factor.n_rows + block.n_rows, model.columns);
      factor(arma::span(factor.n_rows - block.n_rows, factor.n_rows - 1), span) = block;
    }
  }
  diagonal = arma::sum(arma::square(factor), 0).t();
}

PrecisionFactor::PrecisionFactor(const Curvature& curvature, double scale,
                                 const arma::vec& precision)
    : curvature_(&curvature), scale_(scale), precision_(precision) {
  if (!curvature.wide()) {
    cholesky_ = jittered_cholesky(scale * curvature.gram + arma::diagmat(precision));
    return;
  }
  // Woodbury's identity needs positive precisions, and this floor leaves it half of the digits. The
  // moves are exact for any M.
  constexpr double kMinRelativePrecision = 1e-8;
  precision_ = arma::max(precision, kMinRelativePrecision * scale * curvature.diagonal);
  const arma::mat scaled = curvature.factor.each_row() % arma::sqrt(scale / precision_).t();
  arma::mat inner = times(scaled, scaled.t());
  inner.diag() += 1;
  cholesky_ = jittered_cholesky(inner);
}

arma::vec PrecisionFactor::draw(Stream<double>& stream) const {
  const arma::vec normals = draw_normals(stream, cholesky_.n_rows);
  if (!curvature_->wide()) return times(cholesky_, normals);
  return std::sqrt(scale_) * (curvature_->factor.t() * normals) +
         arma::sqrt(precision_) % draw_normals(stream, precision_.n_elem);
}

arma::vec PrecisionFactor::solve(const arma::vec& vector) const {
  if (!curvature_->wide()) return solve_factorised(cholesky_, vector);
  const arma::mat& a = curvature_->factor;
  return (vector - scale_ * (a.t() * solve_factorised(cholesky_, a * (vector / precision_)))) /
         precision_;
}

double PrecisionFactor::log_density(const arma::vec& deviation) const {
  const double half_log_determinant = log_determinant(cholesky_);
  if (!curvature_->wide()) {
    return half_log_determinant - arma::accu(arma::square(cholesky_.t() * deviation)) / 2;
  }
  return half_log_determinant +
         (arma::accu(arma::log(precision_) - precision_ % arma::square(deviation)) -
          scale_ * arma::accu(arma::square(curvature_->factor * deviation))) /
             2;
}

arma::mat ChainMassMatrices::draw_momentum(Stream<double>* streams) const {
  arma::mat momentum;
  for (int chain = 0; chain < kChains; ++chain) {
    momentum.insert_cols(chain, factors[chain].draw(streams[chain]));
  }
  return momentum;
}

arma::mat ChainMassMatrices::velocity(const arma::mat& momentum) const {
  arma::mat result(arma::size(momentum), arma::fill::none);
  for (int chain = 0; chain < kChains; ++chain) {
    result.col(chain) = factors[chain].solve(momentum.col(chain));
  }
  return result;
}

void SharedMassMatrix::archive(Archive& archive) {
  archive.matrix("root", cholesky_);
  archive.matrix("inverse_root", inverse_cholesky_);
  inverse_cholesky_transposed_ = inverse_cholesky_.t();
}

}  // namespace gpubayes::regression
