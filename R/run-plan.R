# A plan holds the checked arguments that all samplers share.

# The limits catch a mistyped `chains` before anything is allocated for it. A chain of a small
# traced model is one GPU thread, so it takes far more of them to fill a GPU.
max_chains <- 4096
max_traced_chains <- 65536

# By default `until_ess` gives up at this multiple of `draws`, so that a run that cannot mix ends.
default_draws_ratio <- 20

# `earlier` counts the draws of a fit that is extended.
sampling_plan <- function(chains, warmup, draws, thin, seed, device, precision, progress, until_ess,
                          max_draws, checkpoint, checkpoint_interval, earlier = 0,
                          most_chains = max_chains) {
  optional <- function(value, name, check, ...) if (!is.null(value)) check(value, name, ...)
  plan <- list(
    chains = check_count(chains, "chains", most = most_chains),
    warmup = check_count(warmup, "warmup", least = 0),
    draws = check_count(draws, "draws"),
    thin = check_count(thin, "thin"),
    seed = optional(seed, "seed", check_count, least = -.Machine$integer.max),
    progress = check_flag(progress, "progress"),
    until_ess = optional(until_ess, "until_ess", check_positive),
    checkpoint = optional(rank_path(checkpoint), "checkpoint", check_checkpoint),
    checkpoint_interval = optional(checkpoint_interval, "checkpoint_interval", check_positive)
  )
  check_sweeps(plan$warmup + as.double(plan$draws) * plan$thin)
  if (!is.null(max_draws) && is.null(until_ess)) {
    fail("`max_draws` has no effect without `until_ess`.")
  }
  if (!is.null(checkpoint_interval) && is.null(checkpoint)) {
    fail("`checkpoint_interval` has no effect without `checkpoint`.")
  }
  plan$max_draws <- optional(max_draws, "max_draws", check_count, least = earlier + 1) %||%
    min(default_draws_ratio * (earlier + plan$draws), .Machine$integer.max)
  plan$defaults <- checkpoint_defaults(plan$checkpoint)
  plan$requested_draws <- plan$draws
  plan$draws <- as.integer(min(plan$draws, plan$max_draws - earlier))
  plan <- c(plan, .Call(C_settings, device, precision)[c("device", "precision")])
  own <- c("progress", "checkpoint", "checkpoint_interval")
  agreed(c(plan[!names(plan) %in% own], is.null(checkpoint)), "the sampler's settings")
  plan$progress <- plan$progress && (!is_sharded() || ranks$rank == 0)
  plan
}

check_sweeps <- function(sweeps) {
  if (sweeps > .Machine$integer.max) {
    fail(
      "`warmup + draws * thin` is ", big_number(sweeps), " sweeps; the limit is ",
      big_number(.Machine$integer.max), "."
    )
  }
}

check_draw_storage <- function(plan, variables) {
  check_storage(
    as.double(plan$draws) * plan$chains * variables,
    paste(
      big_number(plan$draws), "draws of", big_number(variables), "variables from", plan$chains,
      "chains"
    ),
    "Lower `draws` or `chains`, and raise `thin` for a longer run."
  )
}

check_keep <- function(keep) {
  if (is.null(keep) || identical(keep, Inf)) keep else check_count(keep, "keep", least = 0)
}

# Tells whether the run goes on under the defaults of version 0.5.0.
is_released <- function(plan) {
  plan$defaults == 1
}
