# Each headline kernel's time and its shares of the GPU's peaks, from Nsight Compute.

metrics <- c(
  ms = "gpu__time_duration.sum",
  dram = "dram__throughput.avg.pct_of_peak_sustained_elapsed",
  fp64 = "sm__pipe_fp64_cycles_active.avg.pct_of_peak_sustained_elapsed",
  issue = "sm__issue_active.avg.pct_of_peak_sustained_elapsed"
)

# Gives a row for each launch in the output of `ncu --csv --page raw`, whose first row has units.
read_launches <- function(path) {
  lines <- readLines(path)
  quoted <- lines[startsWith(lines, "\"")]
  if (length(quoted) < 3) stop(paste(c("ncu profiled nothing.", lines), collapse = "\n"))
  table <- utils::read.csv(text = quoted, check.names = FALSE)
  values <- lapply(metrics, function(metric) as.numeric(gsub(",", "", table[-1, metric])))
  unit <- sub("second", "s", table[1, metrics[["ms"]]])
  values$ms <- values$ms * c(ns = 1e-6, us = 1e-3, ms = 1, s = 1e3)[[unit]]
  data.frame(name = table[-1, "Kernel Name"], values)
}

# Runs the `code` in another R under ncu. Of the launches whose function's name matches `functions`,
# it profiles `count` after `skip`. The GPU's clocks and caches are left as the program has them.
profile <- function(name, code, functions, skip = 0, count = 40) {
  script <- tempfile(fileext = ".R")
  writeLines(con = script, deparse(bquote({
    library(gpubayes)
    source("bench/common.R")
    source("bench/workloads.R")
    gpu_options(device = "gpu")
    invisible(.(substitute(code)))
  })))
  log <- if (nzchar(Sys.getenv("BENCH_OUT"))) output_path(paste0(name, ".ncu")) else tempfile()
  unlink(log)
  # ncu is given R's own executable, since `R` and `Rscript` only start it.
  status <- system2("ncu", shQuote(c(
    "--clock-control", "none", "--cache-control", "none", "--csv", "--page", "raw",
    "--metrics", paste(metrics, collapse = ","), "--log-file", log,
    "--kernel-name", paste0("regex:", functions), "--launch-skip", skip, "--launch-count", count,
    file.path(R.home("bin"), "exec", "R"), "--no-echo", "--no-restore", paste0("--file=", script)
  )))
  if (status != 0) {
    notes <- if (file.exists(log)) grep("^==", readLines(log), value = TRUE)
    stop(paste(c(paste("ncu ended with status", status), notes), collapse = "\n"))
  }
  read_launches(log)
}

# Gives the launch of median time in the later half of those that match, since the first set up.
typical <- function(launches, work, kernel, pattern = kernel) {
  found <- launches[grepl(pattern, launches$name), names(metrics)]
  found <- utils::tail(found, ceiling(nrow(found) / 2))
  if (nrow(found) == 0) message("No launch matches ", pattern, ", so its row is empty.")
  middle <- order(found$ms)[max(1, ceiling(nrow(found) / 2))]
  data.frame(work, kernel, found[middle, ], row.names = NULL)
}

# map_kernel's second parameter is 0, 1, 2 or 3 for d, p, q or r.
vector_rows <- function(launches) {
  map <- function(work, family, operation) {
    typical(launches, work, "map_kernel", sprintf("map_kernel<.*%s, [^,]*%d,", family, operation))
  }
  rbind(
    map("`gpu_dnorm(v)`", "Normal", 0),
    typical(launches, "`v + w`", "apply_kernel", "apply_kernel<.*Add"),
    typical(launches, "`sum(v)`", "reduce_kernel"),
    typical(launches, "`cumsum(v)`, after a sum", "scan_kernel"),
    map("runif", "Uniform", 3), map("rnorm", "Normal", 3),
    map("pgamma(2.5)", "Gamma", 1), map("qgamma(2.5)", "Gamma", 2)
  )
}

# A tile's kernel is named by its operation, and the others by their functions.
hmnl_rows <- function(launches, work) {
  kernels <- c("UpdateUnits", "ProposeTransport", "sum_submatrices", "population_kernel")
  map_rows(typical, list(launches), work, kernels)
}

needs <- c("GPU", "ncu")

list(
  kernels_vector = job("gpu", 15, needs, function() {
    vector_rows(profile("vector", functions = "(map|apply|reduce|scan)_kernel", {
      n <- scaled(2^27)
      v <- store(gpu_rnorm(n, resident = TRUE))
      w <- store(gpu_runif(n, resident = TRUE))
      store(gpu_dnorm(v))
      store(v + w)
      sum(v)
      cumsum(v)
      store(gpu_pgamma(store(gpu_rgamma(n, 2.5, resident = TRUE)), 2.5))
      store(gpu_qgamma(w, 2.5))
    }))
  }),
  kernels_hmnl = job("gpu", 18, needs, function() {
    short_fit <- function(name, data) {
      fit <- bquote(quietly(gpu_hmnl(choice ~ ., .(data), warmup = 12, draws = 10, seed = 1)))
      hmnl_rows(do.call(profile, list("hmnl", fit, ".", skip = 200, count = 60)), name)
    }
    rbind(
      short_fit("Conjoint", quote(conjoint_workload(scaled(10000)))),
      short_fit("1,000 respondents, 36 coefficients", quote(study_workload(scaled(1000))))
    )
  }),
  # These two skip the warm-up's launches, which do other work.
  kernels_glm = job("gpu", 18, needs, function() {
    launches <- profile("glm", functions = "pieces_kernel", skip = 700, count = 12, {
      data <- tall_workload(scaled(1e6, 1000))
      quietly(gpu_glm(y ~ ., data, binomial, warmup = 12, draws = 600, seed = 1))
    })
    map_rows(typical, list(launches), "Tall", c("RowKernel", "RangeSumKernel"))
  }),
  kernels_glmer = job("gpu", 25, needs, function() {
    map_rows(function(power) {
      launches <- do.call(profile, list(paste0("glmer", power), bquote({
        data <- purchases_workload(50 * scaled(.(10^power) / 50))
        quietly(gpu_glmer(purchases_formula, data, binomial, warmup = 40, draws = 60, seed = 1))
      }), "(pieces|globals)_kernel", skip = 6000, count = 90))
      kernels <- paste0(c("Row", "Level", "RangeSum", "Transport", "Aliased"), "Kernel")
      map_rows(typical, list(launches), paste0("Purchases, 10^", power, " rows"), kernels)
    }, 5:6)
  }),
  # Program 1 is the gradient. It has a kernel for each pass, of which the slowest is given.
  kernels_sample = job("gpu", 15, needs, function() {
    launches <- profile("sample", functions = "program1_pass", count = 18, {
      model <- intercepts_model(scaled(1e5, 2000), scaled(1000))
      settings <- list(chains = 64, warmup = 50, draws = 10, seed = 1)
      suppressWarnings(do.call(gpu_sample, c(model, settings)))
    })
    slowest <- launches[launches$name == launches$name[which.max(launches$ms)], ]
    typical(slowest, "Intercepts, 64 chains", "generated", "program")
  })
)
