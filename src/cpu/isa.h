// The instruction sets, and the kernels compiled for each.
#pragma once

#include "kernels/choice/batch.h"
#include "kernels/graph/program.h"
#include "kernels/map/block.h"
#include "kernels/multivariate/batch.h"
#include "kernels/panel/pass.h"
#include "kernels/product.h"
#include "kernels/vector/tasks.h"

namespace gpubayes {

enum class Isa { kBaseline, kAvx2, kAvx512 };

constexpr int pack_bytes(Isa isa) { return 32 << static_cast<int>(isa); }

// Returns what Map::run() does.
template <class Scalar>
using MapKernel = bool (*)(const MapBlock<Scalar>&);

// Each *_kernels.cpp is compiled once for each instruction set, and instantiates these for it.
template <Isa isa, Operation operation, class Scalar>
MapKernel<Scalar> find_map_kernel(int family);

// `item` is a tile, or in Stage::kMoments a slice for one component of one chain.
template <Isa isa, class Scalar>
void run_panel(const panel::Pass<Scalar>& pass, int item);

template <Isa isa>
void run_choice(const choice::Batch& batch, int item);

// Those pieces of one of the tasks in kernels/glm/tasks.h.
template <Isa isa, class Task>
void run_glm(const Task& task, int begin, int end);

// The elements [begin, end) of a resident vector's task.
template <Isa isa>
vec::Flags run_apply(const vec::Apply& task, Index begin, Index end);
template <Isa isa>
vec::Tally<double> run_reduce(const vec::Reduce& task, Index begin, Index end);

template <Isa isa>
void run_convert(vec::Span from, vec::Span to);

// One slice of one group. Each of the registers has room for that many chains and elements.
constexpr int kInterpretedChains = 4, kInterpretedElements = 32;
template <Isa isa>
void run_stage(const graph::Loop& loop, const graph::Instruction* code, int instructions,
               const graph::Arguments& arguments, int group, int slice, double* registers);

// `strip` has room for a pack for each of the left matrix's columns.
template <Isa isa>
void run_product(const Product& product, double* strip);

// The batch is no wider than a pack.
template <Isa isa>
void run_multivariate(const multivariate::Batch& batch);

}  // namespace gpubayes
