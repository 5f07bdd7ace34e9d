# Arguments that a sampler does not have, and what to use in their place.

# A sampler's `...` exists only so that the arguments after it must be named in full.
refuse_arguments <- function(names, count, sampler) {
  if (count == 0) {
    return(invisible())
  }
  name <- c(names[nzchar(names)], "")[1]
  known <- names(formals(sampler))
  if (!nzchar(name)) {
    fail("Arguments after `", known[match("...", known) - 1], "` must be named.")
  }
  advice <- peer_advice(name, known)
  hint <- if (is.null(advice)) did_you_mean(name, known) else paste0("\n", advice)
  fail("There is no argument `", name, "`.", hint)
}

# What to do in place of another package's argument. Advice is given only by a sampler that has the
# arguments it names, and those it `needs`.
peer_advice <- function(name, known) {
  entry <- function(names, advice, needs = NULL) list(names = names, advice = advice, needs = needs)
  regression <- "family"
  entries <- list(
    entry(
      c("iter", "R", "Mcmc", "iter_sampling"),
      "Use `warmup` and `draws`, which count each chain's sweeps before and after."
    ),
    entry(c("iter_warmup", "burnin"), "Use `warmup`."),
    entry("ncomp", "Use `components`."),
    entry("SignRes", "Use `signs`."),
    entry("Z", "Use `covariates`."),
    entry("respondents", "Use `units`."),
    entry("units", "Use `respondents`."),
    entry(
      c("cores", "threads", "parallel_chains"),
      "All chains run at once; gpu_options(threads = ) sets the CPU threads."
    ),
    entry(c("refresh", "nprint", "verbose"), "Use `progress`."),
    entry(c("adapt_delta", "control"), "Use `acceptance`."),
    entry(
      c("init", "inits", "max_treedepth"), "Leave it out: the sampler starts and tunes itself.",
      "generated"
    ),
    entry(
      c("adapt_delta", "control", "max_treedepth"),
      "Leave it out: the sampler tunes itself. If chains disagree, raise `warmup` and `draws`.",
      regression
    ),
    entry(
      c("QR", "sparse"), "Leave it out: it sets how rstanarm computes, and is not needed here.",
      regression
    ),
    entry(
      c("algorithm", "method", "REML", "nAGQ"),
      "Leave it out: the fit is always a sample of the exact posterior, by MCMC.", regression
    ),
    entry(
      c("init", "init_r", "start", "etastart", "mustart"),
      "Leave it out: the chains find their own starting values.", regression
    ),
    entry(
      "prior_PD", "The prior alone cannot be sampled; a fit prints the priors it used.", regression
    ),
    entry("link", "Give the link in `family`, as in binomial(link = \"probit\")."),
    entry("random", "Put terms such as (1 | group) in gpu_glmer()'s `formula`.", regression),
    entry("prior_covariance", "It is for the group terms of gpu_glmer().", regression),
    entry("keep", "It is for gpu_glmer()'s group effects; here every draw is kept.", regression)
  )
  for (entry in entries) {
    named <- regmatches(entry$advice, gregexpr("(?<=`)\\w+(?=`)", entry$advice, perl = TRUE))[[1]]
    if (name %in% entry$names && all(c(named, entry$needs) %in% known)) {
      return(entry$advice)
    }
  }
  NULL
}
