# gpu_glmer and gpu_glm: the smallest bulk ESS of the fixed effects and SDs, per second of the whole
# call.

ours <- function(name, formula, data, family, ..., sampler = gpu_glmer) {
  force(data)
  scored <- function(fit) !startsWith(rownames(fit$diagnostics), "cor[")
  run <- timed_fit(sampler(formula, data, family, prior = prior_rstanarm(), seed = 1, ...), scored)
  score(name, run)
}

# As for the peers, loading packages is not timed.
begin <- function(...) {
  gpu_options(...)
  quietly(gpu_glmer(weight ~ (1 | Chick), ChickWeight, warmup = 0, draws = 10, device = "cpu"))
}

# Makes ever longer calls, and gives the row of the first with an ESS of 400 and R-hat below 1.01.
until_converged <- function(name, ..., draws) {
  for (count in ceiling(draws * 1.5^(0:7))) {
    row <- ours(name, ..., draws = count)
    if (row$ess >= 400 && row$rhat < 1.01) {
      return(row)
    }
  }
  stop(name, " did not converge.")
}

on_gpu <- function(name, formula, data, draws, ...) {
  begin(device = "gpu")
  fit <- function(...) ours(name, formula, data, binomial, ...)
  rbind(
    fit(..., precision = "double", draws = scaled(draws)),
    fit(..., precision = "single", draws = scaled(draws)),
    fit(...)
  )
}

# Calls `row(name, formula, data, family, draws, peer_warmup, peer_draws)` for each small model.
small_models <- function(row) {
  rbind(
    row(
      "sleepstudy", Reaction ~ Days + (Days | Subject), lme4::sleepstudy, gaussian,
      1e4, 1e3, 2500
    ),
    row(
      "cbpp", cbind(incidence, size - incidence) ~ period + (1 | herd), lme4::cbpp, binomial,
      1e4, 1e3, 1e4
    ),
    row(
      "VerbAgg", r2 ~ Anger + Gender + btype + situ + (1 | id) + (1 | item), lme4::VerbAgg,
      binomial, 2500, 150, 300
    )
  )
}

purchases <- function(rows = 1e6) purchases_workload(50 * scaled(rows / 50))
tall <- function() tall_workload(scaled(1e6, 1000))

list(
  glmer_purchases = job("gpu", 50, "GPU", function() {
    on_gpu("Purchases", purchases_formula, purchases(), 5000)
  }),
  glm_tall = job("gpu", 70, "GPU", function() {
    on_gpu("Tall", y ~ ., tall(), 20000, sampler = gpu_glm)
  }),
  glmer_defaults = job("gpu", 30, c("GPU", "nvidia-smi"), function() {
    begin(device = "gpu")
    by_default <- function(name, sampler, formula, data, ...) {
      force(data)
      fit <- function() sampler(formula, data, binomial, seed = 1, ...)
      with_idle_share(score(name, timed_fit(fit(), function(fit) TRUE)))
    }
    on_purchases <- function(power, ...) {
      name <- paste0("Purchases, 10^", power, " rows")
      by_default(name, gpu_glmer, purchases_formula, purchases(10^power), ...)
    }
    rbind(
      on_purchases(5), on_purchases(5, chains = 16), on_purchases(6),
      by_default("Tall", gpu_glm, y ~ ., tall())
    )
  }),
  glmer_numpyro = job("numpyro", 160, c("GPU", "numpyro", "jax"), function() {
    data <- purchases()
    parts <- list(
      x = model.matrix(~ price + promo + display + loyalty, data), y = data$bought,
      customer = data$customer, product = data$product
    )
    score("Purchases", numpyro_peer("purchases", parts, scaled(400), scaled(400)))
  }),
  glm_numpyro = job("numpyro", 70, c("GPU", "numpyro", "jax"), function() {
    data <- tall()
    parts <- list(x = cbind(1, as.matrix(data[-1])), y = data$y)
    score("Tall", numpyro_peer("tall", parts, scaled(400), scaled(1000)))
  }),
  glmer_scale = job("large", 45, c("GPU", "nvidia-smi"), function() {
    begin(device = "gpu")
    # Starting CUDA would otherwise count against the smaller size alone.
    gpu_rnorm(1)
    map_rows(function(power) {
      data <- purchases(10^power)
      name <- paste0("Purchases, 10^", power, " rows")
      row <- with_peak_memory(
        until_converged(name, purchases_formula, data, binomial, warmup = 200, draws = 400)
      )
      cbind(row, data_gb = gigabytes(data))
    }, 6:7)
  }),
  glmer_cpu = job("cpu", 12, "lme4", function() {
    begin(device = "cpu", threads = 1)
    small_models(function(name, formula, data, family, draws, ...) {
      ours(name, formula, data, family, draws = scaled(draws))
    })
  }),
  glmer_factor = job("cpu", 380, character(), function() {
    begin(device = "cpu", threads = 1)
    data <- stores_workload(20 * scaled(5000, 100))
    truth <- attr(data, "truth") - mean(attr(data, "truth"))
    row <- function(name, response, family) {
      formula <- stats::reformulate(c("price", "store", "(1 | product)"), response)
      reset_host_peak()
      run <- timed_fit(gpu_glmer(formula, data, family, seed = 1), function(fit) TRUE)
      host_gb <- host_bytes("VmHWM") / 1e9
      # The contrasts share the baseline's error, so the coverage is that of the centred effects.
      effects <- cbind(0, matrix(run$draws[, , 1 + 2:length(truth)], ncol = length(truth) - 1))
      limits <- apply(effects - rowMeans(effects), 2, stats::quantile, c(0.025, 0.975))
      cbind(score(name, run), host_gb, coverage = mean(limits[1, ] < truth & truth < limits[2, ]))
    }
    rows <- rbind(
      row("Gaussian", "amount", gaussian), row("Binomial", "cbind(sold, 5 - sold)", binomial),
      row("Poisson", "count", poisson)
    )
    # The process keeps the memory that scoring took, which hides the later fits' own.
    rows$host_gb[-1] <- NA
    rows
  }),
  glmer_rstanarm = job("cpu", 240, c("rstanarm", "lme4"), function() {
    gpu_options(threads = 1)
    small_models(function(name, formula, data, family, draws, peer_warmup, peer_draws) {
      score(name, rstanarm_peer(formula, data, family, scaled(peer_warmup), scaled(peer_draws)))
    })
  }),
  glmer_insteval = job("cpu", 40, "lme4", function() {
    begin(device = "cpu", threads = 1)
    formula <- y ~ service + (1 | s) + (1 | d) + (1 | dept)
    data <- utils::head(lme4::InstEval, scaled(nrow(lme4::InstEval), 3000))
    stack_rows(list(
      until_converged("InstEval", formula, data, gaussian, warmup = 100, draws = 200),
      ours("InstEval", formula, data, gaussian),
      data.frame(
        data = "InstEval", sampler = "lmer", device = "1 thread", precision = "double",
        seconds = seconds(function() lme4::lmer(formula, data), times = 1, warm_up = FALSE)
      )
    ))
  })
)
