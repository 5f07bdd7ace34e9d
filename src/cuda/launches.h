// What the .cu files offer to the host code. Launches are asynchronous and checked.
#pragma once

#include "cuda/resources.h"
#include "kernels/choice/batch.h"
#include "kernels/glm/tasks.h"
#include "kernels/map/block.h"
#include "kernels/multivariate/batch.h"
#include "kernels/panel/pass.h"
#include "kernels/vector/tasks.h"

namespace gpubayes::cuda {

constexpr int kWarp = 32;

// The kernel sets *flagged, which the GPU must be able to reach, as Map::run() says.
template <Operation operation, class Scalar>
void launch_operation(int family, const MapBlock<Scalar>& block, int* flagged, cudaStream_t queue);

template <class Scalar>
void launch_map(int family, Operation which, const MapBlock<Scalar>& block, int* flagged,
                cudaStream_t queue) {
  with_operation(which, [&](auto operation) {
    launch_operation<operation.value>(family, block, flagged, queue);
  });
}

template <class Scalar>
void launch_panel(const panel::Pass<Scalar>& pass, cudaStream_t queue);

void launch_choice(const choice::Batch& batch, cudaStream_t queue);

void launch_glm(const glm::Rows& task, cudaStream_t queue);
void launch_glm(const glm::Segments& task, cudaStream_t queue);
void launch_glm(const glm::Totals& task, cudaStream_t queue);
void launch_glm(const glm::Levels& task, cudaStream_t queue);

void launch_multivariate(const multivariate::Batch& batch, cudaStream_t queue);

// For each flag that the task raises, the kernel sets found[flag], which the GPU must be able to
// reach.
void launch_vector(const vec::Apply& task, int* found, cudaStream_t queue);
void launch_vector(const vec::Take& task, int* found, cudaStream_t queue);
void launch_vector(const vec::Settle& task, int* found, cudaStream_t queue);
void launch_vector(const vec::Reduce& task, int* found, cudaStream_t queue);
void launch_vector(const vec::Scan& task, int* found, cudaStream_t queue);
void launch_vector(const vec::Select& task, int* found, cudaStream_t queue);
void launch_vector(const vec::Count& task, int* found, cudaStream_t queue);

// Returns the bytes of scratch that it needs. With no scratch it does nothing else.
std::size_t launch_sort(vec::Span from, void* to, vec::Span scratch, cudaStream_t queue);

// Whether this build holds code that the current GPU can run.
cudaError_t find_kernel_image();
// Ends the context.
void launch_trap();

}  // namespace gpubayes::cuda
