test_that("without MPI, the error says what to install", {
  skip_if(gpu_info()$mpi)
  expect_error(gpu_shard(cameras), "libopenmpi-dev")
})

skip_without_mpi()
local_gpu_options(device = "cpu", threads = 1)

survey <- withr::with_seed(1, {
  data <- simulate_choices(matrix(rnorm(240, 1), 120), c(2, 3, 16), 2:4)
  data$brand <- sample(c("b", "c", "d"), nrow(data), replace = TRUE)
  data$brand[data$id > 90 & data$brand == "b"] <- "a"
  transform(data, size = sample(c(2, 10, 30), nrow(data), TRUE), age = id %% 7, y = x1 + rnorm(id))
})
# The first rank has neither the first ids nor the baseline brand.
parts <- unname(split(survey, cut(survey$id, c(0, 5, 90, 120)))[c(2, 3, 1)])
short <- list(warmup = 50, draws = 50, seed = 1)

test_that("shards have the model and the default prior of the whole data", {
  models <- list(
    gpu_hmnl = list(choice ~ x1 + brand + factor(size), covariates = ~ scale(age), fixed = ~x2),
    gpu_hmnl = list(choice ~ x1 * brand, signs = c(x1 = 1), components = 2),
    gpu_hlm = list(y ~ x1 * brand + log(size), covariates = ~age),
    gpu_hlm = list(y ~ splines::ns(x1, knots = 0, Boundary.knots = c(-3, 3)) + toupper(brand)),
    gpu_hlm = list(y ~ cbind(x1, x2, size)[, 1:2] + addNA(ifelse(size > 2, brand, NA)))
  )
  for (i in seq_along(models)) {
    arguments <- c(models[[i]], short)
    got <- sharded_fit(names(models)[i], parts, arguments)
    want <- suppressWarnings(do.call(names(models)[i], c(arguments, list(data = survey))))
    expect_identical(names(got), names(want))
    expect_identical(got$description, want$description)
    expect_identical(dimnames(coef(got)), dimnames(coef(want)))
    expect_identical(got$coding$ranges, want$coding$ranges)
    expect_equal(got$prior, want$prior)
    expect_equal(got$sampler$model, want$sampler$model)
    expect_identical(lapply(got$kept, dim), lapply(want$kept, dim))
  }
})

test_that("parts may be read in different ways", {
  pieces <- lapply(parts, function(part) transform(part, grade = ordered(brand), large = size > 5))
  pieces <- lapply(pieces, transform, id = ordered(id, rev(unique(id))))
  pieces[[2]] <- transform(rev(pieces[[2]]), brand = factor(brand))
  whole <- transform(do.call(rbind, pieces), grade = ordered(brand))
  for (formula in list(y ~ grade + x1, log(abs(y)) ~ paste(brand, large), y ~ . - task - grade)) {
    got <- sharded_fit("gpu_hlm", pieces, c(formula, short))
    expect_equal(got$prior, quiet_hlm(formula, whole, prior = NULL)$prior)
  }
})

test_that("what a rank would compute from its own rows alone is refused", {
  fit_parts <- function(formula) {
    on_ranks(2, parts = parts, formula = deparse1(formula), {
      centre <- mean(parts[[rank + 1]]$x1)
      gpu_hlm(stats::as.formula(formula), gpu_shard(parts[[rank + 1]]), draws = 10)
    })
  }
  pooled <- list(
    y ~ poly(x1, 2), y ~ I(x1 - mean(x1)), rank(y) ~ x1, scale(y) ~ x1, y ~ reorder(brand, x1),
    y ~ replace(x1, length(x1), 0), replace(y, length(y), 0) ~ x1, lm(y ~ x2)$residuals ~ x1,
    y ~ prcomp(cbind(x1, x2))$x, y ~ C(factor(size), cbind(table(size)), 1),
    y ~ reorder(id > 90, x1 + 9 * (id > 90))
  )
  for (formula in pooled) expect_job_fails(fit_parts(formula), "depends on all the rows")
  for (formula in list(y ~ I(x1 - centre), I(y - centre) ~ x1)) {
    expect_job_fails(fit_parts(formula), "from outside `data` must be the same")
  }
  job <- on_ranks(2, {
    items <- c(c("apple", "avocado")[rank + 1], "berry", "cherry")
    sets <- data.frame(id = rank, task = 1:3, a = items[1], b = items[2], c = items[3])
    sets[c("best", "worst")] <- list(items, items[c(2, 3, 1)])
    gpu_hmnl(choice ~ ., gpu_shard(choice_data(sets, "maxdiff", items = c("a", "b", "c"))))
  })
  expect_job_fails(job, "Convert the whole data")
})

test_that("an order of levels or a scale that the parts do not share is refused", {
  calls <- list(
    quote(gpu_hmnl(choice ~ memory, data, orders = c(memory = 1))),
    quote(gpu_hlm(y ~ z, data)), quote(gpu_hlm(y ~ x1, data, covariates = ~income)),
    quote(gpu_glm(memory ~ x1, data, "cumulative")), quote(gpu_glm(y ~ z, data))
  )
  for (call in calls) {
    job <- on_ranks(2, parts = parts, call = call, {
      part <- parts[[rank + 1]]
      sizes <- c("small", c("large", "medium")[rank + 1])
      part$memory <- factor(sizes[1 + (part$size > 2)], sizes)
      part$income <- factor(sizes[1 + part$id %% 2], sizes)
      part$z <- scale(part$x1)
      data <- gpu_shard(part)
      eval(call)
    })
    is_scaled <- "z" %in% all.vars(call)
    expect_job_fails(job, if (is_scaled) "how `z` is scaled" else "the same `levels` in all")
  }
})

test_that("an order that matters is not found by sorting the parts' labels", {
  fit_parts <- function(call) {
    on_ranks(2, parts = parts, call = call, {
      part <- parts[[rank + 1]]
      labels <- c(c("low", "high")[rank + 1], "medium")
      part$grade <- ordered(labels[1 + (part$size > 2)], labels)
      data <- gpu_shard(part)
      eval(call)
    })
  }
  message <- "No part has all the levels of `grade`"
  expect_job_fails(fit_parts(quote(gpu_hmnl(choice ~ grade, data, orders = c(grade = 1)))), message)
  expect_job_fails(fit_parts(quote(gpu_glm(grade ~ x1, data, "cumulative"))), message)
  job <- fit_parts(quote(gpu_hmnl(
    choice ~ factor(grade, c("low", "medium", "high")), data,
    orders = c(grade = 1), warmup = 5, draws = 5
  )))
  expect_identical(job$values[[1]]$orders$grade$labels, c("low", "medium", "high"))
})

test_that("a model of one's own refuses a shard", {
  job <- on_ranks(1, gpu_sample(function(mu, y) -mu^2, list(mu = parameter()), gpu_shard(cameras)))
  expect_job_fails(job, "Only the samplers with a formula")
})

test_that("the gathered fit has each unit's own posterior, and goes on without ranks", {
  arguments <- list(choice ~ x1 + brand, covariates = ~age, fixed = ~x2, draws = 1500, seed = 1)
  want <- suppressWarnings(do.call(gpu_hmnl, c(arguments, list(data = survey))))
  got <- sharded_fit("gpu_hmnl", parts, arguments)
  longer <- suppressWarnings(gpu_extend(got, 1500))
  longer$draws <- longer$draws[-(1:1500), , ]
  for (fit in list(got, longer)) {
    errors <- lapply(list(fit$draws, want$draws), apply, 3, posterior::mcse_mean)
    gaps <- apply(fit$draws, 3, mean) - apply(want$draws, 3, mean)
    expect_lt(max(abs(gaps) / sqrt(errors[[1]]^2 + errors[[2]]^2)), 4)
    expect_lt(max(abs(coef(fit) - coef(want)) / apply(want$kept$coefficients, 2:3, sd)), 0.2)
  }
  # Each mean is of 1,000 kept draws, of which at least half count.
  predicted <- lapply(list(got, want), predict, survey)
  gaps <- (predicted[[1]]$mean - predicted[[2]]$mean) / predicted[[2]]$sd
  expect_lt(sqrt(mean(gaps^2)), sqrt(2 / 500))
})

test_that("every rank has the population's draws, and extends them exactly", {
  fits <- values_on_ranks(3, parts = parts, {
    run <- function(draws) {
      gpu_hmnl(choice ~ x1 + brand, gpu_shard(parts[[rank + 1]]), draws = draws, seed = 1)
    }
    list(whole = run(40), extended = gpu_extend(run(15), 25))
  })
  for (rank in 1:3) {
    expect_identical(fits[[rank]]$extended$draws, fits[[1]]$whole$draws)
    expect_identical(rownames(coef(fits[[rank]]$whole)), as.character(unique(parts[[rank]]$id)))
  }
})

test_that("a fault on one rank ends the job, and names its cause", {
  fit_parts <- function(parts) {
    on_ranks(2, parts = parts, {
      try(gpu_hmnl(choice ~ x1, gpu_shard(parts[[rank + 1]]), draws = 10))
    })
  }
  overlapping <- list(parts[[1]], survey[survey$id > 89, ])
  expect_job_fails(fit_parts(overlapping), "\"90\" is on ranks 0 and 1")
  blank <- set_cell(parts[[2]], 3, "x1", NA)
  expect_job_fails(fit_parts(list(parts[[1]], blank)), "\"91\", task \\d+ has NA in `x1`")
  lettered <- lapply(c("a", "A"), function(letter) transform(survey[1:5, ], id = letter))
  job <- on_ranks(2, parts = lettered, gpu_hlm(y ~ x1, gpu_shard(parts[[rank + 1]])))
  expect_job_fails(job, "case")
  job <- on_ranks(2, parts = parts, {
    gpu_hmnl(choice ~ x1, gpu_shard(parts[[rank + 1]]), chains = 2 + rank)
  })
  expect_job_fails(job, "differ in the sampler's settings")
  job <- on_ranks(2, parts = parts, if (rank == 0) gpu_hmnl(choice ~ x1, gpu_shard(parts[[1]])))
  expect_job_fails(job, "Rank 1 has ended without making this call")
  job <- on_ranks(2, parts = parts, {
    if (rank == 1) stop("no such file")
    gpu_hmnl(choice ~ x1, gpu_shard(parts[[1]]))
  })
  expect_job_fails(job, "no such file")
})

test_that("the same command resumes after a rank is killed or interrupted", {
  # The second rank gets the `signal` as it enters the function `at` for the third time.
  run <- function(folder, signal = NULL, at = NULL, pieces = parts) {
    on_ranks(2, parts = pieces, signal = signal, at = at, folder = folder, {
      calls <- new.env()
      if (rank == 1 && !is.null(signal)) {
        trace(at, where = asNamespace("gpubayes"), print = FALSE, function() {
          calls$count <- sum(calls$count, 1)
          if (calls$count == 3) {
            Sys.sleep(0.3)
            tools::pskill(Sys.getpid(), signal)
            Sys.sleep(1)
          }
        })
      }
      gpu_hmnl(
        choice ~ x1, gpu_shard(parts[[rank + 1]]),
        warmup = 10, draws = 10, seed = 1, checkpoint = file.path(folder, "run.rds"),
        checkpoint_interval = 1e-9
      )
    })
  }
  unbroken <- run(withr::local_tempdir())$values
  stops <- list(
    list(tools::SIGKILL, "write_shard", "rank 1"), list(tools::SIGKILL, "commit_staged", "rank 1"),
    list(tools::SIGINT, "write_shard", "Error on rank 1: Interrupted")
  )
  for (stop in stops) {
    folder <- withr::local_tempdir()
    expect_job_fails(run(folder, stop[[1]], stop[[2]]), stop[[3]])
    resumed <- run(folder)
    expect_match(resumed$output, "Resuming from the checkpoint")
    expect_identical(lapply(resumed$values, coef), lapply(unbroken, coef))
    expect_identical(resumed$values[[2]]$draws, unbroken[[1]]$draws)
  }
  changed <- run(folder, pieces = list(parts[[1]], transform(parts[[2]], x1 = 2 * x1)))
  expect_job_fails(changed, "is of other data")
  expect_no_match(changed$output, "another model")
  unlink(file.path(folder, "run.rds-rank0"))
  expect_job_fails(run(folder), "rank0\" is missing")
})
