# Calibration cases for the families and terms that need more than one predictor, one auxiliary
# parameter or the family's usual link.

# The design is the same in every replication.
family_design <- function() {
  rows <- 32
  withr::with_seed(1, data.frame(
    x = stats::rnorm(rows, 0.5), w = stats::runif(rows), se = exp(stats::rnorm(rows, -1, 0.5)),
    g = c(1:5, sample.int(5, rows - 5, TRUE, 1:5))
  ))
}

# Draws one predictor from its prior. `side` is its formula, `prefix` that of its parameters' names,
# `centred` the draw of its intercept for centred columns, and `slope()` draws a slope. The result
# has the named `truth`, and `predict(values, effects)` gives the predictor from such values.
draw_predictor <- function(side, prefix, data, centred, slope) {
  columns <- side$columns
  beta <- c(centred, vapply(seq_len(ncol(columns$x) - 1), function(j) slope(), 1))
  beta[1] <- beta[1] - sum(colMeans(columns$x)[-1] * beta[-1])
  fixed <- paste0(prefix, colnames(columns$x))
  sds <- stats::rexp(length(columns$sizes), 2)
  blocks <- paste0(prefix, names(columns$sizes), recycle0 = TRUE)
  sizes <- c(integer(), columns$sizes)
  basis <- sprintf("s[%s,%d]", rep(blocks, sizes), sequence(sizes))
  group <- paste0(prefix, "g")[side$grouped]
  group_sd <- stats::rexp(length(group), 3)
  list(
    truth = stats::setNames(
      c(beta, sds, stats::rnorm(sum(sizes), 0, rep(sds, sizes)), group_sd),
      c(fixed, sprintf("sds[%s]", blocks), basis, sprintf("sd[%s,(Intercept)]", group))
    ),
    effects = stats::setNames(lapply(group_sd, stats::rnorm, n = 5, mean = 0), group),
    predict = function(values, effects) {
      eta <- c(
        cbind(columns$x, columns$basis) %*% replace(
          values[c(fixed, basis)], !c(fixed, basis) %in% names(values), 0
        )
      )
      if (side$grouped) eta + effects[[group]][data$g] else eta
    }
  )
}

# Returns a side's `columns`, as the package codes them, and whether it is `grouped`.
read_side <- function(side, data) {
  formula <- stats::update(side, se ~ .)
  grouped <- "g" %in% all.vars(side)
  call <- quote(design())
  design <- asNamespace("gpubayes")$regression_design
  list(
    grouped = grouped, columns = design(call, globalenv(), formula, data, "gaussian", NULL, grouped)
  )
}

# Returns a list of the `truth`, the group `effects`, and `parameters(values, effects)`, which gives
# what a family's truth takes. `level` is the prior mean of the intercept, and `aux` names the
# dispersion.
draw_family_model <- function(key, sides, data, level, aux, known) {
  normal <- function(mean, sd) function() stats::rnorm(1, mean, sd)
  heavy <- function() 0.5 * stats::rt(1, 4)
  prefixes <- if (key == "categorical") c("2_", "3_") else ""
  is_ordinal <- startsWith(key, "cumulative")
  predictors <- lapply(prefixes, function(prefix) {
    centred <- stats::rnorm(1, level, 0.5) * if (is_ordinal) -1 else 1
    draw_predictor(sides$mean, prefix, data, centred, normal(0.1, 0.3))
  })
  others <- list(
    zero = if (!is.null(sides$zi)) draw_predictor(sides$zi, "zi_", data, heavy(), heavy),
    aux = if (!is.null(sides$dispersion)) {
      draw_predictor(sides$dispersion, paste0(aux, "_"), data, normal(0, 0.4)(), normal(0, 0.4))
    }
  )
  all <- c(predictors, unname(others))
  truth <- unlist(lapply(all, `[[`, "truth"))
  if (!is.null(aux) && is.null(others$aux)) {
    truth[aux] <- stats::qnorm(stats::runif(1, stats::pnorm(-4)), 2, 0.5)
  }
  while (key == "student" && is.na(truth["nu"])) {
    nu <- 1 / stats::rexp(1, 4)^2
    if (stats::rexp(1) > nu / (100 * sqrt(nrow(data)))) truth["nu"] <- nu
  }
  thresholds <- c("1|2", "2|3", "3|4")
  if (is_ordinal) {
    gaps <- stats::qnorm(stats::runif(2, stats::pnorm(-4)), 2, 0.5)
    truth <- c(truth[-1], stats::setNames(c(-gaps[1], 0, gaps[2]) - truth[[1]], thresholds))
  }
  parameters <- function(values, effects) {
    found <- lapply(Filter(length, others), function(other) other$predict(values, effects))
    list(
      eta = sapply(predictors, function(own) own$predict(values, effects))[, , drop = TRUE],
      aux = if (known) data$se else if (is.null(found$aux)) values[aux] else exp(found$aux),
      zero = found$zero, df = values["nu"],
      thresholds = matrix(values[thresholds], nrow(data), 3, byrow = TRUE)
    )
  }
  list(truth = truth, effects = do.call(c, lapply(all, `[[`, "effects")), parameters = parameters)
}

# Returns whether the fit has the parameters that were drawn. Choosing data sets by their response
# leaves the ranks uniform.
suits_calibration <- function(key, y) {
  if (startsWith(key, "cumulative")) {
    shares <- cumsum(proportions(tabulate(y, 4) + 1 / 2))
    all(1:4 %in% y) && which.min(abs(shares[-4] - 0.5)) == 2
  } else if (key == "categorical") {
    all(1:3 %in% y)
  } else {
    !anyNA(y) && sum(y) > 0 && max(y) < 1e12 && (key != "beta" || all(y > 1e-12 & y < 1 - 1e-12))
  }
}

# Returns a function that gives the ranks of every variable but a smooth's later coefficients, of
# each first level's effect, and of the log likelihood. `sign` is the one that the predictor must
# have, and `cuts` censor the response.
family_ranks <- function(key, mean, zi = NULL, dispersion = NULL, aux = NULL, level = 0.3, sign = 0,
                         cuts = NULL, known = FALSE) {
  delayedAssign("data", family_design())
  formulas <- Filter(length, list(mean = mean, zi = zi, dispersion = dispersion))
  delayedAssign("sides", lapply(formulas, read_side, data))
  family <- family_truths[[key]] # nolint: object_usage_linter.
  response <- if (grepl("^binomial|beta_binomial", key)) cbind(y, truth_trials - y) ~ . else y ~ .
  if (!is.null(cuts)) response <- as_surv(lower, upper) ~ .
  formula <- stats::update(mean, response)
  function() {
    repeat {
      model <- draw_family_model(key, sides, data, level, aux, known)
      p <- model$parameters(model$truth, model$effects)
      y <- if (all(sign * p$eta >= 0)) family$draw(p)
      if (!is.null(y) && suits_calibration(key, y)) break
    }
    ends <- if (!is.null(cuts)) censor(y, cuts) # nolint: object_usage_linter.
    names <- names(model$truth)
    has <- function(pattern) any(grepl(pattern, names))
    given <- list(
      formula, do.call(cbind, c(list(data, y = y), ends)), key,
      zi = zi, dispersion = dispersion, se = if (known) quote(se),
      prior = if (has("x")) prior_normal(0.1, 0.3),
      prior_intercept = prior_normal(level, 0.5),
      prior_aux = if (has("3\\|4") || isTRUE(aux %in% names)) prior_normal(2, 0.5),
      prior_zi = if (!is.null(zi)) prior_student_t(4, 0, 0.5),
      prior_dispersion = if (!is.null(dispersion)) prior_normal(0, 0.4),
      prior_smooth = if (has("^sds")) prior_exponential(2),
      prior_covariance = if (has("^sd\\[")) prior_exponential(3), warmup = 60, draws = 13, thin = 3
    )
    fit <- do.call("quiet_regression", c(Filter(length, given), list(seed = NULL)), quote = TRUE)
    summarise <- function(values, effects) {
      p <- model$parameters(values, effects)
      logs <- if (is.null(cuts)) {
        family$density(y, p)
      } else {
        censored_density(family, ends$lower, ends$upper, p) # nolint: object_usage_linter.
      }
      c(values[!grepl("^s\\[.*,[2-9]\\]$", names)], vapply(effects, `[`, 1, 1), sum(logs))
    }
    # With the chains fastest, as in the kept effects.
    draws <- matrix(aperm(fit$draws[, , names], 3:1), length(names), dimnames = list(names, NULL))
    drawn <- sapply(seq_len(calibration_draws), function(m) { # nolint: object_usage_linter.
      summarise(draws[, m], lapply(fit$kept$effects[names(model$effects)], function(x) x[m, , 1]))
    })
    rowSums(drawn < summarise(model$truth, model$effects))
  }
}

family_calibration_cases <- local({
  grouped <- ~ x + (1 | g)
  size <- "reciprocal_dispersion"
  list(
    "cumulative logit, groups" = family_ranks("cumulative", grouped),
    "cumulative probit" = family_ranks("cumulative_probit", ~ x + w),
    "categorical, groups" = family_ranks("categorical", grouped),
    "zero-inflated poisson, groups in both parts" =
      family_ranks("zero_inflated_poisson", grouped, zi = ~ w + (1 | g), level = 1),
    "zero-inflated negative binomial" =
      family_ranks("zero_inflated_negbinomial", ~x, zi = ~w, aux = size, level = 1),
    "hurdle poisson, a smooth" = family_ranks("hurdle_poisson", ~ x + s(w, k = 5), zi = ~1),
    "hurdle negative binomial, dispersion" =
      family_ranks("hurdle_negbinomial", ~x, zi = ~1, dispersion = ~w, aux = size, level = 1),
    "nbinom1" = family_ranks("nbinom1", ~x, aux = size, level = 1),
    "hurdle gamma" = family_ranks("hurdle_gamma", ~x, zi = ~w, aux = "shape"),
    "hurdle lognormal, groups in the dispersion" =
      family_ranks("hurdle_lognormal", ~x, zi = ~1, dispersion = ~ w + (1 | g), aux = "sigma"),
    "student, groups" = family_ranks("student", grouped, aux = "sigma"),
    "censored lognormal" = family_ranks("lognormal", ~x, aux = "sigma", cuts = c(0.5, 3)),
    "censored weibull" = family_ranks("weibull", ~x, aux = "shape", cuts = c(0.8, 1.6)),
    "beta, dispersion" = family_ranks("beta", ~x, dispersion = ~w, aux = "phi"),
    "beta-binomial" = family_ranks("beta_binomial", ~x, aux = "phi"),
    "gaussian, log link" = family_ranks("gaussian_log", ~x, aux = "sigma", level = 1),
    "gamma, inverse link, groups" =
      family_ranks("gamma_inverse", grouped, aux = "shape", level = 1.5, sign = 1),
    "binomial, log link" = family_ranks("binomial_log", ~x, level = -1, sign = -1),
    "known standard errors, two smooths and groups" =
      family_ranks("gaussian", ~ s(x, k = 5) + s(w, k = 4) + (1 | g), known = TRUE)
  )
})
