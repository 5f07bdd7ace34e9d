# Calibration cases for gpu_glmer() and gpu_glm(). The truth, the data and the log likelihood come
# from base R alone, so that a fault in the package cannot cancel.

binomial_calibration <- function(link) {
  family <- stats::binomial(link)
  list(
    family = family,
    draw = function(eta, aux, size) stats::rbinom(length(eta), size, family$linkinv(eta)),
    density = function(y, eta, aux, size) stats::dbinom(y, size, family$linkinv(eta), log = TRUE)
  )
}

# `size` is a binomial row's trials, or a gaussian row's precision.
calibration_families <- list(
  gaussian = list(
    family = stats::gaussian(), aux = "sigma",
    prior_aux = function() prior_student_t(5, 0, 1), draw_aux = function() abs(stats::rt(1, 5)),
    draw = function(eta, aux, size) stats::rnorm(length(eta), eta, aux / sqrt(size)),
    density = function(y, eta, aux, size) stats::dnorm(y, eta, aux / sqrt(size), log = TRUE)
  ),
  logit = binomial_calibration("logit"),
  probit = binomial_calibration("probit"),
  cloglog = binomial_calibration("cloglog"),
  poisson = list(
    family = stats::poisson(),
    draw = function(eta, aux, size) stats::rpois(length(eta), exp(eta)),
    density = function(y, eta, aux, size) stats::dpois(y, exp(eta), log = TRUE)
  ),
  negative_binomial = list(
    family = "negative_binomial", aux = "reciprocal_dispersion",
    prior_aux = function() prior_exponential(0.5), draw_aux = function() stats::rexp(1, 0.5),
    draw = function(eta, aux, size) stats::rnbinom(length(eta), aux, mu = exp(eta)),
    density = function(y, eta, aux, size) stats::dnbinom(y, aux, mu = exp(eta), log = TRUE)
  ),
  gamma = list(
    family = stats::Gamma("log"), aux = "shape",
    prior_aux = function() prior_normal(4, 1),
    draw_aux = function() stats::qnorm(stats::runif(1, stats::pnorm(-4)), 4),
    draw = function(eta, aux, size) stats::rgamma(length(eta), aux, aux / exp(eta)),
    density = function(y, eta, aux, size) stats::dgamma(y, aux, aux / exp(eta), log = TRUE)
  )
)
# Its default prior does not depend on the data.
calibration_families$default_gamma <- utils::modifyList(calibration_families$gamma, list(
  prior_aux = function() NULL, draw_aux = function() 1 / stats::rexp(1)^2
))

# Each gives a prior of `p` slopes, a draw from it, and the draws of its own parameters. `sigma` is
# 1 unless the family is gaussian.
calibration_slopes <- list(
  normal = function(p, sigma) {
    list(prior = prior_normal(0.1, 0.4), slopes = stats::rnorm(p, 0.1, 0.4))
  },
  student_t = function(p, sigma) {
    list(prior = prior_student_t(4, 0.1, 0.2), slopes = 0.1 + 0.2 * stats::rt(p, 4))
  },
  laplace = function(p, sigma) {
    list(prior = prior_laplace(-0.1, 0.3), slopes = -0.1 + 0.3 * (stats::rexp(p) - stats::rexp(p)))
  },
  horseshoe = function(p, sigma) {
    global <- 0.2 * sigma * abs(stats::rcauchy(1))
    slab <- 1.5 * sqrt(6 / stats::rchisq(1, 6))
    scales <- 1 / sqrt(1 / (global * stats::rcauchy(p))^2 + 1 / slab^2)
    list(
      prior = prior_horseshoe(global_scale = 0.2, slab_df = 6, slab_scale = 1.5),
      slopes = stats::rnorm(p, 0, scales), own = c(global_scale = global, slab_scale = slab)
    )
  }
)

# Correlated predictors that are not centred, the last of them constant within `a`; `a` has levels
# of very different sizes, `b` is for nesting in it, and `c` crosses it. It is nested in `d`
# but for three rows.
draw_regression_data <- function(rows, p) {
  a <- c(1:8, sample.int(8, rows - 8, TRUE, (1:8)^2))
  x <- matrix(stats::rnorm(rows * p, 0.5, 0.8), rows) + stats::rnorm(rows, sd = 0.5)
  x[, p] <- stats::rnorm(8, 0.5)[a]
  colnames(x) <- paste0("x", seq_len(p))
  d <- (a + seq_len(rows) %in% 6:8) %% 4
  data.frame(x, a, b = sample.int(3, rows, TRUE), c = sample(rep_len(1:5, rows)), d)
}

# One term's SDs and correlations under that kind of `covariance` prior, named as in a fit, and its
# effects. The correlations of a Wishart matrix with 2 r + q - 1 degrees of freedom are LKJ(r).
draw_term <- function(group, columns, data, covariance, decov, aux) {
  q <- length(columns)
  trace <- q * (stats::rgamma(1, decov$shape) * decov$scale * aux)^2
  sds <- sqrt(trace * proportions(stats::rgamma(q, decov$concentration)))
  wishart <- stats::rWishart(1, 2 * decov$regularization + q - 1, diag(q))
  cors <- stats::cov2cor(matrix(wishart, q))
  if (covariance == "exponential") sds <- stats::rexp(q, 2)
  if (covariance == "default") {
    # A binomial model's SDs are half-t for orthonormal columns.
    root <- chol(crossprod(cbind(1, as.matrix(data[columns[-1]]))) / nrow(data))
    to_formula <- backsolve(root, diag(abs(stats::rt(q, 3)), q))
    sds <- sqrt(diag(to_formula %*% cors %*% t(to_formula)))
    cors <- stats::cov2cor(to_formula %*% cors %*% t(to_formula))
  }
  pairs <- which(upper.tri(cors), arr.ind = TRUE)
  label <- do.call(paste, c(data[strsplit(group, ":")[[1]]], sep = ":"))
  levels <- unique(label)
  effects <- matrix(stats::rnorm(length(levels) * q), ncol = q) %*% chol(cors) %*% diag(sds, q)
  list(
    group = group, columns = columns, label = label,
    effects = effects[match(label, levels), , drop = FALSE],
    truth = stats::setNames(c(sds, cors[pairs]), c(
      sprintf("sd[%s,%s]", group, columns),
      sprintf("cor[%s,%s,%s]", group, columns[pairs[, 1]], columns[pairs[, 2]])
    ))
  )
}

# The ranks of every variable, of each term's effect on the first row, and of the log likelihood.
# `terms` has the columns of each term of the formula, named by its factor, and `sizes` the values
# that a row's `size` is sampled from. `tabulated` observes each row three times and counts the
# equal ones in `weight`; the means of the predictors then depend on y, so it has no intercept.
regression_ranks <- function(formula, family, terms = list(), ..., rows = 40, p = 3,
                             slopes = "normal", sizes = 1, exposure = FALSE, tabulated = FALSE,
                             covariance = "decov", decov = list(), warmup = 60, thin = 4) {
  model <- calibration_families[[family]]
  decov <- utils::modifyList(
    list(regularization = 1, concentration = 1, shape = 1, scale = 0.4), decov
  )
  data <- draw_regression_data(rows, p)
  data$size <- sizes[sample.int(length(sizes), rows, TRUE)]
  if (family == "gaussian") {
    # Weights that sum to the number of rows give the likelihood of precisions.
    data$size <- data$size / mean(data$size)
  }
  data$shift <- if (exposure) stats::rnorm(rows, 0.5, 0.5) else 0
  if (tabulated) {
    data <- data[rep(seq_len(rows), 3), ]
  }
  x <- cbind("(Intercept)" = 1, as.matrix(data[seq_len(p)]))

  aux <- if (is.null(model$aux)) 1 else model$draw_aux()
  prior <- calibration_slopes[[slopes]](p, if (family == "gaussian") aux else 1)
  intercept <- stats::rnorm(1, 0.2, 0.6) - sum(colMeans(x)[-1] * prior$slopes)
  beta <- stats::setNames(c(intercept, prior$slopes), colnames(x))[c(!tabulated, rep(TRUE, p))]
  shared <- list(data, covariance, decov, aux)
  terms <- Map(draw_term, names(terms), terms, MoreArgs = shared, USE.NAMES = FALSE)
  eta <- data$shift + drop(x[, names(beta)] %*% beta)
  for (term in terms) {
    eta <- eta + rowSums(x[, term$columns, drop = FALSE] * term$effects)
  }
  data$y <- model$draw(eta, aux, data$size)
  # Choosing data sets by their y leaves the ranks uniform.
  is_tiny <- family == "default_gamma" && min(data$y) < 1e-12
  if (all(data$y == 0) || all(data$y == data$size) || is_tiny) {
    return(eval.parent(sys.call()))
  }

  fitted <- data
  if (tabulated) {
    key <- paste(seq_len(rows), data$y)
    fitted <- cbind(data, weight = stats::ave(data$y, key, FUN = length))[!duplicated(key), ]
  }
  arguments <- list(
    formula, fitted, model$family,
    prior = prior$prior, prior_intercept = if (!tabulated) prior_normal(0.2, 0.6),
    prior_aux = if (!is.null(model$aux)) model$prior_aux(), ..., warmup = warmup,
    draws = ceiling(calibration_draws / 4), thin = thin # nolint: object_usage_linter.
  )
  if (length(terms) > 0) {
    arguments$prior_covariance <- switch(covariance,
      decov = do.call(prior_decov, decov),
      exponential = prior_exponential(2)
    )
  }
  fit <- suppressWarnings(
    do.call(if (length(terms) > 0) gpu_glmer else gpu_glm, arguments),
    classes = "gpubayes_convergence"
  )

  truth <- c(
    beta, stats::setNames(aux[!is.null(model$aux)], model$aux), prior$own,
    unlist(lapply(terms, `[[`, "truth"))
  )
  log_likelihood <- function(eta, aux) {
    colSums(matrix(model$density(data$y, eta, rep(aux, each = nrow(x)), data$size), nrow(x)))
  }
  drawn <- drawn_quantities(fit, terms, x, names(truth))
  drawn_aux <- if (is.null(model$aux)) 1 else drawn$variables[model$aux, ]
  rowSums(
    rbind(drawn$variables, drawn$effects, log_likelihood(data$shift + drawn$eta, drawn_aux)) <
      c(truth, vapply(terms, function(term) term$effects[1], 0), log_likelihood(eta, aux))
  )
}

# Draws, in columns, of the variables, of the first row's effects, and of the linear predictor.
drawn_quantities <- function(fit, terms, x, variables) {
  used <- seq_len(calibration_draws) # nolint: object_usage_linter.
  # With the chains fastest, as in the kept effects.
  draws <- matrix(aperm(fit$draws[, , variables], 3:1), length(variables))[, used]
  rownames(draws) <- variables
  eta <- x[, fit$fixed] %*% draws[fit$fixed, ]
  first <- NULL
  for (term in terms) {
    group <- fit$groups[[term$group]]
    level <- match(term$label, group$levels)
    effect <- function(column) {
      t(fit$kept$effects[[term$group]][used, level, match(column, group$columns)])
    }
    for (column in term$columns) {
      eta <- eta + x[, column] * effect(column)
    }
    first <- rbind(first, effect(term$columns[1])[1, ])
  }
  list(variables = draws, effects = first, eta = eta)
}

calibration_cases <- c(calibration_cases, local({
  one <- "(Intercept)"
  wide <- function(family, slopes) {
    formula <- stats::reformulate(paste0("x", 1:20), "y")
    function() regression_ranks(formula, family, rows = 12, p = 20, slopes = slopes)
  }
  list(
    "glmer, gaussian, three columns and weights" = function() {
      regression_ranks(
        y ~ x1 + x2 + x3 + (x1 + x2 | a), "gaussian", list(a = c(one, "x1", "x2")),
        weights = quote(size), sizes = c(1, 4), decov = list(regularization = 2, concentration = 3)
      )
    },
    "glmer, gaussian, nested and crossed" = function() {
      regression_ranks(
        y ~ x1 + x2 + x3 + (1 | a / b) + (1 | c), "gaussian", list("b:a" = one, a = one, c = one),
        offset = quote(shift), exposure = TRUE, decov = list(scale = 1)
      )
    },
    "glmer, logit, slopes and crossed" = function() {
      regression_ranks(
        y ~ x1 + x2 + x3 + (x1 | a) + (1 | c), "logit", list(a = c(one, "x1"), c = one),
        decov = list(scale = 1)
      )
    },
    "glmer, probit, uncorrelated slopes and trials" = function() {
      regression_ranks(
        cbind(y, size - y) ~ x1 + x2 + x3 + (x1 || a), "probit", list(a = one, a = "x1"),
        rows = 24, sizes = c(1, 3, 10)
      )
    },
    "glmer, cloglog, nested proportions" = function() {
      regression_ranks(
        y / size ~ x1 + x2 + x3 + (1 | a / b), "cloglog", list("b:a" = one, a = one),
        weights = quote(size), rows = 24, sizes = c(1, 3, 10)
      )
    },
    "glmer, logit, nearly nested slopes" = function() {
      regression_ranks(
        cbind(y, size - y) ~ x1 + x2 + x3 + (x1 | a) + (x1 | d), "logit",
        list(a = c(one, "x1"), d = c(one, "x1")),
        rows = 80, sizes = c(3, 30), decov = list(scale = 1)
      )
    },
    "glmer, poisson, three columns and an offset" = function() {
      regression_ranks(
        y ~ x1 + x2 + x3 + offset(shift) + (x1 + x2 | a), "poisson", list(a = c(one, "x1", "x2")),
        exposure = TRUE, decov = list(shape = 3, scale = 0.1)
      )
    },
    "glmer, poisson, weights and no intercept" = function() {
      regression_ranks(
        y ~ 0 + x1 + x2 + x3 + (1 | a) + (1 | c), "poisson", list(a = one, c = one),
        weights = quote(weight), rows = 16, tabulated = TRUE, slopes = "laplace"
      )
    },
    "glmer, negative binomial, slopes" = function() {
      regression_ranks(
        y ~ x1 + x2 + x3 + offset(shift) + (x1 | a), "negative_binomial", list(a = c(one, "x1")),
        exposure = TRUE, decov = list(shape = 4, scale = 0.04)
      )
    },
    "glmer, gamma, crossed" = function() {
      regression_ranks(
        y ~ x1 + x2 + x3 + (1 | a) + (1 | c), "gamma", list(a = one, c = one),
        decov = list(shape = 2, scale = 0.05)
      )
    },
    "glmer, logit, the default SDs" = function() {
      regression_ranks(
        y ~ x1 + x2 + x3 + (x1 + x2 | a) + (1 | c), "logit", list(a = c(one, "x1", "x2"), c = one),
        covariance = "default"
      )
    },
    "glmer, gamma, the default shape and exponential SDs" = function() {
      regression_ranks(
        y ~ x1 + x2 + x3 + (x1 | a), "default_gamma", list(a = c(one, "x1")),
        covariance = "exponential"
      )
    },
    "glm, negative binomial, t" = function() {
      regression_ranks(y ~ x1 + x2 + x3, "negative_binomial", slopes = "student_t")
    },
    "glm, gaussian, t, wide" = wide("gaussian", "student_t"),
    "glm, probit, Laplace, wide" = wide("probit", "laplace"),
    "glm, gaussian, horseshoe, wide" = wide("gaussian", "horseshoe"),
    "glm, logit, horseshoe, wide" = wide("logit", "horseshoe")
  )
}))
