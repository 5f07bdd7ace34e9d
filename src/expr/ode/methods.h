// Each method tries one step, and estimates its error. Generated code includes this file too.
//
// A System has its form(), run<part>(time, variables, parameters, results), and
// each(begin, end, body), which is a loop that the GPU may unroll.
#pragma once

#include "expr/ode/job.h"
#include "gpubayes/linalg/extent.h"

namespace gpubayes::ode {

// The step goes from the variables at `time`, whose slope is known, to `next` at `end`.
template <class Real>
struct Trial {
  Real time, end;
  const Real *parameters, *variables, *slope;
  Real *next, *error;
  Real* scratch;  // It has the method's scratch_size().
};

// This is Fehlberg's pair of orders 4 and 5 (NASA TR R-315, 1969). It goes on from the higher one.
struct Fehlberg {
  static constexpr int kErrorOrder = 5;
  static constexpr bool kIsExplicit = true;

  GPUBAYES_FN static constexpr Index scratch_size(Form form) {
    return 5 * form.variables() + form.states;
  }

  template <class System, class Real>
  GPUBAYES_FN static void attempt(const System& system, const Trial<Real>& trial) {
    constexpr double kNodes[] = {1. / 4, 3. / 8, 12. / 13, 1, 1. / 2};
    // The last two rows give the solution and its error.
    constexpr double kWeights[7][6] = {
        {1. / 4},
        {3. / 32, 9. / 32},
        {1932. / 2197, -7200. / 2197, 7296. / 2197},
        {439. / 216, -8, 3680. / 513, -845. / 4104},
        {-8. / 27, 2, -3544. / 2565, 1859. / 4104, -11. / 40},
        {16. / 135, 0, 6656. / 12825, 28561. / 56430, -9. / 50, 2. / 55},
        {1. / 360, 0, -128. / 4275, -2197. / 75240, 1. / 50, 2. / 55}};
    const int count = system.form().variables();
    const Real length = trial.end - trial.time;
    const auto combined = [&](int row, int i) {
      // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): it cannot see a constexpr array
      Real total = kWeights[row][0] * trial.slope[i];
      repeat<5>([&](int k) {
        const double weight = kWeights[row][k + 1];
        if (weight != 0) total = mul_add(Real(weight), trial.scratch[k * count + i], total);
      });
      return total;
    };
    repeat<5>([&](int stage) {
      system.each(0, count, [&](int i) {
        trial.next[i] = mul_add(length, combined(stage, i), trial.variables[i]);
      });
      // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): as above
      Real time = mul_add(length, Real(kNodes[stage]), trial.time);
      if (stage == kStageAtEnd) {
        time = trial.end;
        system.each(0, system.form().states,
                    [&](int i) { trial.scratch[5 * count + i] = trial.next[i]; });
      }
      system.template run<kSlope>(time, trial.next, trial.parameters,
                                  trial.scratch + stage * count);
    });
    system.each(0, count, [&](int i) {
      trial.next[i] = mul_add(length, combined(5, i), trial.variables[i]);
      trial.error[i] = length * combined(6, i);
    });
  }

  // A stage and the solution are two points at one time. Their slopes differ by about the largest
  // eigenvalue times their distance (Hairer and Wanner, "Solving Ordinary Differential Equations
  // II", IV.2). The method is stable until the step times that is about 3.7, and a step that
  // accuracy alone limits is far from there.
  template <class System, class Real>
  GPUBAYES_FN static MaskOf<Real> is_near_instability(const System& system,
                                                      const Trial<Real>& trial,
                                                      const Real* next_slope, const Real* weights) {
    constexpr double kNear = 1.5;
    const int count = system.form().variables();
    Real slopes(0), points(0);
    system.each(0, system.form().states, [&](int i) {
      const Real slope_gap = next_slope[i] - trial.scratch[kStageAtEnd * count + i];
      slopes = mul_add(abs(slope_gap), weights[i], slopes);
      points = mul_add(abs(trial.next[i] - trial.scratch[5 * count + i]), weights[i], points);
    });
    return (trial.end - trial.time) * slopes > kNear * points;
  }

 private:
  static constexpr int kStageAtEnd = 3;
};

// This is RODAS, an L-stable Rosenbrock pair of orders 3 and 4 (Hairer and Wanner, VI.4). With the
// step h and the Jacobian J, stage i solves
//
//   (1 / (gamma h) - J) k_i = f(t + node_i h, y + sum a_ij k_j) + sum c_ij k_j / h + d_i h df/dt.
//
// The sensitivities do not act on the states or on each other, and each direction's own block of J
// is that of the states. So one factorisation serves them all.
struct Rosenbrock {
  static constexpr int kErrorOrder = 4;
  static constexpr bool kIsExplicit = false;

  GPUBAYES_FN static constexpr Index scratch_size(Form form) {
    return Index{form.variables()} * (form.states + 1 + kStages) + form.states;
  }

  template <class System, class Real>
  GPUBAYES_FN static void attempt(const System& system, const Trial<Real>& trial) {
    constexpr double kGamma = 0.25, kNodes[] = {0, 0.386, 0.21, 0.63, 1, 1};
    constexpr double kD[] = {0.25, -0.1043, 0.1035, -0.0362, 0, 0};
    constexpr double kA[kStages][kStages - 1] = {
        {},
        {1.544},
        {0.9466785280815826, 0.2557011698983284},
        {3.314825187068521, 2.896124015972201, 0.9986419139977817},
        {1.221224509226641, 6.019134481288629, 12.53708332932087, -0.6878860361058950},
        {1.221224509226641, 6.019134481288629, 12.53708332932087, -0.6878860361058950, 1}};
    constexpr double kC[kStages][kStages - 1] = {
        {},
        {-5.6688},
        {-2.430093356833875, -0.2063599157091915},
        {-0.1073529058151375, -9.594562251023355, -20.47028614809616},
        {7.496443313967647, -10.24680431464352, -33.99990352819905, 11.70890893206160},
        {8.083246795921522, -7.981132988064893, -31.52159432874371, 16.31930543123136,
         -6.058818238834054}};
    const int states = system.form().states, count = system.form().variables();
    const Real length = trial.end - trial.time, inverse = 1 / length;
    Real* const stages = trial.scratch + states;
    const Matrix<Real> matrix{stages + kStages * count, trial.scratch, states};
    set_matrix(system, trial, inverse / kGamma, matrix);
    factorise(system, matrix);
    system.each(0, kStages, [&](int stage) {
      const auto combined = [&](const double* weights, int i) {
        Real total(0);
        system.each(0, stage, [&](int k) {
          total = mul_add(Real(weights[k]), stages[k * count + i], total);
        });
        return total;
      };
      Real* const own = stages + stage * count;
      system.each(0, count,
                  [&](int i) { trial.next[i] = trial.variables[i] + combined(kA[stage], i); });
      const Real time =
          kNodes[stage] == 1 ? trial.end : mul_add(length, Real(kNodes[stage]), trial.time);
      if (stage > 0) system.template run<kSlope>(time, trial.next, trial.parameters, own);
      system.each(0, count, [&](int i) {
        own[i] = (stage > 0 ? own[i] : trial.slope[i]) + inverse * combined(kC[stage], i) -
                 kD[stage] * length * matrix(i, states);
      });
      solve(system, matrix, own);
    });
    system.each(0, count, [&](int i) {
      trial.error[i] = stages[(kStages - 1) * count + i];
      trial.next[i] = trial.next[i] + trial.error[i];
    });
  }

 private:
  static constexpr int kStages = 6;

  // It has the rows of kJacobian.
  template <class Real>
  struct Matrix {
    Real *values, *pivots;
    int states;

    GPUBAYES_FN Real& operator()(int i, int j) const { return values[i * (states + 1) + j]; }
  };

  // The matrix becomes `diagonal` less the Jacobian. An entry that is not finite, as for a square
  // root at 0, is left out, and the control of errors makes up for that.
  template <class System, class Real>
  GPUBAYES_FN static void set_matrix(const System& system, const Trial<Real>& trial, Real diagonal,
                                     Matrix<Real> matrix) {
    const int size = system.form().variables() * (matrix.states + 1);
    Real* const values = matrix.values;
    system.each(0, size, [&](int i) { values[i] = Real(0); });
    system.template run<kJacobian>(trial.time, trial.variables, trial.parameters, values);
    system.each(0, size,
                [&](int i) { values[i] = select(is_finite(values[i]), -values[i], Real(0)); });
    system.each(0, matrix.states, [&](int i) { matrix(i, i) = matrix(i, i) + diagonal; });
  }

  template <class Real>
  GPUBAYES_FN static void swap_where(MaskOf<Real> swaps, Real& a, Real& b) {
    const Real first = a;
    a = select(swaps, b, a);
    b = select(swaps, first, b);
  }

  // This is Gaussian elimination of the states' rows, in which each lane has its own pivots. The
  // diagonal is left inverted.
  template <class System, class Real>
  GPUBAYES_FN static void factorise(const System& system, Matrix<Real> matrix) {
    const int size = matrix.states;
    system.each(0, size, [&](int k) {
      Real pivot(k), largest = abs(matrix(k, k));
      system.each(k + 1, size, [&](int i) {
        pivot = select(abs(matrix(i, k)) > largest, Real(i), pivot);
        largest = max(largest, abs(matrix(i, k)));
      });
      matrix.pivots[k] = pivot;
      system.each(k + 1, size, [&](int i) {
        const MaskOf<Real> swaps = pivot == i;
        if (!any(swaps)) return;
        system.each(k, size, [&](int j) { swap_where(swaps, matrix(k, j), matrix(i, j)); });
      });
      matrix(k, k) = 1 / matrix(k, k);
      system.each(k + 1, size, [&](int i) {
        const Real factor = matrix(i, k) = -matrix(i, k) * matrix(k, k);
        if (!any(factor != 0)) return;
        system.each(k + 1, size,
                    [&](int j) { matrix(i, j) = mul_add(factor, matrix(k, j), matrix(i, j)); });
      });
    });
  }

  template <class System, class Real>
  GPUBAYES_FN static void solve(const System& system, Matrix<Real> matrix, Real* all) {
    const int size = matrix.states;
    system.each(0, 1 + system.form().directions, [&](int block) {
      Real* const x = all + block * size;
      system.each(0, block > 0 ? size : 0, [&](int i) {
        system.each(0, size,
                    [&](int j) { x[i] = mul_add(-matrix(block * size + i, j), all[j], x[i]); });
      });
      system.each(0, size, [&](int k) {
        const bool pivots = any(matrix.pivots[k] != k);
        system.each(k + 1, pivots ? size : 0,
                    [&](int i) { swap_where(matrix.pivots[k] == i, x[k], x[i]); });
        system.each(k + 1, size, [&](int i) { x[i] = mul_add(matrix(i, k), x[k], x[i]); });
      });
      system.each(0, size, [&](int back) {
        const int i = size - 1 - back;
        system.each(i + 1, size, [&](int j) { x[i] = mul_add(-matrix(i, j), x[j], x[i]); });
        x[i] = x[i] * matrix(i, i);
      });
    });
  }
};

}  // namespace gpubayes::ode
