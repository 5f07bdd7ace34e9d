// Compiles what follows for the instruction set GPUBAYES_ISA (0, 1 or 2: see Isa), with no compiler
// flag. device/kernels_end.h switches it off again.
//
// The linker keeps one copy of an inline function, so code compiled here must not share a name with
// code for another set. Hence the standard headers come before the switch, formulas are always
// inlined or are templates on a Pack, and Pack lives in a namespace of its own for each set.
//
// GPUBAYES_QUICK_BUILD marks a set that only processors lesser than the building machine's will
// run. Its formulas are inlined only where the compiler sees fit, so those for AVX2 have a tag in
// their names that sets them apart from the baseline's.
#pragma once

#if !defined(GPUBAYES_ISA)
#define GPUBAYES_ISA 0
#endif

#include <array>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "base/index.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#if GPUBAYES_ISA == 2
#define GPUBAYES_FMA
#define GPUBAYES_ISA_NAMESPACE avx512
#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx512f,avx512dq,avx2,fma"))), \
                             apply_to = function)
#else
#pragma GCC target("avx512f,avx512dq,avx2,fma")
#endif

#elif GPUBAYES_ISA == 1
#define GPUBAYES_FMA
#define GPUBAYES_ISA_NAMESPACE avx2
#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2,fma"))), apply_to = function)
#else
#pragma GCC target("avx2,fma")
#endif

#else
#define GPUBAYES_ISA_NAMESPACE baseline
#endif

// GPUBAYES_INLINE follows the parameters of a lambda that gcc would otherwise call from a hot loop.
#if !defined(GPUBAYES_QUICK_BUILD)
#define GPUBAYES_INLINE __attribute__((always_inline))
#else
#define GPUBAYES_INLINE
#endif

#if !defined(GPUBAYES_QUICK_BUILD)
#define GPUBAYES_FLATTEN __attribute__((flatten))
#elif GPUBAYES_ISA == 1
#define GPUBAYES_FLATTEN
#define GPUBAYES_FN inline __attribute__((abi_tag("avx2")))
#else
#define GPUBAYES_FLATTEN
#define GPUBAYES_FN inline
#endif
