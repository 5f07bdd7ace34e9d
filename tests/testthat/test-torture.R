test_that("the glue gives the same results when R collects at every allocation", {
  got <- callr::r(function() {
    library(gpubayes)
    gpu_options(device = if (gpu_available()) "gpu" else "cpu")
    # A copy of the package in which only the C++ is tortured, and not the R that it calls back.
    copy <- new.env(parent = asNamespace("gpubayes"))
    for (name in ls(parent.env(copy))) {
      fun <- get(name, copy)
      if (typeof(fun) == "closure" && identical(environment(fun), parent.env(copy))) {
        copy[[name]] <- as.function(c(formals(fun), list(body(fun))), copy)
      }
    }
    torturing <- function(on, code) {
      before <- gctorture(on)
      on.exit(gctorture(before))
      code
    }
    seen <- character()
    copy[[".Call"]] <- function(routine, ...) {
      arguments <- lapply(list(...), function(x) {
        code <- if (is.list(x) && !is.object(x)) x[["design"]]
        if (is.function(code)) x$design <- function(rows) torturing(FALSE, code(rows))
        x
      })
      seen <<- c(seen, routine$name)
      call <- as.call(c(list(base::.Call, routine), lapply(arguments, enquote)))
      torturing(sum(seen == routine$name) <= 4, eval(call))
    }
    calls <- quote({
      set.seed(1)
      twice <- function(sampler, ...) gpu_extend(sampler(..., chains = 1, warmup = 1, draws = 1), 1)
      logit <- twice(gpu_hmnl, choice ~ price, cameras[cameras$id < 4, ])
      v <- gpu_vector(c(a = 3, b = 1, c = NA, d = 2))
      list(
        gpu_dnorm(matrix(1:4, 2), c(a = 1)), gpu_rpois(3, 2), gpu_rWishart(2, 3, diag(2)),
        gpu_info()$build, logit$draws, predict(logit),
        twice(gpu_hlm, mpg ~ 1, mtcars, "cyl")$draws,
        twice(gpu_glmer, mpg ~ 1 + (1 | cyl), mtcars)$draws,
        twice(gpu_sample, function(x) -sum(x^2), list(x = parameter(2)))$draws,
        lapply(list(v + 1, sort(v), cumsum(v), v[2:3], v[-1], v[c(4, 1)], v[v > 1]), as.numeric),
        range(v, na.rm = TRUE), graphics::hist(v, plot = FALSE)$counts, names(gpu_memory()),
        as.numeric(unserialize(serialize(v, NULL)))
      )
    })
    suppressWarnings(list(plain = eval(calls), tortured = eval(calls, copy), seen = unique(seen)))
  })
  expect_identical(got$tortured, got$plain)
  expect_gt(length(got$seen), 25)
})
