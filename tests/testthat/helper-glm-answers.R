# Two crossed factors, and a response of each kind.
toy_groups <- function(rows = 120) {
  withr::local_seed(11)
  data <- data.frame(
    g = rep_len(letters[1:6], rows), h = rep(1:4, each = rows / 4), x = rnorm(rows),
    w = rnorm(rows), f = sample(c("u", "v"), rows, TRUE), t = runif(rows, 1, 3), size = 5:8
  )
  level <- match(data$g, letters)
  eta <- 0.5 * data$x + rnorm(6, sd = 0.7)[level] * (1 + 0.5 * data$x) + rnorm(4, sd = 0.5)[data$h]
  cbind(data,
    y = eta + rnorm(rows), count = rpois(rows, data$t * exp(eta)),
    hits = rbinom(rows, data$size, plogis(eta)), event = rbinom(rows, 1, plogis(eta)),
    amount = rgamma(rows, 3, 3 / exp(eta))
  )
}

# A fit whose convergence is not what is being tested. The call is made where this one was, so that
# its `weights` and `offset` are found.
brief_regression <- function(formula, data, ..., draws = 50) {
  call <- match.call()
  call[[1]] <- if (any(c("|", "||") %in% all.names(formula))) quote(gpu_glmer) else quote(gpu_glm)
  call[c("warmup", "draws", "seed")] <- list(100, draws, 1)
  suppressWarnings(eval.parent(call), classes = "gpubayes_convergence")
}

# A variable's draws that go with the kept group effects, or all of them if there are none.
paired_draws <- function(fit, variable) {
  draws <- fit$draws[, , variable]
  kept <- fit$kept
  if (is.null(kept)) c(draws) else draws[cbind(kept$iteration, kept$chain)][order(kept$chain)]
}

# [draws, rows] of the fixed part, for a model matrix.
plain_fixed <- function(fit, x) {
  unname(sapply(colnames(x), paired_draws, fit = fit) %*% t(x))
}

# [draws, rows] of the kept effects of one column, times `z`.
plain_effects <- function(fit, group, labels, column = 1, z = 1) {
  places <- match(as.character(labels), fit$groups[[group]]$levels)
  unname(t(t(fit$kept$effects[[group]][order(fit$kept$chain), places, column]) * z))
}

# [draws, rows] of the linear predictor of `~ x + f + (x | g) + (1 | h)`.
plain_linear <- function(fit, data) {
  x <- cbind("(Intercept)" = 1, x = data$x, fv = data$f == "v")
  plain_fixed(fit, x) + plain_effects(fit, "g", data$g) +
    plain_effects(fit, "g", data$g, 2, data$x) + plain_effects(fit, "h", data$h)
}

by_row <- function(values, like) {
  matrix(values, nrow(like), ncol(like), byrow = TRUE)
}
