# regression_design(), called as the samplers call it.
design_of <- function(formula, data = NULL, family = "gaussian", weights, offset, subset,
                      na.action, contrasts = NULL, grouped = NULL) {
  grouped <- grouped %||% any(c("|", "||") %in% all.names(stats::as.formula(formula)))
  regression_design(match.call(), parent.frame(), formula, data, family, contrasts, grouped)
}

plots_of_land <- function(count = 60) {
  withr::local_seed(1)
  data.frame(
    y = rnorm(count), x = rnorm(count), w = runif(count) + 0.5, k = rpois(count, 3),
    f = sample(c("lo", "mid", "hi"), count, TRUE), flag = runif(count) < 0.5,
    o = ordered(sample(3, count, TRUE)), g = sample(c(2L, 10L, 33L, 4L, 5L), count, TRUE),
    h = sample(letters[1:4], count, TRUE), s = rep_len(c(0.5, 1e5), count)
  )
}

bare_matrix <- function(x) {
  matrix(x, nrow(x), ncol(x), dimnames = list(NULL, colnames(x)))
}
