# Given tau, mu and the effects are normal, so the means are integrals over tau alone.
schools_truth <- local({
  given <- function(tau) {
    weights <- 1 / (schools$data$sigma^2 + tau^2)
    precision <- sum(weights) + 1 / 25
    mu <- sum(weights * schools$data$y) / precision
    mass <- sqrt(prod(weights) / precision) * dcauchy(tau, 0, 5) *
      exp((precision * mu^2 - sum(weights * schools$data$y^2)) / 2)
    mass * c(1, mu, tau, mu + tau^2 * weights * (schools$data$y - mu))
  }
  totals <- rowSums(sapply(seq(0.005, 200, by = 0.01), given))
  totals[-1] / totals[1]
})

derived <- function(mu, tau, z, y, sigma) {
  theta <- mu + tau * z
  list(theta = theta, log_lik = dnorm(y, theta, sigma, log = TRUE))
}

test_backends("eight schools agree with quadrature", {
  fit <- converged(sample_schools(generated = derived))
  expect_identical(fit$sampling$device, if (backend == "gpu") "gpu" else "cpu")
  expect_means(as.array(fit, c("mu", "tau", "theta")), schools_truth)
  draws <- as.matrix(fit)
  expect_equal(draws[, "theta[3]"], draws[, "mu"] + draws[, "tau"] * draws[, "z[3]"])
  expect_equal(draws[, "log_lik[1]"], dnorm(28, draws[, "theta[1]"], 15, log = TRUE))
})

test_backends("many short chains agree too, under nested R-hat", on = main_backends(), {
  fit <- converged(sample_schools(chains = 1030, warmup = 200, draws = 20))
  expect_output(print(fit), "R-hat is nested")
  means <- colMeans(as.array(fit, c("mu", "tau")))
  errors <- (colMeans(means) - schools_truth[1:2]) / apply(means, 2, sd) * sqrt(1030)
  expect_lt(max(abs(errors)), 4)
  two_modes <- function(x) log(dnorm(x, -3, 0.1) + dnorm(x, 3, 0.1))
  expect_warning(
    gpu_sample(two_modes, list(x = parameter()), chains = 64, warmup = 0, draws = 50, seed = 1),
    "R-hat",
    class = "gpubayes_convergence"
  ) |> suppressWarnings(classes = "gpubayes_divergence")
})

test_backends("a loop is sampled and extended with many thousand chains", on = main_backends(), {
  # The last state is 1.75 x, so x is normal with that precision more than its prior's.
  density <- function(x, y) {
    dnorm(x, log = TRUE) + dnorm(Reduce(function(state, one) state / 2 + one * x, y, 0), log = TRUE)
  }
  run <- function(chains) {
    gpu_sample(
      density, list(x = parameter()), list(y = c(numeric(47), 1, 1, 1)),
      chains = chains, warmup = 60, draws = 10, seed = 1
    )
  }
  fit <- gpu_extend(run(8200))
  expect_identical(dim(fit$draws), c(20L, 8200L, 2L))
  expect_equal(stats::sd(fit$draws[, , "x"]), 1 / sqrt(1 + 1.75^2), tolerance = 0.01)
  expect_error(run(65537), "from 1 to 65,536")
})

test_that("nested R-hat compares groups of chains", {
  withr::local_seed(1)
  draws <- array(rnorm(6 * 800), c(6, 800, 1))
  expect_lt(.Call(C_diagnose, draws, 8L, NULL)[1], 1.005)
  # The variance between groups is var(1:8) / 100, and that within is about 7 / 6 with 3 draws.
  shifted <- draws + rep(rep_len(1:8, 800), each = 6) / 10
  expect_equal(.Call(C_diagnose, shifted, 8L, NULL)[1], sqrt(1 + 0.06 * 3 / 4), tolerance = 0.01)
})

test_backends("cbpp written by hand agrees with rstanarm", on = main_backends(), {
  skip_if_not_installed("lme4")
  # rstanarm's priors are on centred and scaled columns.
  x <- model.matrix(~period, lme4::cbpp)[, -1]
  density <- function(centre, beta, sd, z, incidence, size, herd) {
    eta <- centre + scale(x, scale = FALSE) %*% beta + sd * z[herd]
    sum(dbinom(incidence, size, plogis(eta), log = TRUE), dnorm(z, log = TRUE)) +
      sum(dnorm(c(centre, beta), 0, 2.5 / c(1, apply(x, 2, stats::sd)), log = TRUE)) +
      dexp(sd, log = TRUE)
  }
  parameters <- list(
    centre = parameter(), beta = parameter(3), sd = parameter(lower = 0), z = parameter(15)
  )
  intercept <- function(centre, beta) list(intercept = centre - sum(colMeans(x) * beta))
  fit <- converged(gpu_sample(density, parameters, lme4::cbpp, intercept, seed = 1))
  draws <- as.array(fit, c("intercept", "beta", "sd"))
  dimnames(draws)$variable <- c("(Intercept)", colnames(x), "sd[herd,(Intercept)]")
  expect_reference(draws, "cbpp")
})

test_backends("each kind of parameter has the right Jacobian", on = main_backends(), {
  density <- function(mixed, sorted, above, below, between, shares) {
    sum(dnorm(c(mixed[1], sorted), log = TRUE), dexp(c(mixed[2] - 1, 2 - mixed[3]), log = TRUE)) +
      sum(dexp(c(above, -below), log = TRUE)) + gpu_ddirichlet(shares, 1:4, log = TRUE)
  }
  fit <- converged(gpu_sample(density, list(
    mixed = parameter(4, c(-Inf, 1, -Inf, -3), c(Inf, Inf, 2, 5)),
    sorted = parameter(3, type = "ordered"), above = parameter(2, lower = 0, type = "ordered"),
    below = parameter(2, upper = 0, type = "ordered"), between = parameter(3, 1, 5, "ordered"),
    shares = parameter(4, type = "simplex")
  ), draws = 5000, seed = 1))
  draws <- as.array(fit, names(fit$parameters))
  expect_means(draws, c(0, 2, 1, 1, -1:1 * 1.5 / sqrt(pi), 0.5, 1.5, -1.5, -0.5, 2:4, 1:4 / 10))
  expect_equal(rowSums(as.matrix(fit, "shares")), rep(1, 20000))
})

test_backends("4 chains adapt to correlations and unlike scales", on = main_backends(), {
  for (size in c(20, 300)) {
    scales <- 10^seq(-4, 4, length.out = size)
    density <- function(x) -0.5 * sum((x / scales - 3)^2) - 50 * sum(x / scales - 3)^2 / size
    fit <- converged(gpu_sample(density, list(x = parameter(size)), seed = 1))
    expect_means(as.array(fit, "x"), 3 * scales)
    expect_equal(sd(as.matrix(fit, "x") %*% (1 / scales)), sqrt(size / 101), tolerance = 0.05)
    expect_lt(fit$steps, 15)
  }
})

test_that("unscaled predictors under an exponential do not strand a chain", {
  withr::local_seed(1)
  age <- runif(200, 40, 80)
  time <- rweibull(200, 1.3, exp(7 - 0.02 * age))
  density <- function(b, shape) sum(dweibull(time, shape, exp(b[1] + b[2] * age), log = TRUE))
  for (seed in 1:10) {
    parameters <- list(b = parameter(2), shape = parameter(lower = 0))
    fit <- converged(gpu_sample(density, parameters, seed = seed, device = "cpu"))
    expect_lt(fit$steps, 20)
  }
})

test_backends("a seed fixes the draws, with any number of threads", on = main_backends(), {
  y <- sin(1:5000)
  draws <- function(threads, seed) {
    local_gpu_options(threads = threads)
    density <- function(mu) sum(dcauchy(y, mu, log = TRUE))
    suppressWarnings(gpu_sample(
      density, list(mu = parameter()),
      generated = function(mu) list(new = rnorm(1, mu)),
      chains = 9, warmup = 20, draws = 5, seed = seed
    ))$draws
  }
  withr::local_seed(1)
  before <- .Random.seed
  expect_identical(draws(1, 5), draws(2, 5))
  expect_identical(.Random.seed, before)
  expect_false(identical(draws(1, NULL), draws(1, NULL)))
  expect_identical(withr::with_seed(2, draws(1, NULL)), withr::with_seed(2, draws(1, NULL)))
})

test_that("`generated` may use all of R", {
  fit <- converged(sample_schools(generated = function(mu, tau, z) {
    list(best = which.max(z), noisy = mu + rnorm(1), grid = matrix(z, 2), one = 1)
  }))
  draws <- as.matrix(fit)
  expect_equal(draws[, "best"], max.col(as.matrix(fit, "z"), "first"))
  expect_equal(sd(draws[, "noisy"] - draws[, "mu"]), 1, tolerance = 0.05)
  expect_equal(draws[, "grid[1,2]"], draws[, "z[3]"])
  expect_error(sample_schools(generated = function(mu) mu), "entries have names")
  expect_error(sample_schools(generated = function(mu) list(tau = mu)), "already a parameter")
  expect_error(sample_schools(generated = function(mu) list(a = "a")), "must return numbers")
  expect_error(sample_schools(generated = function(z) list(a = c(0, z[z > 0]))), "same names")
})

test_that("`generated` may draw only where the posterior is", {
  far <- function(generated) {
    gpu_sample(function(x) -(x - 20)^2, list(x = parameter()), generated = generated, seed = 1)
  }
  fit <- far(function(x) list(noise = ifelse(x > 10, rnorm(1), 0)))
  expect_equal(sd(as.matrix(fit, "noise")), 1, tolerance = 0.05)
})

test_that("a generated quantity that is missing or infinite leaves the others readable", {
  fit <- gpu_sample(
    function(x) -x^2 / 2, list(x = parameter()),
    generated = function(x) list(root = sqrt(x), ratio = 1 / (x > -1), never = NA * x), seed = 1
  )
  table <- summary(fit)[1:4, ]
  x <- c(as.matrix(fit, "x"))
  expect_equal(table$median, c(median(x), NA, 1, NA))
  expect_equal(table$q95, c(quantile(x, 0.95, names = FALSE), NA, Inf, NA))
  expect_true(all(is.na(table[c(2, 4), -1])))
  expect_output(print(fit), "root +N[AaN]+ +N[AaN]+ +NA +NA")
  for (type in c("intervals", "trace")) {
    expect_plots(plot(fit, type))
    expect_plots(plot(fit, type, "never"))
  }
})

test_that("the fit has the shared methods, and loo", {
  withr::local_pdf(NULL)
  fit <- sample_schools(generated = derived)
  expect_equal(coef(fit), colMeans(as.matrix(fit))[1:10])
  expect_output(print(fit), "theta\\[8\\].*summary\\(\\) has 8 more")
  expect_identical(plot(fit), fit)
  expect_identical(posterior::variables(as_draws(fit))[c(1, 11)], c("mu", "theta[1]"))
  expect_identical(unserialize(serialize(fit, NULL)), fit)
  skip_if_not_installed("loo")
  logs <- as.array(fit, "log_lik")
  suppressWarnings({
    expected <- loo::loo(logs, r_eff = loo::relative_eff(exp(logs)))$estimates
    expect_equal(loo::loo(fit)$estimates, expected)
  })
  expect_error(loo::loo(sample_schools()), "needs a `log_lik`")
})

test_that("a density that is not finite says which term", {
  data <- schools$data
  data$y[3] <- NA
  expect_error(
    sample_schools(data = data),
    "`dnorm(y, mu + tau * z, sigma, log = TRUE)` is NA at element 3, where y = NA",
    fixed = TRUE
  )
  design <- cbind(1, c(2, NA))
  two <- list(b = parameter(2))
  expect_error(gpu_sample(function(b) sum(design %*% b), two), "element 2, where design = NA")
  expect_traced(function(x) sum(design %*% x, na.rm = TRUE), cbind(c(1, 2)))
  density <- function(p) ifelse(p > 2, log(-p), 0) + sum(dbinom(c(1, 7), 5, p, log = TRUE))
  expect_error(gpu_sample(density, list(p = parameter(1, 0, 1))), "dbinom.*-Inf at element 2")
  expect_error(gpu_sample(function(x) sqrt(x - x), list(x = parameter())), "gradient in `x`")
})

test_that("bad arguments are named", {
  one <- list(x = parameter())
  expect_error(gpu_sample("f", one), "must be a function")
  expect_error(gpu_sample(function(x) x), "`parameters` must be a list")
  expect_error(gpu_sample(function(x) x, parameter()), "`parameters` must be a list")
  expect_error(gpu_sample(function(x) x, list(x = 1)), "must come from parameter")
  expect_error(gpu_sample(function(x) x, c(one, one)), "more than one entry named `x`")
  expect_error(gpu_sample(function(x) x, one, list(x = 1)), "in both")
  expect_error(gpu_sample(function(x, Y) x, one, list(y = 1)), "Did you mean `y`") # nolint
  expect_error(gpu_sample(function() 1, one), "no argument for the parameter `x`")
  expect_error(gpu_sample(function(x) x * 1:2, one), "sum\\(\\)")
  expect_error(gpu_sample(function(x, y) x * y, one, list(y = "1")), "plain R at `x \\* y`")
  expect_error(sample_schools(adapt_delta = 0.9), "Use `acceptance`")
  expect_error(sample_schools(acceptance = 1), "between 0 and 1")
  expect_error(sample_schools(chains = 4096, draws = 1e6), "the limit is 17 GB")
  expect_error(parameter(0), "`size`")
  expect_error(parameter(3, lower = 1:2), "1 or 3 numbers")
  expect_error(parameter(lower = 1, upper = 1), "less than")
  expect_error(parameter(type = "positive"), "`type`")
  expect_error(parameter(2, lower = 0.1, type = "simplex"), "narrower")
})

test_that("`data` are read by their classes", {
  labelled <- c("haven_labelled_spss", "haven_labelled", "vctrs_vctr", "double")
  rating <- structure(c(2, 99, 4), na_values = 99, labels = c(Refused = 99), class = labelled)
  # These doubles have the bits of the 64-bit integers 3 and 5.
  count <- structure(c(3, 5) * 2^-1074, class = "integer64")
  data <- list(rating = rating, more = list(count = count), wait = as.difftime(90, units = "mins"))
  total <- function(rating, more, wait) {
    mean(rating, na.rm = TRUE) + sum(more$count) + as.numeric(wait, units = "hours")
  }
  fit <- gpu_sample(
    function(x, ...) -(x - total(...))^2, list(x = parameter()), data,
    generated = function(x, ...) list(total = total(...)), seed = 1
  )
  expect_means(as.array(fit, "x"), 12.5)
  expect_equal(unique(c(as.matrix(fit, "total"))), 12.5)
})

test_that("a model that cannot fit is refused before it is traced to the end", {
  expect_error(gpu_sample(function(x) stop("Traced."), list(x = parameter(1e7))), "Lower `draws`")
  reached <- new.env()
  refused <- function(density, words) {
    expect_error(gpu_sample(density, list(x = parameter())), words)
    expect_lt(reached$i, 5000)
  }
  term <- function(i, x) {
    reached$i <- i
    (x - i)^2
  }
  refused(function(x) {
    total <- 0
    for (i in 1:1e7) total <- total - term(i, x)
    total
  }, "too large to trace.*10,000,000 iterations.*operations")
  refused(function(x) -sum(sapply(1:1e6, term, x)), "1,000,000 iterations")
  y <- sin(1:1e5)
  refused(function(x) {
    tracer$memory <- 1e9
    total <- 0
    for (i in 1:1e4) total <- total - sum(term(i, x) * (y + i))
    total
  }, "GB for its data")
})

test_that("the cache keeps the latest binaries, and passes over damaged ones", {
  withr::local_envvar(R_USER_CACHE_DIR = withr::local_tempdir())
  expect_identical(read_compiled("a"), raw())
  write_compiled("a", as.raw(1:3))
  expect_identical(read_compiled("a"), as.raw(1:3))
  Sys.setFileTime(compiled_path("a"), Sys.time() - 60)
  for (key in c("b", "c")) write_compiled(key, as.raw(4), max_files = 2)
  expect_identical(lapply(c("a", "b"), read_compiled), list(raw(), as.raw(4)))
  writeBin(readBin(compiled_path("b"), "raw", 30), compiled_path("b"))
  expect_identical(read_compiled("b"), raw())
  write_compiled("b", raw())
  expect_false(file.exists(compiled_path("b")))
  withr::local_envvar(R_USER_CACHE_DIR = compiled_path("c"))
  expect_silent(write_compiled("d", as.raw(1)))
})

test_that("NVRTC is loaded only to compile a model that the cache lacks", {
  skip_if_not(gpu_available())
  cache <- withr::local_tempdir()
  run <- function() {
    loaded <- function() any(grepl("libnvrtc", readLines("/proc/self/maps")))
    gpubayes::gpu_dnorm(0)
    before <- loaded()
    parameters <- list(x = gpubayes::parameter())
    fit <- gpubayes::gpu_sample(function(x) -x^2, parameters, seed = 1, device = "gpu")
    list(loaded = c(before, loaded()), draws = fit$draws)
  }
  first <- in_new_process(run, R_USER_CACHE_DIR = cache)
  expect_identical(first$loaded, c(FALSE, TRUE))
  expect_identical(
    in_new_process(run, R_USER_CACHE_DIR = cache),
    list(loaded = c(FALSE, FALSE), draws = first$draws)
  )
})
