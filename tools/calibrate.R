# Simulation-based calibration at length, on the device and in the precision of gpu_options():
#
#   Rscript tools/calibrate.R [REPLICATIONS [PATTERN]]
#
# PATTERN is a regular expression that picks cases by name, such as "glmer" or "horseshoe".
library(gpubayes)
helpers <- c(
  "choices", "families", paste0(c("", "regression-", "regression-family-"), "calibration")
)
for (helper in helpers) source(sprintf("tests/testthat/helper-%s.R", helper))
calibration_cases <- c(calibration_cases, family_calibration_cases)
arguments <- commandArgs(TRUE)
replications <- as.integer(c(arguments, 2000)[1])
cases <- grep(c(arguments[-1], "")[1], names(calibration_cases), value = TRUE)
if (length(cases) == 0) {
  stop("No case matches. They are:\n", paste(names(calibration_cases), collapse = "\n"))
}
for (case in cases) {
  set.seed(1)
  ranks <- replicate(replications, calibration_cases[[case]]())
  cat(sprintf("%-46s %2d quantities, p = %.3f\n", case, nrow(ranks), calibration_p_value(ranks)))
}
