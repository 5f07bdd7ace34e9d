n <- pending_length

test_backends("random expressions agree with plain R, warnings included", {
  withr::local_seed(1)
  for (case in 1:25) {
    operands <- list(
      a = sample_values(n, if (case %% 2 == 0) NA), b = sample_values(n), m = stats::runif(n) < 0.3
    )
    call <- random_expression(case %% 5 + 1)
    want <- evaluate_expression(call, operands, identity)
    got <- evaluate_expression(call, operands, gpu_vector)
    label <- deparse1(call)
    expect_identical(got$warned, want$warned, label = label)
    total <- expect_silent(sum(got$value, na.rm = TRUE))
    expect_equal(total, sum(want$value, na.rm = TRUE), tolerance = 1e-10, label = label)
    values <- expect_silent(as.numeric(got$value))
    expect_identical(is.na(values), is.na(want$value), label = label)
    expect_lt(max(abs(values - want$value), 0, na.rm = TRUE), 1e-9, label = label)
    expect_identical(sum(got$value, na.rm = TRUE), total, label = label)
    if (backend == "gpu" && case %% 3 == 0) {
      with_compiled({
        compiled <- evaluate_expression(call, operands, gpu_vector)
        expect_identical(compiled$warned, want$warned, label = label)
        expect_identical(sum(compiled$value, na.rm = TRUE), total, label = label)
        expect_same(as.numeric(compiled$value), values, label = label)
      })
    }
  }
})

test_backends("a pending vector has the bits of one made in steps", precisions = both_precisions, {
  withr::local_seed(2)
  x <- c(sample_values(n - 27), stored(special_values))
  compute <- function(keep) {
    v <- gpu_vector(x)
    u <- withr::with_seed(3, keep(gpu_rcauchy(n, resident = TRUE)))
    t <- withr::with_seed(3, keep(gpu_rt(n, 3, resident = TRUE)))
    mask <- keep(keep(v > 0.1) & keep(u / 3))
    w <- keep(keep(gpu_dnorm(keep(v * 1.1), log = TRUE)) * keep(gpu_pt(t, 2)))
    keep(keep(gpu_ifelse(mask, w, keep(v / 3))) - mask)
  }
  fused <- compute(identity)
  expect_true(is_pending(fused))
  stepwise <- compute(function(v) gpu_vector(as.vector(v)))
  agrees <- function(fused) {
    expect_identical(sum(fused, na.rm = TRUE), sum(stepwise, na.rm = TRUE))
    expect_same(as.numeric(fused), as.numeric(stepwise))
  }
  agrees(fused)
  with_compiled(agrees(compute(identity)))
})

# A kernel takes a family's four functions together, since each compilation is slow.
test_backends("every family gives the same values within a fused kernel", on = main_backends(), {
  for (family in names(regimes)) {
    parameters <- as.list(regimes[[family]][2, ])
    compute <- function(...) {
      x <- withr::with_seed(7, call_family("r", family, n, parameters, ...))
      p <- call_family("p", family, x, parameters)
      call_family("q", family, p / 2, parameters) + call_family("d", family, x, parameters)
    }
    with_compiled(expect_resident(compute(resident = TRUE), compute(), label = family))
  }
})

test_backends("a warning comes at its call, and only once", on = main_backends(), {
  v <- gpu_vector(c(seq_len(n - 1), -1))
  u <- gpu_runif(n, resident = TRUE)
  cases <- alist(
    log(v), sqrt(v * 2), gpu_dnorm(0, sd = v), gpu_pnorm(v, sd = -1), gpu_qnorm(2 * u), asin(u + u),
    gpu_rnorm(n, sd = v), gpu_rnorm(n, v / 0 * 0), gpu_dpois(u, 1), gpu_dunif(v, u, 0.5),
    gamma(floor(4 * u) - 2), sin(1 / (v + 1)), log(1 / (u - 0.5)), sqrt(gpu_ifelse(u > 0.5, u, -u)),
    log(gpu_rnorm(n, 3, resident = TRUE)), gpu_dnorm(v / 0, v / 0), log(cos(v)),
    gpu_qnorm(gpu_pnorm(v), sd = -1), gpu_qt(gpu_pnorm(v), -1)
  )
  # By the later rounds the operands' ranges have been measured.
  for (round in 1:3) {
    for (case in cases) {
      expect_warning(result <- eval(case), "NaNs produced|NAs produced|non-integer")
      expect_silent(list(sum(result), as.numeric(result + 1)))
    }
  }
})

test_backends("the lanes past a vector's end raise no warning", {
  for (length in c(1, 17, n)) {
    v <- gpu_vector(rep(-1, length))
    expect_equal(expect_silent(sum(log(cosh(2 * v)))), length * log(cosh(2)))
  }
})

test_backends("a call that cannot warn stays pending", on = main_backends(), {
  v <- gpu_vector(sample_values(n, c(NA, Inf, -Inf)))
  draws <- function(f = gpu_runif, ...) f(n, ..., resident = TRUE)
  cases <- alist(
    log1p(exp(0.5 * v + 1)), sqrt(v^2 + 1), gpu_dnorm(v, log = TRUE), gpu_qnorm(draws()),
    log(draws(gpu_rgamma, 0.5)), gpu_rnorm(n, draws(gpu_rnorm), exp(draws(gpu_rnorm))),
    gpu_dpois(draws(gpu_rpois, 3), 2), cos(2 * pi * draws()), gpu_ifelse(v > 0, v, 0), v[-1],
    v[2:n], head(v, -1), draws()[65:n]
  )
  for (case in cases) expect_true(is_pending(eval(case)), label = deparse1(case))
  # Data that are used again have their range measured.
  y <- gpu_vector(sample_values(n))
  for (b in 1:4) density <- gpu_dnorm(y, b * y, log = TRUE)
  expect_true(is_pending(density))
})

test_backends("work too long to store takes no memory, and still warns", on = main_backends(), {
  before <- gpu_memory(release = TRUE)$used
  local_gpu_options(memory_limit = before + 1e7)
  withr::local_seed(4)
  x <- gpu_rnorm(4e6, 4, resident = TRUE)
  weights <- exp(gpu_dnorm(x, log = TRUE) - gpu_dnorm(x, 4, log = TRUE)) * (x > 4)
  expect_equal(mean(weights), pnorm(-4), tolerance = 4 * sqrt(gpu_var(weights) / 4e6) / pnorm(-4))
  expect_warning(logs <- log(x), "NaNs produced")
  expect_identical(expect_silent(sum(is.nan(logs))), sum(x < 0))
  expect_error(sort(x), "`memory_limit`")
  expect_lte(gpu_memory()$peak, before + 1e7)
  plain <- withr::with_seed(4, gpu_rnorm(4e6, 4))
  expect_resident(tail(x, 5), tail(plain, 5))
  expect_identical(x[[3e6 + 7]], plain[[3e6 + 7]])
})

test_backends("the seed is taken at the call, and slices see the same draws", {
  for (draw in list(gpu_rnorm, function(...) gpu_rchisq(df = 3, ...))) {
    plain <- withr::with_seed(5, draw(n = 3 * n))
    again <- function() withr::with_seed(5, draw(n = 3 * n, resident = TRUE))
    x <- again()
    expect_identical(c(max(x), min(x)), c(max(plain), min(plain)))
    expect_resident(x, plain)
    for (i in list(65:(2 * n), 2:(2 * n), 101:(n + 100), 129:130, (3 * n - 1):(3 * n))) {
      expect_resident((again() * 2)[i], plain[i] * 2)
    }
    x <- again()
    expect_resident(x[-1] - x[-length(x)], diff(plain))
  }
})

test_backends("long chains of work are stored as they go", on = main_backends(), {
  v <- gpu_vector(numeric(n))
  total <- 0
  for (i in 1:300) v <- v + 1
  for (i in 1:40) total <- total + gpu_vector(rep(i, n))
  for (i in 1:100) v <- (v + v) / 2
  expect_identical(c(range(v), range(total)), c(300, 300, 820, 820))
  costly <- gpu_pt(v, 3)
  sum(costly)
  expect_true(is_pending(costly))
  sum(costly * 2)
  expect_false(is_pending(costly))
  # These two slices are one step, until one of them is stored.
  slices <- list(total[-1], total[-1])
  sums <- Reduce(function(x, i) abs(x), 1:62, slices[[1]] + slices[[2]])
  expect_identical(c(max(as.numeric(slices[[2]])), max(sums)), c(820, 1640))
  # A short slice does not keep its parent's memory.
  before <- gpu_memory(release = TRUE)$used
  part <- gpu_vector(numeric(20 * n))
  for (i in 1:5) part <- head(part, round(0.6 * length(part)))
  expect_lt(gpu_memory(release = TRUE)$used - before, 2 * 8 * length(part))
})

test_backends("no update changes another vector", precisions = both_precisions, {
  withr::local_seed(6)
  x <- sample_values(n, NA)
  v <- gpu_vector(x)
  got <- want <- list()
  for (step in 1:30) {
    count <- sample(c(1, 1, 5, 300, 9000, 50000), 1)
    from <- sample.int(n - count, 1) + seq_len(count)
    i <- sample.int(n - count + 1, 1) - 1 + seq_len(count)
    if (step %% 3 == 0) {
      got <- c(got, list(v, v * 2, v[-1]))
      want <- c(want, list(x, x * 2, x[-1]))
    }
    v[i] <- if (step %% 2 == 0) -v[from] else step
    x[i] <- if (step %% 2 == 0) -x[from] else step
  }
  for (k in sample(length(got))) expect_resident(got[[k]], want[[k]])
  expect_resident(v, x)
  mask <- v > 0
  mask[2:3] <- c(NA, TRUE)
  expect_resident(mask, replace(x > 0, 2:3, c(NA, TRUE)))
  mask[[4]] <- 0.5
  expect_resident(mask, replace(x > 0, 2:4, c(NA, 1, 0.5)))
})

test_backends("a short update takes no second copy", on = main_backends(), {
  v <- gpu_vector(numeric(1e6))
  first <- v
  before <- gpu_memory(release = TRUE)$used
  for (i in 1:200) v[i + 0:1] <- v[i] + 1
  expect_lt(gpu_memory()$peak - before, 1e6)
  for (i in 201:600) v[i + 0:1] <- v[i] + 1
  expect_resident(head(v, 602), c(1:600, 600, 0))
  expect_identical(range(first), c(0, 0))
  # A vector that is kept holds only a few of its descendants, even if they are read.
  v <- first
  for (i in 1:100) {
    v[1:1e5] <- i
    replace(v, 1, 0)
    expect_identical(sum(v), 1e5 * i)
  }
  expect_lt(gpu_memory(release = TRUE)$used - before, 3e7)
})

test_backends("positions that only look like a range are not taken for one", on = main_backends(), {
  v <- gpu_vector(1:6)
  for (i in list(c(1, 1, 3), sort(c(3L, 1L, 1L)), c(1, NA, 3), c(1L, NA, 3L), 5:7, c(1.5, 2.5))) {
    expect_resident(v[i], as.double(1:6)[i])
  }
  for (i in list(-(1:2), -c(1, 6), -(5:9), -c(1, 3), -(1:6))) {
    expect_resident(v[i], as.double(1:6)[i])
  }
})

test_backends("a wave in an ordinary loop matches plain R", {
  want <- simulate_wave(numeric(n), numeric(n), 30)
  got <- simulate_wave(gpu_vector(numeric(n)), gpu_vector(numeric(n)), 30)
  expect_resident(got$e, want$e)
  expect_resident(got$h, want$h)
  expect_gt(max(got$e), 0.5)
  compiled <- with_compiled(simulate_wave(gpu_vector(numeric(n)), gpu_vector(numeric(n)), 30))
  expect_resident(compiled$e, want$e)
})

test_backends("missing values are kept where only late elements have them", on = main_backends(), {
  withr::local_seed(2)
  x <- gpu_runif(1.2e7, resident = TRUE)
  plain <- as.numeric(withr::with_seed(2, gpu_runif(1.2e7, resident = TRUE)))
  late <- plain[1.1e7]
  densities <- gpu_dnorm(gpu_ifelse(x == late, NA, x) + gpu_rnorm(1.2e7, resident = TRUE))
  expect_identical(.Call(C_vector_reduce, densities, "sum", 0, 1)[3:4], c(1, 1))
})

test_backends("a missing scalar does not take another scalar's kernel", on = main_backends(), {
  v <- gpu_vector(seq_len(n))
  with_compiled(for (limit in c(5, NA, 7)) {
    expect_identical(sum((v < limit) * 2), sum((seq_len(n) < limit) * 2))
  })
})

test_that("generated kernels compile, and hold no length, scalar or seed", {
  source_of <- function(x, stores = FALSE) .Call(C_vector_source, x, stores)
  terms <- function(n, mean) {
    x <- gpu_rnorm(n, mean, resident = TRUE)
    exp(gpu_dnorm(x, log = TRUE) - gpu_dt(x - mean, 5, log = TRUE)) * (x > mean)
  }
  first <- source_of(terms(n, 3))
  skip_if(is.null(first), "NVRTC is not installed")
  expect_identical(source_of(terms(2 * n, 4.5)), first)
  single <- gpu_vector(stats::runif(n), "single")
  mixed <- gpu_pnorm(single) + gpu_qexp(gpu_runif(n, resident = TRUE), 1 + (single > 0.5)) +
    gpu_rpois(n, 3, resident = TRUE)
  expect_match(source_of(mixed, TRUE), "store_slice")
})
