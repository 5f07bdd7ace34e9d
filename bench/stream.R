# Writes gpu_runif's stream to the standard output, for dieharder:
#
#   Rscript bench/stream.R high | dieharder -g 200 -a
#
# "high" is the first 32 of each uniform's 52 bits, and "low" the last 32. Each call has a new key.
library(gpubayes)
shift <- if (commandArgs(TRUE)[1] == "high") 1 else 2^20
set.seed(1)
output <- file("/dev/stdout", "wb", raw = TRUE)
repeat {
  u <- gpu_runif(2^20) * shift
  # The word that R keeps for NA comes out right: it is -2^31.
  writeBin(suppressWarnings(as.integer(floor((u - floor(u)) * 2^32) - 2^31)), output)
}
