#!/bin/sh
# Checks who may include whom, and prints each #include that breaks a rule.
set -eu
cd "$(dirname "$0")/../src"

# A folder may include itself and what follows its name. `formulas` is inst/include, `system` is the
# standard library and the operating system, and `R` is R's headers and Rcpp. `models` stands for
# each model's folder, and no model may include another.
layers='
formulas
base      system
device    system formulas base
expr      system formulas base device
array     system formulas base device expr
mcmc      system formulas base device armadillo
models    system formulas base device armadillo expr mcmc
glue      system formulas base device armadillo expr mcmc array models R'

# Only these files may include the headers of CUDA, of device/cuda or with the ending .cuh.
cuda_users='^device/cuda/|[.]cuh?$|kernels[.]cpp$|/(kernels_begin|compile|philox)[.]h$'

status=0
find . ../inst/include -name '*.h' -o -name '*.cpp' -o -name '*.cu' -o -name '*.cuh' |
  sed 's|^\./||' | sort | xargs awk -v layers="$(echo "$layers" | tr '\n' ';')" -v users="$cuda_users" '
  function folder(path,    parts) {
    split(path, parts, "/")
    if (path ~ /^(\.\.\/inst\/include\/)?gpubayes[.\/]/) return "formulas"
    return path == "init.cpp" ? "glue" : parts[1] == "models" ? "models/" parts[2] : parts[1]
  }
  function layer(name) { return name ~ /^models\// ? "models" : name }
  function refuse(why) { print FILENAME ":" FNR ": " $0 ": " why; failed = 1 }

  BEGIN {
    for (row = split(layers, rows, ";"); row > 0; row--) {
      for (i = split(rows[row], names, " "); i > 1; i--) allowed[names[1], names[i]] = 1
    }
  }
  /^ *# *include/ {
    split($0, parts, /["<>]/)
    header = parts[2]
    cuda = header ~ /^(cuda|cub\/|curand|nvrtc|thrust\/|device\/cuda\/)|\.cuh$/
    if (cuda && FILENAME !~ users) refuse("only device/cuda and launch files may see CUDA")
    if ($0 ~ /"/) to = folder(header)
    else if (cuda) next
    else to = header ~ /^R/ ? "R" : header ~ /^armadillo/ ? "armadillo" : "system"
    from = folder(FILENAME)
    if (from != to && !((layer(from), layer(to)) in allowed)) refuse(from " may not include " to)
    if (header ~ /\.\.\//) refuse("a path must start at src/ or inst/include/")
  }
  END { exit failed }' || status=1

for source in $(find . -name '*.cu' -o -name '*kernels.cpp'); do
  for header in $(grep -lE '^#include <(R|armadillo)' $(awk -f ../tools/dependencies.awk "$source")); do
    echo "$source: nvcc would see Rcpp or Armadillo, through $header"
    status=1
  done
done
exit $status
