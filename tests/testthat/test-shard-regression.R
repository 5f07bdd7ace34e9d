skip_without_mpi()
local_gpu_options(device = "cpu", threads = 1)

shops <- withr::with_seed(1, {
  id <- rep(1:90, sample(2:9, 90, TRUE))
  count <- length(id)
  data <- data.frame(
    id,
    region = (id - 1) %/% 15, item = sample(14, count, TRUE), x = rnorm(count, id / 30),
    z = runif(count), age = id %% 7, size = sample(c(2, 10, 30), count, TRUE),
    brand = sample(c("b", "c", "d"), count, TRUE), w = sample(0:3, count, TRUE),
    se = runif(count, 0.5, 2), trials = ifelse(id < 70, 1, 6)
  )
  data$brand[id > 70 & data$brand == "b"] <- "a"
  data$size[id <= 60] <- pmax(data$size[id <= 60], 10)
  data$item[id <= 60 & data$item == 1] <- 2
  eta <- data$x / 2 - 1 + rnorm(90, 0, 0.6)[id] + rnorm(14, 0, 0.5)[data$item]
  data <- transform(
    data,
    y = eta + rnorm(count), counts = rnbinom(count, 3, mu = exp(eta)),
    wins = rbinom(count, trials, plogis(eta)), amount = rgamma(count, 2) * exp(eta),
    rating = findInterval(eta + rlogis(count), c(-1, 0.5, 2)), status = rbinom(count, 1, 0.7)
  )
  transform(data, rating = ifelse(id <= 60 & rating == 1, 2, rating), won = wins > 0)
})
# The first rank lacks a level of most factors, and the last has one shop.
parts <- unname(split(shops, findInterval(shops$id, c(2, 61)))[c(2, 3, 1)])
shops <- do.call(rbind, parts)

test_that("shards have the model and the priors of the whole data, in every kind of regression", {
  skip_if_not_installed("survival")
  calls <- alist(
    gpu_glm(y ~ x * brand + factor(size) + I(2 * x), weights = w),
    gpu_glm(y ~ 0 + relevel(factor(brand), "a") + cut(z, 0:3 / 3), prior = prior_rstanarm()),
    gpu_glm(y ~ x + z, prior = prior_flat(), weights = as.numeric(id > 1)),
    gpu_glm(y ~ x + age, family = "student", dispersion = ~ z + offset(se / 9)),
    gpu_glm(amount ~ x, family = gaussian("log"), prior = prior_horseshoe(autoscale = TRUE)),
    gpu_glm(amount ~ z, family = Gamma("inverse")),
    gpu_glm(cbind(wins, trials - wins) ~ x, family = "beta_binomial"),
    gpu_glm(wins / trials ~ x, family = binomial("probit"), weights = trials),
    gpu_glm(ifelse(id > 60, "yes", "no") ~ z, family = binomial),
    gpu_glm(counts ~ x, family = "nbinom2", zi = ~brand, offset = log(size)),
    gpu_glm(amount * status ~ x, family = "hurdle_lognormal"),
    gpu_glm(survival::Surv(y, 1 + (id > 60) * status) ~ x),
    gpu_glmer(won ~ x + factor(item) + (1 | id) + (1 | region), family = binomial),
    gpu_glmer(y ~ x + (x + z | id) + (1 | brand:item), subset = z > 0.1),
    gpu_glmer(y ~ (x | id), se = se, prior_covariance = prior_normal(autoscale = TRUE)),
    gpu_glmer(rating ~ x + (1 | id), family = "cumulative", chains = 6),
    gpu_glmer(brand ~ x + (1 | id), family = "categorical", prior_only = TRUE),
    gpu_glmer(y ~ ifelse(z > 0.9, NA, x) + (1 | id), na.action = na.exclude)
  )
  for (fits in fit_both_ways(calls, parts, warmup = 20, draws = 10, seed = 1)) {
    expect_same_model(fits)
  }
})

test_that("64-bit ids in one part join the others'", {
  skip_if_not_installed("bit64")
  long <- bit64::as.integer64("9007199254740993")
  expect_identical(stack_values(list(100000L, long), "id"), c("100000", "9007199254740993"))
  expect_identical(stack_values(list(1L, bit64::as.integer64(2^40)), "id"), c(1, 2^40))
})

test_that("a column may be of another type, or a factor of other levels, on each rank", {
  convert <- function(data) {
    transform(data, brand = factor(brand), rating = ordered(rating), item = letters[item])
  }
  pieces <- lapply(parts, convert)
  pieces[[1]] <- transform(pieces[[1]], status = status == 1, item = factor(item))
  pieces[[2]] <- transform(rev(pieces[[2]]), item = paste0(" ", item), id = as.double(id))
  call <- quote(gpu_glmer(
    rating ~ as.integer(brand) + item + status + (1 | id),
    family = "cumulative"
  ))
  fits <- fit_both_ways(list(call), pieces, convert(shops), warmup = 20, draws = 10)[[1]]
  expect_same_model(fits)
  expect_equal(model.matrix(fits$got), model.matrix(fits$want))
})

test_that("a part may be one row, and a rare level may come from a call", {
  many <- withr::with_seed(1, data.frame(x = runif(5000), y = rnorm(5000), id = rep(1:50, 100)))
  many <- many[order(many$id), ]
  many[c(13, 5000), c("x", "id")] <- list(c(7.3, 0.5), c(1, 51))
  many$x[c(22, 23)] <- c(5.1, 9)
  pieces <- lapply(split(many, many$id == 51), function(part) {
    transform(part, id = ordered(id, rev(unique(id))))
  })
  call <- quote(gpu_glmer(y ~ relevel(factor(round(x)), "1") + I(x^pi) + (1 | id)))
  fits <- fit_both_ways(list(call), unname(pieces), many, warmup = 20, draws = 10)[[1]]
  expect_equal(fits$got$prior, fits$want$prior)
  expect_length(fitted(fits$got), 5000)
})

halves <- list(parts[[1]], rbind(parts[[2]], parts[[3]]))

# Between them, these make every move.
moving_calls <- alist(
  gpu_glmer(y ~ x + age + size + (x | id) + (1 | item) + (1 | region)),
  gpu_glmer(won ~ x + (1 | id) + (1 | item) + (1 | item:brand), family = binomial),
  gpu_glmer(counts ~ x + brand + (1 | id), family = "nbinom2", prior = prior_laplace()),
  gpu_glm(won ~ x + z + brand, family = binomial)
)

# Ranks that share a GPU take turns at every sum, so only one model has a long run there.
test_backends("two ranks have the posterior of a crossed model", on = main_backends(), {
  call <- quote(gpu_glmer(y ~ x + age + (1 | id) + (1 | item)))
  fits <- fit_both_ways(list(call), halves, warmup = 200, draws = 600, seed = 1)[[1]]
  expect_identical(fits$got$sampling$device, if (backend == "gpu") "gpu" else "cpu")
  expect_same_marginals(fits$got$draws, fits$want$draws)
})

others <- setdiff(backends(), main_backends()[1])
test_backends("the first sweeps are those of the best CPU back end", on = others, {
  first_draws <- function() {
    fits <- fit_both_ways(moving_calls, halves, chains = 6, warmup = 2, draws = 2, seed = 1)
    unlist(lapply(fits, function(fit) c(fit$got$draws, collect_field(fit$got$groups, "mean"))))
  }
  error <- largest_error(first_draws(), on_backend(main_backends()[1], first_draws()))
  # A mass matrix is a second difference, with steps near 1e-3, of a sum over the rows.
  expect_lt(error, nrow(shops) * 2^-52 / 1e-3^2)
})

test_that("each move keeps the posterior of the whole data", {
  skip_if_not_installed("rstantools")
  for (fits in fit_both_ways(moving_calls, halves, warmup = 300, draws = 1000, seed = 1)) {
    expect_same_marginals(fits$got$draws, fits$want$draws)
    longer <- suppressWarnings(gpu_extend(fits$got, 1000))
    expect_same_marginals(longer$draws[-(1:1000), , ], fits$want$draws)
    for (fit in list(fits$got, longer)) {
      gaps <- Map(function(a, b) (a$mean - b$mean) / b$sd, fit$groups, fits$want$groups)
      expect_lt(max(abs(c(0, unlist(gaps)))), 0.2)
    }
    # Each mean is of at least 1,000 kept draws, of which half count.
    predicted <- lapply(fits, rstantools::posterior_linpred, newdata = shops)
    gaps <- (colMeans(predicted$got) - colMeans(predicted$want)) / apply(predicted$want, 2, sd)
    expect_lt(sqrt(mean(gaps^2)), 2 * sqrt(2 / 500))
  }
})

test_that("a rank has its own levels, and extends and resumes exactly", {
  fits <- values_on_ranks(3, parts = parts, {
    run <- function(draws, ...) {
      gpu_glmer(
        won ~ x + (1 | id) + (1 | item), gpu_shard(parts[[rank + 1]]), binomial,
        warmup = 30, draws = draws, seed = 1, ...
      )
    }
    path <- file.path(folder, "run.rds")
    saved <- run(40, checkpoint = path)
    list(saved, gpu_extend(run(15), 25), run(40, checkpoint = path))
  })
  for (rank in 1:3) {
    for (fit in fits[[rank]]) expect_identical(fit$draws, fits[[1]][[1]]$draws)
    expect_identical(rownames(ranef(fit)$id), as.character(unique(parts[[rank]]$id)))
    expect_identical(ranef(fit)$item, ranef(fits[[1]][[1]])$item)
    expect_length(fitted(fit), nrow(parts[[rank]]))
  }
  expect_error(refitter(fit, "kfold()"), "gpu_gather")
})

test_that("update() of a gathered fit uses all the rows", {
  fit <- sharded_fit("gpu_glm", parts, list(y ~ x + z, draws = 10))
  expect_identical(nobs(suppressWarnings(update(fit, ~ . - z))), nrow(shops))
})

test_that("what cannot be had from the parts is refused", {
  refusals <- list(
    "`item` \"\\d+\" is on ranks 0 and 1" = quote(gpu_glmer(y ~ (1 | item), data)),
    "`scale\\(x\\)` depends on all the rows" = quote(gpu_glm(y ~ scale(x), data)),
    "`w/mean\\(w\\)` depends on all the rows" = quote(gpu_glm(y ~ x, data, weights = w / mean(w))),
    "`c\\(x\\[-1\\], NA\\)` depends on all" = quote(gpu_glm(y ~ c(x[-1], NA), data)),
    "`wait` differs in its class, units" = quote(gpu_glm(y ~ wait, data)),
    "UTC on rank 0 and POSIXct Asia/Tokyo" = quote(gpu_glm(y ~ time, data)),
    "`reorder\\(item, x\\)` depends on all" = quote(gpu_glm(y ~ reorder(item, x), data)),
    "numeric on rank 0 and character" = quote(gpu_glm(y ~ sku, data)),
    "`subset` must be TRUE or FALSE" = quote(gpu_glm(y ~ x, data, subset = 1:20)),
    "`scale\\(part\\$x\\)` reaches outside" = quote(gpu_glm(y ~ scale(part$x), data)),
    "Every rank has the same rows" = quote(gpu_glm(y ~ x, gpu_shard(parts[[1]]))),
    "must be the same on all ranks" = quote(gpu_glm(y ~ I(x - rank), data)),
    "differ in their model or prior" = quote(gpu_glm(y ~ x, data, prior = prior_normal(rank))),
    "basis of `s\\(x\\)`" = quote(gpu_glm(y ~ s(x), data))
  )
  for (message in names(refusals)) {
    job <- on_ranks(2, parts = parts, call = refusals[[message]], {
      part <- parts[[rank + 1]]
      part$wait <- as.difftime(part$z, units = c("days", "hours")[rank + 1])
      part$time <- .POSIXct(1e9 + 1e6 * part$z, c("UTC", "Asia/Tokyo")[rank + 1])
      part$sku <- if (rank == 0) part$item else sprintf("%02d", part$item)
      data <- gpu_shard(part)
      eval(call)
    })
    expect_job_fails(job, message)
  }
})
