// The likelihoods for which the panel's kernels are compiled.
//
// A likelihood is a struct of static members, such as Logit in logit.h:
//   evaluate()       returns a unit's log likelihood, and writes its gradient
//   add_curvature()  adds minus the Hessian, or an approximation to it, to a lower triangle
//   update()         moves a unit's coefficients, given the population
//   kUnrolled        says whether the costliest kernels are compiled for each unrolled extent
//   kHasMassMatrix   says whether warm-up must build a mass matrix for update()
//   kHasMixtures     says whether the population may have several components
// Its header goes in compile.h, and its data go in Model::data.
#pragma once

namespace gpubayes::panel {

struct Logit;
struct Linear;

enum class LikelihoodKind { kLogit, kLinear };

// These list the likelihoods of each precision, by calling X(likelihood, scalar) for each.
#define GPUBAYES_SINGLE_LIKELIHOODS(X) X(Logit, float)
#define GPUBAYES_DOUBLE_LIKELIHOODS(X) X(Logit, double) X(Linear, double)

// Says whether update() is Hamiltonian Monte Carlo. Otherwise it is an exact draw, with an error
// SD.
constexpr bool uses_hamiltonian(LikelihoodKind likelihood) {
  return likelihood != LikelihoodKind::kLinear;
}

}  // namespace gpubayes::panel
