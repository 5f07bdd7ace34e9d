#!/bin/sh
# Builds a copy of the tree with conda-forge's newest gcc or clang, and runs the tests that compare
# the instruction sets with each other and with the truth. Warnings are errors.
#
#   tools/test-compiler.sh gcc|clang
set -eu
cd "$(dirname "$0")/.."
. tools/conda.sh
work=$PWD/.build/$1
compilers=$PWD/.build/compilers
conda_create "$compilers" gxx_linux-64 clangxx llvm-openmp
case $1 in
  gcc) compiler=$compilers/bin/x86_64-conda-linux-gnu-g++ ;;
  clang) compiler=$compilers/bin/clang++ ;;
esac
"$compiler" --version | head -n 1

rm -rf "$work"
mkdir -p "$work/source" "$work/library"
git ls-files | tar -cf - -T - | tar -C "$work/source" -xf -
# The package must load into the system's R, so it takes R's algebra and carries its own C++ library.
{
  Rscript tools/strict-flags.R
  echo "CXX17 = $(command -v ccache || true) $compiler"
  echo "SHLIB_CXX17LD = $compiler -static-libstdc++ -Wl,--exclude-libs,ALL -Wl,-rpath,$compilers/lib"
  Rscript -e 'cat("LAPACK_LIBS =", La_library(), extSoftVersion()[["BLAS"]], "\n")'
  echo "BLAS_LIBS ="
  echo "FLIBS ="
} >"$work/Makevars"
export R_MAKEVARS_USER="$work/Makevars" R_LIBS="$work/library${R_LIBS:+:$R_LIBS}"
GPUBAYES_CUDA=no MAKEFLAGS=-j$(getconf _NPROCESSORS_ONLN) R CMD INSTALL -l "$work/library" "$work/source"
tools/check-symbols.sh "$work/source/src"
OMP_NUM_THREADS=1 tools/test-files.sh dist-accuracy dist-draws dist-multivariate-invariance hlm \
  panel-population regression shard trace vector-elementwise vector-reduce
