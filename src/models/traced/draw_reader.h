// This brings each kept draw from the device to the driver's buffer. A GPU's draws gather in pinned
// memory, so that the host waits once for many.
#pragma once

#include "models/traced/dynamics.h"
#include "models/traced/pacing.h"

namespace gpubayes::traced {

class DrawReader {
 public:
  // The draws of the first `chains` are read. Their variables may end with the log density.
  DrawReader(CompiledGraph& compiled, const Dynamics& dynamics, int chains, bool with_log_density);

  int variables() const { return reported_ + (with_log_density_ ? 1 : 0); }
  // These are Sampler::write_draw() and Sampler::finish_draws().
  void write(double* values);
  void finish();

 private:
  void unpack(const double* from, const std::vector<double*>& draws) const;

  Queue* queue_;
  expr::Layout layout_;
  int chains_, reported_;
  bool with_log_density_;
  const double* source_;  // The reported values and the statistics follow each other from here.
  Index doubles_, capacity_;
  Pacing pacing_;
  Buffer pinned_;
  std::vector<double*> pending_;
};

}  // namespace gpubayes::traced
