// A regression's kernels for one instruction set.
#include "cpu/target_begin.h"

#include "cpu/crew.h"
#include "kernels/glm/levels.h"

namespace gpubayes {
namespace {

// The task is a copy, so the compiler knows that stores leave it alone.
template <class Task, class... Size>
__attribute__((flatten, noinline)) void perform_pieces(const Task task, int begin, int end,
                                                       Size... size) {
  for (int piece = begin; piece < end; ++piece) glm::perform(task, simd::Crew(), piece, size...);
}

}  // namespace

template <Isa isa, class Task>
void run_glm(const Task& task, int begin, int end) {
  if constexpr (std::is_same_v<Task, glm::Levels>) {
    glm::with_width(task.width, [&](auto size) { perform_pieces(task, begin, end, size); });
  } else {
    perform_pieces(task, begin, end);
  }
}

template void run_glm<simd::kIsa>(const glm::Rows&, int, int);
template void run_glm<simd::kIsa>(const glm::Segments&, int, int);
template void run_glm<simd::kIsa>(const glm::Totals&, int, int);
template void run_glm<simd::kIsa>(const glm::Levels&, int, int);

}  // namespace gpubayes

#include "cpu/target_end.h"
