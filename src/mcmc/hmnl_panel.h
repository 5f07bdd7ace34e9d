// The respondents' data and state, held on an executor.
#pragma once

#include "mcmc/choices.h"
#include "mcmc/population.h"
#include "runtime/executor.h"

namespace gpubayes::hmnl {

template <class Scalar>
class Panel {
 public:
  // Every respondent starts at 0.
  Panel(const Choices& choices, int chains, const Settings& settings);

  // The arguments of the next run(). The arrays are set; the rest is the sampler's.
  Pass<Scalar>& pass() { return pass_; }
  void run(Stage stage);

  void set_populations(const std::vector<Population>& populations);
  const std::vector<Moments>& moments();

  // The mean over chains and sweeps of an array of sums, as respondent by `size`, column by column.
  std::vector<double> average(const double* sums, int size, Index sweeps);

 private:
  template <class T>
  T* allocate(Index count);
  template <class T>
  const T* copy(const std::vector<T>& values);
  void upload_choices(const Choices& choices, int threads);

  std::unique_ptr<Workspace> workspace_;
  int lanes_;
  Tiling tiling_;
  Pass<Scalar> pass_{};
  Scalar* population_;
  std::vector<Scalar> staged_population_;
  std::vector<double> patch_sums_;
  std::vector<Moments> moments_;
};

}  // namespace gpubayes::hmnl
