// What both back ends run for the multivariate families.
#pragma once

#include "array/multivariate/gaussian.h"
#include "array/multivariate/simplex.h"

namespace gpubayes::multivariate {

// Each lane works on one observation.
template <class Group>
GPUBAYES_FN void perform(const Batch& batch, Group /*group*/, Index piece) {
  using Real = typename Group::template Real<double>;
  const int place = static_cast<int>(piece) * Lanes<Real>::width;
  const Model model = batch.model;
  const Record<Real> record{batch.slots + place, batch.count};
  Stream<Real> stream(model.key, batch.first + place);
  Real log_density = Real(0);
  switch (model.kind) {
    case Kind::kStudentDraw:
      return draw_student(model, stream, record);
    case Kind::kWishartDraw:
      return draw_wishart(stream, model.degrees, SharedFactor<Real>{model.shared, model.k},
                          model.variant, OwnMatrix<Real>{record, model.k}, model.k);
    case Kind::kDirichletDraw:
      return draw_dirichlet(model, stream, record);
    case Kind::kMultinomialDraw:
      return draw_multinomial(model, stream, record);
    case Kind::kCategoricalDraw:
      return record.set(0, draw_category(model, stream.uniforms().first, record));
    case Kind::kSharedCategoricalDraw:
      return record.set(0, draw_shared_category(model, stream.uniforms().first));
    case Kind::kStudentDensity:
      log_density = student_log_density(model, record);
      break;
    case Kind::kWishartDensity:
      log_density = wishart_log_density(model, record);
      break;
    case Kind::kDirichletDensity:
      log_density = dirichlet_log_density(model, record);
      break;
    case Kind::kMultinomialDensity:
      log_density = multinomial_log_density(model, record);
      break;
  }
  record.set(0, model.logged ? log_density : exp(log_density));
}

}  // namespace gpubayes::multivariate
