# Simulation-based calibration: when the truth is drawn from the prior, its rank among the posterior
# draws is uniform. tools/calibrate.R runs the same cases at length.

calibration_draws <- 49

# A GPU takes no longer for seven small chains than for one.
calibration_chains <- function() if (gpu_options()$device == "gpu") 7 else 1
draws_per_chain <- function() calibration_draws / calibration_chains()

draw_covariance <- function(prior, k) solve(stats::rWishart(1, prior$nu, diag(k) / prior$V)[, , 1])

draw_around <- function(means, covariance) {
  means + matrix(stats::rnorm(length(means)), nrow(means)) %*% chol(covariance)
}

# Correlated, and far from centred or scaled.
draw_covariates <- function(units) {
  age <- stats::rnorm(units, 5, 2)
  data.frame(id = seq_len(units), age, income = 0.3 * age + stats::rnorm(units, sd = 0.5))
}

# Means, SDs and correlation of a mixture of two coefficients, of which the second may be signed.
mixture_summary <- function(weights, means, covariances, sign) {
  moments <- vapply(seq_along(weights), function(c) {
    m <- means[[c]]
    s <- covariances[[c]]
    if (sign == 0) {
      return(c(m, diag(s) + m^2, s[2] + m[1] * m[2]))
    }
    second <- sign * exp(m[2] + s[4] / 2)
    c(m[1], second, s[1] + m[1]^2, exp(2 * m[2] + 2 * s[4]), (m[1] + s[2]) * second)
  }, numeric(5)) %*% weights
  sds <- sqrt(moments[3:4] - moments[1:2]^2)
  c(moments[1:2], sds, (moments[5] - moments[1] * moments[2]) / prod(sds))
}

# The ranks of the population's variables, of the first respondent's coefficients, and of the log
# likelihood, which is sensitive to faults that leave each parameter's own rank uniform.
logit_ranks <- function(respondents, components = 1, covariates = FALSE, sign = 0, thin = 6) {
  prior <- list(mubar = c(0.5, 0), Amu = 1, nu = 8, V = 4)
  covariances <- replicate(components, draw_covariance(prior, 2), simplify = FALSE)
  means <- lapply(covariances, function(s) c(draw_around(t(prior$mubar), s)))
  weights <- proportions(stats::rgamma(components, 5))
  beta <- t(vapply(sample.int(components, respondents, TRUE, weights), function(c) {
    draw_around(t(means[[c]]), covariances[[c]])
  }, numeric(2)))
  effects <- table <- NULL
  if (covariates) {
    table <- draw_covariates(respondents)
    prior[c("deltabar", "Ad")] <- list(c(0.2, 0, -0.3, 0.1), diag(c(20, 30, 5, 10)) + 2)
    effects <- matrix(draw_around(t(prior$deltabar), solve(prior$Ad)), 2)
    beta <- beta + scale(table[-1], scale = FALSE) %*% t(effects)
  }
  if (sign != 0) {
    beta[, 2] <- sign * exp(beta[, 2])
  }
  data <- simulate_choices(beta, c(1, 2, 8), 2:4) # nolint: object_usage_linter.
  fit <- quiet_fit( # nolint: object_usage_linter.
    data,
    covariates = if (covariates) ~ age + income, respondents = table, components = components,
    signs = c(x2 = sign), prior = do.call(prior_bayesm, prior), chains = calibration_chains(),
    warmup = 100, draws = draws_per_chain(), thin = thin, seed = NULL
  )
  log_likelihood <- function(beta) {
    odds <- exp(pmin(data$x1 * beta[data$id, 1] + data$x2 * beta[data$id, 2], 700))
    sum(log(odds[data$choice] / rowsum(odds, data$task)))
  }
  kept <- fit$kept$coefficients
  truth <- c(
    mixture_summary(weights, means, covariances, sign), effects, beta[1, ], log_likelihood(beta)
  )
  drawn <- matrix(fit$draws, calibration_draws)
  rowSums(t(cbind(drawn, kept[, 1, ], apply(kept, 1, log_likelihood))) < truth)
}

linear_ranks <- function(units, thin = 3) {
  prior <- list(
    Deltabar = matrix(c(1, 0.2, 0, -1, 0, 0.3), 3), A = diag(c(1, 4, 2)) + 0.5, nu = 6, V = 3,
    nu.e = 5, ssq = stats::runif(units, 0.5, 2)
  )
  table <- draw_covariates(units)
  covariance <- draw_covariance(prior, 2)
  noise <- draw_around(matrix(0, 3, 2), covariance)
  regression <- prior$Deltabar + t(chol(solve(prior$A))) %*% noise
  beta <- draw_around(cbind(1, scale(table[-1], scale = FALSE)) %*% regression, covariance)
  sigma <- sqrt(prior$nu.e * prior$ssq / stats::rchisq(units, prior$nu.e))
  id <- rep(seq_len(units), sample(c(1, 2, 8), units, TRUE))
  x <- stats::rnorm(length(id), 1)
  y <- stats::rnorm(length(id), beta[id, 1] + beta[id, 2] * x, sigma[id])
  fit <- quiet_hlm( # nolint: object_usage_linter.
    y ~ x, data.frame(id, x, y),
    covariates = ~ age + income, units = table, prior = do.call(prior_bayesm, prior),
    chains = calibration_chains(), warmup = 60, draws = draws_per_chain(), thin = thin, seed = NULL
  )
  truth <- c(
    regression[1, ], sqrt(diag(covariance)), stats::cov2cor(covariance)[2], t(regression[-1, ]),
    beta[1, ], sigma[1]
  )
  drawn <- matrix(fit$draws, calibration_draws)
  rowSums(t(cbind(drawn, fit$kept$coefficients[, 1, ], fit$kept$sigma[, 1])) < truth)
}

# Returns each coefficient's factor from the global scale of a fit's half-t prior.
draw_global_scales <- function(prior) {
  global <- prior$global
  tau <- if (is.null(global)) 1 else global$scale * sqrt(global$df / stats::rchisq(1, global$df))
  ifelse(prior$terms %in% global$terms, tau, 1)
}

# Draws one term's scale factors from the density in docs/samplers.md. Their weighted mean is
# independent of their ratios, which come from a random walk.
draw_term_factors <- function(prior, term) {
  own <- which(prior$factors$terms == term)
  shares <- prior$factors$shares[own]
  columns <- match(prior$factors$column_factors, own)
  frame <- prior$factors$frame[prior$terms == term, !is.na(columns), drop = FALSE]
  columns <- columns[!is.na(columns)]
  log_density <- function(g) {
    sum(shares * (prior$nu * nrow(frame) + 1) / 2 * log(g) - shares * g / 2) -
      prior$nu / 2 * log(det(frame %*% (g[columns] * t(frame))))
  }
  g <- rep(1, length(own))
  for (step in seq_len(100 * (length(own) - 1))) {
    proposed <- g * exp(stats::rnorm(length(g), 0, 0.6))
    if (stats::rexp(1) > log_density(g) - log_density(proposed)) g <- proposed
  }
  g / sum(shares * g) * stats::rchisq(1, 1)
}

# A component of the population, drawn from a fit's half-t prior.
draw_half_t <- function(prior, scales) {
  factors <- unlist(lapply(seq_len(max(prior$terms)), draw_term_factors, prior = prior))
  frame <- scales * prior$factors$frame
  weights <- (prior$nu - nrow(frame) + 1) * factors[prior$factors$column_factors]
  scale <- frame %*% (weights * t(frame))
  list(
    mean = c(draw_around(t(prior$mubar), solve(prior$mean_precision) * tcrossprod(scales))),
    covariance = solve(stats::rWishart(1, prior$nu, solve(scale))[, , 1])
  )
}

# The ranks of the components' mean parameters, of the effects and of the first unit's coefficients.
# The logit has a factor, a signed price and none. The normal priors are narrowed, to keep the
# utilities within reason.
half_t_ranks <- function(units, linear = FALSE, components = 1) {
  data <- expand.grid(alternative = 1:3, task = 1:5, id = seq_len(units))
  data$f <- factor(sample(3, nrow(data), TRUE))
  data$price <- sample(4:6, nrow(data), TRUE)
  data$age <- stats::rnorm(units)[data$id]
  data$none <- data$alternative == 3
  data$y <- if (linear) stats::rnorm(nrow(data)) else data$alternative == 1
  fit <- function(...) {
    given <- list(formula = y ~ f + price, data = data, covariates = ~age, seed = NULL)
    given$chains <- calibration_chains()
    logit <- list(none = "none", signs = c(price = -1), components = components)
    do.call(if (linear) "quiet_hlm" else "quiet_fit", c(given, if (!linear) logit, list(...)))
  }
  blank <- fit(prior = NULL, warmup = 0, draws = 1)
  prior <- blank$prior
  prior[c("mean_precision", "Ad")] <- lapply(prior[c("mean_precision", "Ad")], `*`, 16)
  scales <- draw_global_scales(prior)
  population <- replicate(components, draw_half_t(prior, scales), simplify = FALSE)
  weights <- proportions(stats::rgamma(components, 0.5 / components))
  effects <- c(draw_around(t(double(4)), solve(prior$Ad)))
  age <- data$age[!duplicated(data$id)]
  beta <- outer(age - mean(age), effects) +
    t(vapply(population[sample.int(components, units, TRUE, weights)], function(own) {
      c(draw_around(t(own$mean), own$covariance))
    }, numeric(4)))
  beta <- tcrossprod(beta, prior$centring)
  x <- stats::model.matrix(~ f + price, data)
  if (linear) {
    sigma <- sqrt(prior$nu.e * prior$ssq / stats::rchisq(units, prior$nu.e))
    data$y <- stats::rnorm(nrow(data), rowSums(x * beta[data$id, ]), sigma[data$id])
  } else {
    beta[, 3] <- -exp(beta[, 3])
    beta <- tcrossprod(beta, blank$recoding)
    x <- cbind(x[, -1] * !data$none, data$none)
    utility <- rowSums(x * beta[data$id, ]) - log(stats::rexp(nrow(data)))
    data$y <- utility == stats::ave(utility, data$id, data$task, FUN = max)
  }
  kept <- fit(prior = prior, warmup = 100, draws = draws_per_chain(), thin = 6)$kept
  summarise <- function(weights, means, covariances) {
    c(matrix(means, 4) %*% weights, (matrix(covariances, 16) %*% weights)[c(1, 2, 6, 11, 12, 16)])
  }
  drawn <- vapply(seq_len(calibration_draws), function(m) {
    moments <- summarise(kept$weights[, m], kept$means[, , m], kept$covariances[, , , m])
    c(moments, kept$effects[, , m], kept$coefficients[m, 1, ])
  }, numeric(18))
  uncentre <- function(name, by) by %*% matrix(unlist(lapply(population, `[[`, name)), ncol(by))
  truth <- summarise(
    weights, uncentre("mean", prior$centring),
    uncentre("covariance", prior$centring %x% prior$centring)
  )
  rowSums(drawn < c(truth, prior$centring %*% effects, beta[1, ]))
}

# Returns a function that gives ranks for a logit with counts, an order, a sign and two fixed
# coefficients, of which one has a sign. They are those of the latent means, covariances and
# effects, of the first respondent's coefficients, and of the log likelihood. Every call has the
# same design.
variant_ranks <- function(in_money, components) {
  units <- 30
  data <- expand.grid(alternative = 1:3, task = 1:4, id = seq_len(units))
  fit <- function(...) {
    quiet_fit( # nolint: object_usage_linter.
      data, y ~ a + level + price + b,
      none = "none", orders = c(level = 1), signs = c(price = -1, b = 1), fixed = ~ a + b,
      wtp_space = if (in_money) "price", task_weight = "counts", components = components,
      covariates = ~age, chains = calibration_chains(), seed = NULL, ...
    )
  }
  withr::with_seed(1, {
    data[c("a", "price", "b")] <- stats::rnorm(3 * nrow(data), 1)
    data$level <- factor(sample(3, nrow(data), TRUE))
    data$none <- data$alternative == 3
    age <- c(scale(stats::rnorm(units)))
    data$age <- age[data$id]
    data$y <- stats::rpois(nrow(data), exp(-data$price * !data$none)) + data$none
    blank <- fit(prior = NULL, warmup = 0, draws = 1)
  })
  prior <- blank$prior
  prior$mean_precision <- 16 * prior$mean_precision
  prior$fixed$precision <- 16 * prior$fixed$precision
  prior$Ad <- 16 * prior$Ad
  prior$global[c("df", "scale")] <- list(6, 1)
  x <- cbind(stats::model.matrix(~ a + level + price + b, data)[, -1] * !data$none, data$none)
  task <- rep(seq_len(4 * units), each = 3)
  log_probabilities <- function(beta) {
    utilities <- matrix(rowSums(x * beta[data$id, ]), 3)
    utilities <- c(utilities) - apply(utilities, 2, max)[task]
    utilities - log(rowsum(exp(utilities), task))[task]
  }
  columns <- c(2:4, 6, 1, 5)
  centring <- prior$centring[, columns]
  function() {
    scales <- draw_global_scales(prior)
    population <- replicate(components, draw_half_t(prior, scales), simplify = FALSE)
    weights <- proportions(stats::rgamma(components, 0.5 / components))
    # In WTP space the global scale is also that of the effects and of the first fixed coefficient.
    if (!in_money) scales[] <- 1
    shared <- prior$fixed$mean +
      c(scales[1], 1) * c(draw_around(t(double(2)), solve(prior$fixed$precision)))
    effects <- c(centring[, 1:4] %*% (scales * c(draw_around(t(double(4)), solve(prior$Ad)))))
    beta <- outer(age, effects) +
      t(vapply(population[sample.int(components, units, TRUE, weights)], function(own) {
        c(centring %*% c(draw_around(t(own$mean), own$covariance), shared))
      }, numeric(6)))
    beta <- cbind(beta[, 1], log1p(exp(beta[, 2:3])), -exp(beta[, 4]), exp(beta[, 5]), beta[, 6])
    if (in_money) beta[, -4] <- beta[, -4] * -beta[, 4]
    beta <- tcrossprod(beta, blank$recoding)
    data$y <<- c(apply(matrix(exp(log_probabilities(beta)), 3), 2, function(p) {
      stats::rmultinom(1, sample(3, 1), p)
    }))
    kept <- fit(prior = prior, warmup = 100, draws = draws_per_chain(), thin = 6)$kept
    summarise <- function(weights, means, covariances, effects, beta) {
      c(
        matrix(means, 6) %*% weights, (matrix(covariances, 36) %*% weights)[c(8, 10, 22, 36)],
        effects[c(2, 4, 6)], beta[1, ], sum(data$y * log_probabilities(beta))
      )
    }
    drawn <- vapply(seq_len(calibration_draws), function(m) {
      summarise(
        kept$weights[, m], kept$means[, , m], kept$covariances[, , , m], kept$effects[, , m],
        kept$coefficients[m, , ]
      )
    }, numeric(20))
    means <- vapply(population, function(own) c(centring %*% c(own$mean, shared)), numeric(6))
    covariances <- vapply(population, FUN.VALUE = numeric(36), function(own) {
      c(centring[, 1:4] %*% tcrossprod(own$covariance, centring[, 1:4]))
    })
    rowSums(drawn < summarise(weights, means, covariances, effects, beta))
  }
}

# The design and its prior are made at the first call.
variant_case <- function(in_money, components) {
  delayedAssign("ranks", variant_ranks(in_money, components))
  function() ranks()
}

calibration_cases <- list(
  "the default prior" = function() half_t_ranks(40),
  "the default prior and a mixture" = function() half_t_ranks(30, components = 2),
  "the default prior of the linear model" = function() half_t_ranks(20, linear = TRUE),
  "counts, an order and fixed coefficients" = variant_case(FALSE, 1),
  "those in WTP space" = variant_case(TRUE, 1),
  "those in WTP space and a mixture" = variant_case(TRUE, 2),
  "a few respondents" = function() logit_ranks(10),
  "covariates and a sign" = function() logit_ranks(100, covariates = TRUE, sign = -1),
  "a mixture" = function() logit_ranks(30, components = 3),
  "a mixture, covariates and a sign" = function() logit_ranks(100, 2, TRUE, sign = 1),
  "the linear model" = function() linear_ranks(100)
)

# The smallest p value of a test of uniform ranks, times the number of quantities tested.
calibration_p_value <- function(ranks) {
  p_values <- apply(ranks, 1, function(rank) {
    stats::chisq.test(tabulate(rank %/% 5 + 1, (calibration_draws + 1) / 5))$p.value
  })
  min(p_values * length(p_values), 1)
}

test_calibration <- function(case, cases) {
  # A memory checker's fits are too short to calibrate. See tools/test.R.
  replicates <- if (nzchar(Sys.getenv("GPUBAYES_TEST_SWEEPS"))) 3 else 100
  # nolint start: object_usage_linter.
  test_backends(paste("the sampler is calibrated with", case), on = main_backends(), {
    withr::local_seed(2)
    local_gpu_options(threads = 1) # The fits are so small that a second thread only waits.
    expect_gt(calibration_p_value(replicate(replicates, cases[[case]]())), 0.005)
  })
  # nolint end
}
