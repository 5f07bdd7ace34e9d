# The smallest bulk ESS of the fixed effects and SDs, per second of the whole call.
#
#   Rscript bench/glmer.R small [peer]       sleepstudy, cbpp and VerbAgg on one thread; rstanarm
#   Rscript bench/glmer.R insteval [peer]    InstEval on one thread, to an ESS of 400; lmer
#   Rscript bench/glmer.R purchases [peer]   10^6 rows in crossed groups, on the GPU; NumPyro
#   Rscript bench/glmer.R tall [peer]        10^6 rows of 100 predictors, on the GPU; NumPyro
#   Rscript bench/glmer.R scale              10^6 and 10^7 purchases on the GPU, to an ESS of 400,
#                                            with peak memory (Linux)
source("bench/common.R")
source("bench/peers.R")
source("bench/workloads.R")
arguments <- commandArgs(TRUE)
peer <- "peer" %in% arguments
purchases <- bought ~ price + promo + display + loyalty + (1 + price | customer) + (1 | product)

ours <- function(formula, data, family, ..., sampler = gpu_glmer) {
  force(data)
  start <- now()
  fit <- suppressWarnings(
    sampler(formula, data, family, seed = 1, ...),
    classes = "gpubayes_convergence"
  )
  seconds <- now() - start
  list(seconds = seconds, draws = fit$draws[, , !startsWith(rownames(fit$diagnostics), "cor[")])
}

# Longer calls until one has an ESS of 400 and an R-hat below 1.01. That call's score.
until_converged <- function(name, ..., draws) {
  for (count in ceiling(draws * 1.5^(0:7))) {
    result <- score(sprintf("%s, %d draws", name, count), ours(..., draws = count))
    if (result$ess >= 400 && result$rhat < 1.01) {
      return(result)
    }
  }
  stop(name, " did not converge.")
}

compare <- function(ratio, what) cat(sprintf("%.3g times %s\n\n", ratio, what))

# As for the peers, loading packages is not timed.
invisible(ours(weight ~ (1 | Chick), ChickWeight, gaussian, warmup = 0, draws = 10, device = "cpu"))

on_one_thread <- function(name, formula, data, family, draws, peer_warmup, peer_draws) {
  gpu_options(device = "cpu", threads = 1)
  result <- score(name, ours(formula, data, family, draws = draws))
  if (peer) {
    run <- rstanarm_peer(formula, data, family, peer_warmup, peer_draws)
    compare(result$rate / score(paste0(name, ", rstanarm"), run)$rate, "rstanarm's ESS/s")
  }
}

on_gpu <- function(workload, formula, data, parts, draws, peer_warmup, peer_draws, ...) {
  gpu_options(device = "gpu")
  rates <- vapply(c("double", "single"), function(precision) {
    score(precision, ours(formula, data, binomial, ..., precision = precision, draws = draws))$rate
  }, numeric(1))
  score("double, default length", ours(formula, data, binomial, ...))
  if (peer) {
    run <- numpyro_peer(workload, parts, 32, peer_warmup, peer_draws)
    compare(rates[["double"]] / score("NumPyro, float32", run)$rate, "NumPyro's ESS/s, in double")
  }
}

benchmarks <- list(
  small = function() {
    on_one_thread(
      "sleepstudy", Reaction ~ Days + (Days | Subject), lme4::sleepstudy, gaussian,
      draws = 10000, peer_warmup = 1000, peer_draws = 2500
    )
    on_one_thread(
      "cbpp", cbind(incidence, size - incidence) ~ period + (1 | herd), lme4::cbpp, binomial,
      draws = 10000, peer_warmup = 1000, peer_draws = 10000
    )
    on_one_thread(
      "VerbAgg", r2 ~ Anger + Gender + btype + situ + (1 | id) + (1 | item), lme4::VerbAgg,
      binomial,
      draws = 2500, peer_warmup = 150, peer_draws = 300
    )
  },
  insteval = function() {
    gpu_options(device = "cpu", threads = 1)
    formula <- y ~ service + (1 | s) + (1 | d) + (1 | dept)
    data <- lme4::InstEval
    result <- until_converged("InstEval", formula, data, gaussian, warmup = 100, draws = 200)
    score("InstEval, default length", ours(formula, data, gaussian))
    if (peer) {
      taken <- seconds(function() lme4::lmer(formula, data), times = 1, warm_up = FALSE)
      cat(sprintf("%-32s %6.2f s\n", "lmer", taken))
      compare(taken / result$seconds, "as fast as lmer")
    }
  },
  purchases = function() {
    data <- purchases_workload(1e6)
    on_gpu(
      "purchases", purchases, data,
      parts = list(
        x = model.matrix(~ price + promo + display + loyalty, data), y = data$bought,
        customer = data$customer, product = data$product
      ),
      draws = 5000, peer_warmup = 400, peer_draws = 400
    )
  },
  tall = function() {
    data <- tall_workload(1e6)
    on_gpu(
      "tall", y ~ ., data,
      parts = list(x = cbind(1, as.matrix(data[-1])), y = data$y),
      draws = 20000, peer_warmup = 400, peer_draws = 1000, sampler = gpu_glm
    )
  },
  scale = function() {
    gpu_options(device = "gpu")
    # Starting CUDA would otherwise count against the smaller size alone.
    gpu_rnorm(1)
    costs <- sapply(c("10^6" = 1e6, "10^7" = 1e7), function(rows) {
      data <- purchases_workload(rows)
      result <- NULL
      peaks <- peak_memory(function() {
        name <- paste(format(rows), "rows")
        result <<- until_converged(name, purchases, data, binomial, warmup = 200, draws = 400)
      })
      c(seconds = result$seconds, peaks, data = as.numeric(object.size(data)) / 1e9)
    })
    print(cbind(costs, ratio = costs[, 2] / costs[, 1]), digits = 3)
  }
)
benchmarks[[match.arg(arguments[1], names(benchmarks))]]()
