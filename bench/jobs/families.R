# The families and terms beyond the usual ones, with default arguments: the smallest bulk ESS of all
# parameters but a smooth's coefficients, per second of the whole call.

ours <- function(name, formula, data, family, ...) {
  force(data)
  sampler <- if ("|" %in% all.names(formula)) gpu_glmer else gpu_glm
  fit <- function() do.call(sampler, list(formula, data, family, ..., seed = 1))
  score(name, timed_fit(fit(), function(fit) fit$headline))
}

public_data <- function(name, package) {
  get(utils::data(list = name, package = package, envir = environment()))
}

# Calls `row(name, formula, data, family, ...)` for each small model.
small_models <- function(row) {
  salamanders <- public_data("Salamanders", "glmmTMB")
  set.seed(2)
  curves <- mgcv::gamSim(1, n = 400, verbose = FALSE)
  rbind(
    row(
      "inhaler, cumulative", rating ~ treat + period + carry + (1 | subject),
      public_data("inhaler", "brms"), "cumulative"
    ),
    row(
      "Salamanders, Poisson", count ~ mined + (1 | site), salamanders, "zero_inflated_poisson",
      zi = ~mined
    ),
    row(
      "Salamanders, negative binomial", count ~ spp + mined + (1 | site), salamanders,
      "zero_inflated_negbinomial",
      zi = ~ spp + mined
    ),
    row("One smooth", y ~ s(x2), curves, "gaussian"),
    row("Four smooths", y ~ s(x0) + s(x1) + s(x2) + s(x3), curves, "gaussian")
  )
}

list(
  families_cpu = job("cpu", 600, c("brms", "glmmTMB"), function() {
    gpu_options(device = "cpu", threads = 1)
    # As for the peer, loading packages is not timed.
    quietly(gpu_glm(mpg ~ s(wt), mtcars, warmup = 0, draws = 10))
    small_models(function(name, ...) {
      row <- ours(name, ...)
      peer <- score(name, brms_peer(..., draws = scaled(1000)))
      cbind(rbind(row, peer), gain = c(row$rate / peer$rate, NA))
    })
  }),
  families_gpu = job("gpu", 40, "GPU", function() {
    gpu_options(device = "gpu")
    quietly(gpu_glmer(weight ~ (1 | Chick), ChickWeight, warmup = 0, draws = 10))
    data <- with_other_responses(purchases_workload(50 * scaled(2e4)))
    row <- function(name, response, family) {
      ours(name, stats::update(purchases_formula, paste(response, "~ .")), data, family)
    }
    rows <- rbind(
      row("Binomial", "bought", "binomial"),
      row("Cumulative, 5 categories", "rating", "cumulative"),
      row("Zero-inflated Poisson", "units", "zero_inflated_poisson")
    )
    cbind(rows, gain = rows$rate / rows$rate[1])
  })
)
