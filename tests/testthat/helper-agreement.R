# The cases of test-gpu-agreement.R. Together they launch every GPU kernel and each of its template
# variants, at sizes that do not fill a warp or a block. A new kernel needs a case here.

# The linter cannot see the other helper files.
# nolint start: object_usage_linter.

# `run(...)` gives a named list of results from a fixed seed. `tolerance` has a bound on their
# largest_error() for each precision in which the case is run.
agreement_case <- function(name, tolerance, run, ...) {
  arguments <- list(...)
  lapply(names(tolerance), function(precision) {
    list(
      name = paste0(name, ", ", precision), precision = precision,
      tolerance = tolerance[[precision]], run = function() do.call(run, arguments)
    )
  })
}

# Joins the cases that `make(item, name)` gives for each item.
for_each <- function(items, make) {
  do.call(c, unname(Map(make, items, names(items) %||% items)))
}

# The error is relative above 1 and absolute below. It is infinite if the two differ in length or
# in where they are NA or NaN.
largest_error <- function(got, want) {
  if (!identical(is.na(got), is.na(want)) || !identical(is.nan(got), is.nan(want))) {
    return(Inf)
  }
  errors <- (abs(got - want) / pmax(abs(want), 1))[which(got != want)]
  if (anyNA(errors)) Inf else max(errors, 0)
}

# A case's results on a back end, as plain vectors. Short runs warn that they have not converged.
run_case <- function(case, backend) {
  results <- on_backend(
    backend, withr::with_seed(1, suppressMessages(suppressWarnings(case$run()))),
    precision = case$precision, threads = 2
  )
  lapply(results, as.numeric)
}

# The values of a call, and then whether it warned, since kernels also report a new NaN.
with_warning_flag <- function(code) {
  result <- with_warned(code)
  c(as.numeric(result$value), result$warned)
}

# Distribution functions ---------------------------------------------------------------------------

# These use only the package's own arithmetic, in the same order on every back end.
same_bits <- c(double = 0, single = 0)

# A kernel has one path for parameters that vary by element, and another for constant ones.
family_results <- function(family, varying, constant) {
  results <- function(parameters, log) {
    call <- function(kind, x, ...) call_family(kind, family, x, parameters, ...)
    r <- call("r", 301)
    p <- call("p", r, lower.tail = !log, log.p = log)
    q <- call("q", p, lower.tail = !log, log.p = log)
    list(r = r, d = call("d", r, log = log), p = p, q = q)
  }
  c(varying = results(varying, FALSE), constant = results(constant, TRUE))
}

# An R vector of this length crosses to the GPU in several chunks.
chunked_results <- function(n = 700003) {
  x <- gpu_rnorm(n, 1:3)
  list(rnorm = x, dnorm = with_warning_flag(gpu_dnorm(x, 0, c(1, 2, -1))))
}

multivariate_results <- function(n) {
  sigma <- diag(3) + 0.5
  with_density <- function(x, density, ...) list(r = x, d = density(x, ...))
  c(
    mvnorm = with_density(gpu_rmvnorm(n, sigma = sigma), gpu_dmvnorm, sigma = sigma),
    mvt = with_density(gpu_rmvt(n, sigma, 4), gpu_dmvt, sigma = sigma, df = 4),
    dirichlet = with_density(gpu_rdirichlet(n, 1:3), gpu_ddirichlet, 1:3),
    multinom = with_density(gpu_rmultinom(n, 500, 1:3), gpu_dmultinom, prob = 1:3),
    Wishart = with_density(gpu_rWishart(n, 5, sigma), gpu_dWishart, 5, sigma),
    invWishart = with_density(gpu_rinvWishart(n, 5, sigma), gpu_dinvWishart, 5, sigma),
    list(categorical = gpu_rcategorical(n, sigma), shared = gpu_rcategorical(n, 1:1000))
  )
}

distribution_cases <- function() {
  c(
    for_each(names(regimes), function(family, name) {
      varying <- mixed_parameters(family, 301)
      agreement_case(name, same_bits, family_results, family, varying, lapply(varying, `[`, 2))
    }),
    agreement_case(
      "nbinom by its mean", same_bits, family_results, "nbinom",
      list(size = 2, mu = 1:301), list(size = 2, mu = 9)
    ),
    agreement_case("a long R vector", same_bits, chunked_results),
    for_each(c(1, 301), function(n, name) {
      agreement_case(paste("multivariate, n =", n), same_bits["double"], multivariate_results, n)
    })
  )
}

# Resident vectors ---------------------------------------------------------------------------------

# Kernels compute in double, and some call the platform's math library, which may be several units
# in the last place from another's. Storing in float can turn that into one unit of a float.
library_rounding <- c(double = 64 * 2^-52, single = 2^-23)

# Each function of those names, applied to the arguments.
call_each <- function(names, ...) {
  sapply(names, function(name) with_warning_flag(match.fun(name)(...)), simplify = FALSE)
}

elementwise_results <- function(n = 2049) {
  special <- c(NA, NaN, Inf, -Inf, 0, 1, -1, 2)
  v <- gpu_vector(c(special, stats::runif(n - 8, -2, 3)))
  w <- gpu_vector(c(rev(special), stats::runif(n - 16, -2, 3), special))
  unary <- c(
    "!", "is.na", "is.nan", "is.finite", "is.infinite", "abs", "sign", "floor", "ceiling", "trunc",
    "round", "signif", "sqrt", "exp", "expm1", "log", "log1p", "log2", "log10", "sinpi", "cospi",
    "tanpi", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh",
    "atanh", "lgamma", "gamma", "digamma", "trigamma"
  )
  binary <- c("+", "-", "*", "/", "^", "%%", "%/%", "==", "!=", "<", "<=", ">", ">=", "&", "|")
  c(call_each(unary, v), call_each(binary, v, w), list(
    negate = -v, square = v^2, as_double = +(v > 0), as_logical = all(v), decimals = round(v, 2),
    ifelse = gpu_ifelse(v > 0, w, 7), resident_draws = gpu_rgamma(n, 2, resident = TRUE),
    resident_density = with_warning_flag(gpu_dpois(floor(v), w))
  ))
}

reduction_results <- function(n) {
  v <- gpu_vector(stats::rnorm(n))
  near_one <- gpu_vector(1 + stats::rnorm(n) / 1000)
  gaps <- gpu_vector(replace(stats::rnorm(n + 2), c(2, n + 2), c(NaN, NA)))
  c(
    call_each(c("sum", "range", "gpu_var", "gpu_log_sum_exp", "cumsum", "cummax", "cummin"), v),
    call_each(c("prod", "cumprod"), near_one),
    gaps = c(call_each(c("sum", "cumsum"), gaps), call_each("mean", gaps, na.rm = TRUE))
  )
}

# The second histogram has more bins than the kernel counts in shared memory.
rearranged_results <- function(n) {
  v <- gpu_vector(replace(stats::rnorm(n + 1), 2, NA))
  counts <- function(bins) hist(v, seq(-9, 9, length.out = bins + 1), plot = FALSE)$counts
  list(
    mask = v[v > -1], positions = v[c(n, 0, n + 5, 1)], skips = v[-1], rev = rev(v), sort = sort(v),
    few_bins = counts(10), many_bins = counts(9000)
  )
}

vector_cases <- function() {
  c(
    agreement_case("elementwise operations", library_rounding, elementwise_results),
    for_each(c(1, 2049, 100003), function(n, name) {
      # Back ends group the factors of a product differently, and each of them is rounded once.
      tolerance <- library_rounding + n * 2^-52
      c(
        agreement_case(paste("reductions and scans, n =", n), tolerance, reduction_results, n),
        agreement_case(paste("subsets, sort and hist, n =", n), same_bits, rearranged_results, n)
      )
    })
  )
}

# Samplers -----------------------------------------------------------------------------------------

# Back ends have the same random numbers but add in different orders, and each sweep magnifies the
# difference. So the runs are a few sweeps long, and may lose half of their digits. A wrong term or
# a missed row changes the leading digits.
half_the_digits <- sqrt(c(double = 2^-52, single = 2^-23))

# Extending a fit by a draw also copies the sampler's state from the device and back.
fit_results <- function(fit) {
  list(draws = fit$draws, extended = gpu_extend(fit, 1)$draws)
}

# With over 128 coefficients, a few tasks would leave some columns redundant.
panel_data <- function(units, k, alternatives = 2:4) {
  beta <- matrix(stats::rnorm(units * k, sd = if (k > 128) 0.1 else 0.5), units)
  data <- simulate_choices(beta, if (k > 128) 12:20 else 2:6, alternatives)
  cbind(data, age = sin(data$id))
}

panel_results <- function(sampler, response, k, ..., units = 37, alternatives = 2:4) {
  formula <- stats::reformulate(paste0("x", seq_len(k)), response)
  data <- transform(panel_data(units, k, alternatives), y = x1 + stats::rnorm(length(x1)))
  fit <- sampler(formula, data, ..., chains = 3, warmup = 2, draws = 1, seed = 1)
  c(fit_results(fit), list(coefficients = fit$coefficients))
}

coded_results <- function(levels, ..., alternatives = 2:4) {
  data <- factor_choices(levels, alternatives = alternatives)
  fit <- gpu_hmnl(choice ~ ., data, ..., chains = 3, warmup = 2, draws = 1, seed = 1)
  c(fit_results(fit), list(coefficients = fit$coefficients))
}

# The GPU leaves the slowest of these variables to the CPU.
diagnostics_results <- function() {
  chains <- function(memory) replicate(6, c(stats::filter(stats::rnorm(1301), memory, "recursive")))
  draws <- c(chains(-0.5), round(chains(0.5)), chains(0.9), chains(0.999), 0 * chains(0))
  diagnose <- function(superchains) {
    .Call(gpubayes:::C_diagnose, array(draws, c(1301, 6, 5)), superchains, NULL)
  }
  list(split = diagnose(0L), nested = diagnose(2L))
}

# Under a conjugate prior, a block of 512 threads factorises a matrix with a row for each covariate.
many_covariates_results <- function() {
  units <- data.frame(id = 1:600, matrix(stats::rnorm(600 * 515), 600))
  data <- data.frame(id = rep(1:600, 3), y = stats::rnorm(1800))
  fit <- gpu_hlm(
    y ~ 1, data,
    covariates = stats::reformulate(names(units)[-1]), units = units, prior = prior_bayesm(A = 100),
    chains = 1, warmup = 0, draws = 1, seed = 1
  )
  list(draws = fit$draws)
}

choice_results <- function() {
  data <- panel_data(37, 3)
  fit <- gpu_hmnl(choice ~ x1 + x2 + x3, data, warmup = 2, draws = 3, seed = 1)
  numbers <- function(table) unlist(Filter(is.numeric, as.data.frame(table)))
  list(predict = numbers(predict(fit)), shares = numbers(choice_shares(fit, data[1:5, ])))
}

# The response is counts. Large factors are stored as level codes.
variant_results <- function(levels, ..., alternatives = 2:4) {
  data <- factor_choices(levels, alternatives = alternatives)
  data[c("shared", "x0")] <- stats::rnorm(2 * nrow(data))
  data$level <- factor(sample(3, nrow(data), TRUE))
  data$choice <- data$choice + stats::rpois(nrow(data), 0.5)
  data$age <- sin(data$id)
  fit <- gpu_hmnl(
    choice ~ ., transform(data, x1 = -x1), ...,
    orders = c(level = 1), signs = c(x0 = 1), fixed = ~shared, wtp_space = "x1",
    task_weight = "counts", covariates = ~age, chains = 3, warmup = 2, draws = 1, seed = 1
  )
  c(fit_results(fit), list(coefficients = fit$coefficients))
}

# Neither the draws, the respondents nor the lines fill their last group. Sets of 8 take
# several batches.
search_results <- function() {
  data <- panel_data(37, 3)
  fit <- gpu_hmnl(choice ~ x1 + x2 + x3, data, warmup = 2, draws = 9, seed = 1, device = "cpu")
  at <- list(x1 = -2:3, x2 = 1, x3 = c(0.1, 0.5, 1))
  lapply(c(products = 1, lines = 3, batches = 8), function(size) {
    unlist(best_products(fit, data[1:2, ], "revenue", size, at, price = "x3", top = 20))
  })
}

panel_cases <- function() {
  logit <- function(name, k, ..., tolerance = half_the_digits) {
    name <- sprintf("gpu_hmnl, k = %d%s", k, name)
    agreement_case(name, tolerance, panel_results, gpu_hmnl, "choice", k, ...)
  }
  in_double <- half_the_digits["double"]
  c(
    # A block of threads shares a tile of respondents, and is compiled for four ranges of k.
    for_each(c(1, 17, 66, 131), function(k, name) logit("", k)),
    logit(", tasks in several batches", 5, alternatives = c(3, 30)),
    # With very large tasks or very many respondents, each has one thread instead. Those kernels are
    # compiled for each multiple of 4 up to 24, for up to 128, and for more.
    for_each(c(1, 7, 10, 16, 17, 23, 30, 131), function(k, name) {
      logit(", large tasks", k, alternatives = c(2:4, 66))
    }),
    # The other stages have kernels for up to 24 coefficients, for up to 128, and for more.
    for_each(c(3, 25, 131), function(k, name) {
      c(
        logit(", a mixture", k, covariates = ~age, components = 2, signs = c(x1 = 1)),
        agreement_case(
          paste("gpu_hlm, k =", k), in_double, panel_results, gpu_hlm, "y", k,
          covariates = ~age
        )
      )
    }),
    # Level codes have a kernel for each range of k above 24. Their part-worths are in shared memory
    # where they fit.
    for_each(list(`32` = c(16, 4, 14), `72` = c(70, 3), `142` = c(140, 3)), function(levels, k) {
      agreement_case(paste("gpu_hmnl, level codes, k =", k), half_the_digits, coded_results, levels)
    }),
    agreement_case(
      "gpu_hmnl, level codes, large tasks", half_the_digits, coded_results, c(16, 4, 14),
      alternatives = c(2:4, 66)
    ),
    # Counts, orders, fixed coefficients and WTP space, in a block's kernels and in a thread's.
    for_each(list(`7` = 3, `36` = c(16, 4, 14), `74` = 70, `144` = 140), function(levels, k) {
      agreement_case(paste("gpu_hmnl's variants, k =", k), half_the_digits, variant_results, levels)
    }),
    for_each(list(`7` = 3, `36` = c(16, 4, 14)), function(levels, k) {
      agreement_case(
        paste("gpu_hmnl's variants, large tasks, a mixture, k =", k), half_the_digits,
        variant_results, levels,
        components = 2, alternatives = c(2:4, 66)
      )
    }),
    agreement_case("searches", in_double, search_results),
    agreement_case("R-hat and ESS", in_double, diagnostics_results),
    agreement_case("gpu_hlm, more covariates than threads", in_double, many_covariates_results),
    logit(", bayesm's prior", 5, prior = prior_bayesm()),
    # Among so many, rounding to float would reverse some respondent's decision to accept.
    logit(", 2,100 respondents", 3, units = 2100, tolerance = in_double),
    agreement_case("choice probabilities", in_double, choice_results)
  )
}

regression_rows <- 703

# One level of `b` has so many rows that it is summed in parts.
regression_results <- function(sampler, formula, family, ..., rows = regression_rows, columns = 6,
                               levels = 37) {
  n <- rows
  x <- matrix(stats::rnorm(n * columns), n)
  data <- data.frame(x = x, a = rep_len(seq_len(levels), n), b = 1:n > 99)
  data$count <- stats::rpois(n, exp(0.3 * data$x.1 + cos(data$a) / 2)) + 1
  data$won <- data$count > 2
  data$near <- (data$a + (1:n < 9)) %% 5
  settings <- utils::modifyList(list(chains = 3, warmup = 2, draws = 1, seed = 1), list(...))
  fit <- do.call(sampler, c(list(formula, data, family), settings))
  c(fit_results(fit), lapply(fit$groups, function(group) c(group$mean, group$sd)))
}

regression_cases <- function() {
  # A mass matrix is a second difference, with steps near 1e-3, of a sum over the rows. Single
  # precision only stores the model matrix in float, so it has the same bound.
  tolerance <- c(double = 1, single = 1) * regression_rows * 2^-52 / 1e-3^2
  regression <- function(name, ...) agreement_case(name, tolerance, regression_results, ...)
  families <- list(
    gaussian = stats::gaussian(), logit = stats::binomial(), probit = stats::binomial("probit"),
    cloglog = stats::binomial("cloglog"), poisson = stats::poisson(),
    "negative binomial" = "negative_binomial", gamma = stats::Gamma("log")
  )
  # The levels' kernel is compiled for 1 effect, for 2, for up to 6 and for more.
  widths <- list(
    "4" = won ~ x.1 + (x.1 + x.2 + x.3 | a),
    "7" = won ~ x.1 + (x.1 + x.2 + x.3 + x.4 + x.5 + x.6 | a)
  )
  c(
    for_each(families, function(family, name) {
      response <- if (name %in% c("logit", "probit", "cloglog")) "won" else "count"
      formula <- function(...) stats::reformulate(c("x.1", ...), response)
      c(
        regression(paste("gpu_glm,", name), gpu_glm, formula(paste0("x.", 2:6)), family),
        regression(paste("gpu_glmer,", name), gpu_glmer, formula("(x.1 | a)", "(1 | b)"), family)
      )
    }),
    # The number of columns decides how many warps share a batch of them.
    for_each(c(12, 30, 70), function(columns, name) {
      formula <- function(...) stats::reformulate(c(paste0("x.", seq_len(columns)), ...), "won")
      wide <- function(label, ...) {
        regression(paste(label, name, "columns"), ..., "binomial", columns = columns)
      }
      c(wide("gpu_glm,", gpu_glm, formula()), wide("gpu_glmer,", gpu_glmer, formula("(1 | a)")))
    }),
    regression("gpu_glmer, no columns", gpu_glmer, won ~ 0 + (1 | a), "binomial"),
    regression(
      "gpu_glmer, more parents than a block has threads", gpu_glmer, x.2 ~ x.1 + (1 | a / won),
      "gaussian",
      rows = 2100, levels = 600
    ),
    regression(
      "gpu_glmer, more draws than are queued", gpu_glmer, x.2 ~ x.1 + (1 | a), "gaussian",
      warmup = 8, draws = 19
    ),
    for_each(widths, function(formula, width) {
      regression(paste("gpu_glmer,", width, "effects a level"), gpu_glmer, formula, "binomial")
    }),
    regression(
      "gpu_glmer, nested, with weights and an offset",
      function(...) gpu_glmer(..., weights = rep_len(1:3, regression_rows)),
      count ~ x.1 + offset(x.2 / 9) + (1 | b / a), "poisson"
    ),
    regression(
      "gpu_glmer, nearly nested, on two streams", gpu_glmer,
      won ~ x.1 + (x.1 | a) + (x.1 | near), "binomial",
      chains = 6
    ),
    regression(
      "gpu_glm, a coded factor", gpu_glm, x.2 ~ x.1 + factor(a), "gaussian",
      levels = 101
    ),
    # The first level has so many rows that it is summed in parts.
    regression(
      "gpu_glmer, a coded factor with nested effects", gpu_glmer,
      count ~ x.1 + factor(pmax(a, 100)) + (x.1 | a) + (1 | b), "poisson",
      levels = 201
    ),
    regression(
      "gpu_glm, horseshoe", gpu_glm, won ~ x.1 + x.2 + x.3, "binomial",
      prior = prior_horseshoe()
    ),
    general_regression_cases(regression)
  )
}

# These run the kernel for several predictors, each of its families, and the moves of a smooth.
general_regression_cases <- function(regression) {
  grouped <- function(response) stats::reformulate(c("x.1", "(x.1 | a)", "(1 | b)"), response)
  glmer <- function(name, response, ...) {
    regression(paste("gpu_glmer,", name), gpu_glmer, grouped(response), ...)
  }
  glm <- function(name, response, ...) {
    regression(paste("gpu_glm,", name), gpu_glm, stats::reformulate(c("x.1", "x.2"), response), ...)
  }
  censored <- "survival::Surv(count, count + 1, a %% 4, type = 'interval')"
  c(
    # Fewer than four gaps share a block, and more take a warp each.
    glmer("cumulative", "pmin(count, 4)", "cumulative"),
    glm("cumulative probit", "round(2 * x.3)", "cumulative_probit"),
    glmer("categorical", "pmin(count, 3)", "categorical"),
    glm("categorical in short slices", "a %% 17", "categorical"),
    glmer("zero-inflated", "count - 1", "zero_inflated_poisson", zi = ~ x.2 + (1 | a)),
    glm("nbinom1", "count - 1", "nbinom1"),
    glm("hurdle poisson", "count - 1", "hurdle_poisson"),
    glm("hurdle negative binomial", "count - 1", "hurdle_negbinomial", dispersion = ~x.3),
    glm("zero-inflated negative binomial", "count - 1", "zero_inflated_negbinomial"),
    glmer("hurdle gamma", "count - 1", "hurdle_gamma", dispersion = ~ (1 | a)),
    glmer("student", "x.2", "student"),
    glmer("censored lognormal", censored, "lognormal"),
    glm("censored weibull", censored, "weibull"),
    glm("beta", "plogis(x.3)", "beta"),
    glmer("beta-binomial", "cbind(count, a %% 4)", "beta_binomial"),
    glm("inverse link", "count", stats::Gamma()),
    glm("binomial, log link", "won", stats::binomial("log")),
    regression("gpu_glmer, a smooth", gpu_glmer, count ~ s(x.1, k = 6) + (1 | a), "poisson")
  )
}

# The model has a gather, a matrix product, sums and a maximum, and so also their gradients.
traced_results <- function(chains, rows, warmup_device) {
  data <- list(
    x = matrix(stats::rnorm(rows * 2), rows), group = rep_len(c(1, 1, 1, 2:11), rows),
    y = seq_len(rows) %% 2
  )
  density <- function(alpha, beta, shares, shape, x, group, y) {
    eta <- alpha[group] + x %*% (beta * shares)
    sum(dbinom(y, 1, plogis(eta), log = TRUE)) - gpu_log_sum_exp(eta) - sum(alpha^2, beta^2) +
      sum(pnorm(beta, log.p = TRUE)) + dgamma(2, shape, log = TRUE)
  }
  parameters <- list(
    alpha = parameter(11), beta = parameter(2), shares = parameter(2, type = "simplex"),
    shape = parameter(lower = 0)
  )
  generated <- function(beta, shares) list(slopes = beta * shares)
  fit_results(gpu_sample(
    density, parameters, data, generated,
    chains = chains, warmup = 3, draws = 3, seed = 1, device = warmup_device
  ))
}

# The CPU's warm-up chooses the local sampler for these heavy tails.
local_results <- function(chains, size) {
  fit <- gpu_sample(
    function(x) sum(dt(x, 2, log = TRUE)), list(x = parameter(size)),
    chains = chains, warmup = 300, draws = 1, seed = 1, device = "cpu"
  )
  stopifnot(!anyNA(fit$trajectories$hazard))
  # Rounding errors grow with each trajectory, so a sweep has only one here.
  fit$sampler$parts[[1]]$state$repeats <- 1
  longer <- gpu_extend(fit, 2)
  c(list(draws = longer$draws), draw_statistics(longer))
}

# The GPU's kernels are generated for groups of 4, 8 or 32 chains, according to their number.
# Warm-up fits the mass matrix to whole groups, so only with groups of 4 does it go as on the CPU.
# The wider kernels therefore extend a fit that the CPU has tuned.
traced_cases <- function() {
  traced <- function(chains, rows, warmup_device = NULL) {
    name <- paste("gpu_sample,", chains, "chains")
    agreement_case(name, half_the_digits["double"], traced_results, chains, rows, warmup_device)
  }
  # A warp or a block shares each chain of the local sampler, according to its size.
  local <- function(chains, size) {
    name <- paste("gpu_sample, local steps of", size, "parameters")
    agreement_case(name, half_the_digits["double"], local_results, chains, size)
  }
  c(traced(3, 1303), traced(14, 1303, "cpu"), traced(1054, 53, "cpu"), local(14, 3), local(3, 130))
}

agreement_cases <- function() {
  c(distribution_cases(), vector_cases(), panel_cases(), regression_cases(), traced_cases())
}

# nolint end
