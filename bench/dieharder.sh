#!/bin/sh
# dieharder's tests on gpu_runif: bench/dieharder.sh high|low
# It is the whole battery, except that 3 of the 33 lagged sums stand for the rest, which would take
# hours. Lag 31 pairs the two uniforms of one block.
run() { Rscript bench/stream.R "$word" 2>/dev/null | dieharder -g 200 "$@" | grep -E 'PASSED|WEAK|FAILED'; }
word=$1
for test in 0 1 2 3 4 5 6 7 8 9 10 11 12 13 15 16 17 100 101 102 204 205 206 207 208 209; do run -d $test; done
for n in 1 2 3 4 5 6 7 8 9 10 11 12; do run -d 200 -n $n; done
for n in 2 3 4 5; do
  run -d 201 -n $n -t 10000 -p 1000
  run -d 202 -n $n
done
for lag in 0 1 31; do run -d 203 -n $lag; done
