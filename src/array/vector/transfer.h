// Copies values between the host and a resident vector, converting their type.
#pragma once

#include "base/settings.h"
#include "expr/values.h"

namespace gpubayes::vec {

// The settings' device is where the resident span is. The spans have one length, which is not 0.
void upload(Span from, Span to, const Settings& settings);
void download(Span from, Span to, const Settings& settings);

// The GPU's doubles go to the host in runs of that length, whose starts are `stride` apart.
void download_runs(Span from, double* to, Index run, Index stride, const Settings& settings);

// Both spans are on the host.
void convert(Span from, Span to, int threads = 1);

// This is for any use of a vector that is on the GPU.
void refuse_in_forked_child();

}  // namespace gpubayes::vec
