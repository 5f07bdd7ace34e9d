# The names of a normal population's variables, in the order of src/mcmc/population.h.
population_variables <- function(coefficients) {
  pairs <- which(lower.tri(diag(length(coefficients))), arr.ind = TRUE)
  c(
    sprintf("mean[%s]", coefficients), sprintf("sd[%s]", coefficients),
    sprintf("cor[%s,%s]", coefficients[pairs[, "col"]], coefficients[pairs[, "row"]])
  )
}
