# The arguments that all samplers share.

# Checks them, in the sampler's `frame`. `earlier` counts the draws of a fit that is extended.
sampling_plan <- function(frame, earlier = 0) {
  given <- function(name) get(name, frame)
  optional <- function(name, check, ...) if (!is.null(given(name))) check(given(name), name, ...)
  most <- .Machine$integer.max
  plan <- list(
    chains = check_count(given("chains"), "chains", most = 4096),
    warmup = check_count(given("warmup"), "warmup", least = 0),
    draws = check_count(given("draws"), "draws"),
    thin = check_count(given("thin"), "thin"),
    seed = optional("seed", check_count, least = -most),
    progress = check_flag(given("progress"), "progress"),
    until_ess = optional("until_ess", check_positive),
    checkpoint = optional("checkpoint", check_checkpoint),
    checkpoint_interval = optional("checkpoint_interval", check_positive)
  )
  check_sweeps(plan$warmup + as.double(plan$draws) * plan$thin)
  needs <- c(max_draws = "until_ess", checkpoint_interval = "checkpoint")
  for (name in names(needs)) {
    if (!is.null(given(name)) && is.null(given(needs[[name]]))) {
      fail("`", name, "` has no effect without `", needs[[name]], "`.")
    }
  }
  plan$max_draws <- optional("max_draws", check_count, least = earlier + 1) %||%
    min(20 * (earlier + plan$draws), most)
  plan$defaults <- checkpoint_defaults(plan$checkpoint)
  plan$asked <- plan$draws
  plan$draws <- as.integer(min(plan$draws, plan$max_draws - earlier))
  c(plan, .Call(C_settings, given("device"), given("precision"))[c("device", "precision")])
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
