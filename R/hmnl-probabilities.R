# Computes logit probabilities under posterior draws, on either back end.

# `coefficients` is [draws, respondents, k], `design` is [rows, k], and `task_starts` counts rows
# from 0. `task_respondents` gives each task's respondent; if it is NULL, every task is put to them
# all. The result is [draws, rows]: the weighted sum over a task's respondents of each row's
# probability.
choice_probabilities <- function(coefficients, design, task_starts, task_respondents = NULL,
                                 weights = rep(1, ncol(coefficients)), log = FALSE, device = NULL) {
  # A fit is plain data that may have been edited, and the C++ trusts these shapes.
  stopifnot(
    is.double(coefficients), is.double(design),
    identical(dim(coefficients)[-1], c(length(weights), ncol(design))),
    task_starts[1] == 0, diff(task_starts) > 0, max(task_starts) == nrow(design),
    is.null(task_respondents) || length(task_respondents) == length(task_starts) - 1,
    task_respondents >= 1, task_respondents <= length(weights)
  )
  .Call(
    C_choice_probabilities, coefficients, as.double(weights), design, as.integer(task_starts),
    if (!is.null(task_respondents)) as.integer(task_respondents) - 1L, log, device
  )
}
