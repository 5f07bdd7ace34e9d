library(testthat)
library(gpubayes)

test_check("gpubayes")
