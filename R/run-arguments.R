# Refuses arguments that a sampler does not have, and says what to use in their place.

# Each entry of a table of advice is named by other packages' arguments, with spaces between them.
common_advice <- c(
  "iter R Mcmc iter_sampling" =
    "Use `warmup` and `draws`, which count each chain's sweeps before and after.",
  "iter_warmup burnin" = "Use `warmup`.",
  "cores threads parallel_chains" =
    "All chains run at once; gpu_options(threads = ) sets the CPU threads.",
  "refresh nprint verbose" = "Use `progress`."
)

# A sampler's `...` exists only so that the arguments after it must be named in full. `names` and
# `count` describe what is in it, and `advice` is the model's own table.
refuse_arguments <- function(names, count, sampler, advice = NULL) {
  if (count == 0) {
    return(invisible())
  }
  name <- c(names[nzchar(names)], "")[1]
  known <- names(formals(sampler))
  if (!nzchar(name)) {
    fail("Arguments after `", known[match("...", known) - 1], "` must be named.")
  }
  found <- find_advice(name, known, c(common_advice, advice))
  hint <- if (is.null(found)) did_you_mean(name, known) else paste0("\n", found)
  fail("There is no argument `", name, "`.", hint)
}

# An entry applies only if all the arguments that it recommends are `known` to the sampler.
find_advice <- function(name, known, advice) {
  recommended <- regmatches(advice, gregexpr("(?<=`)\\w+(?=`)", advice, perl = TRUE))
  subjects <- strsplit(names(advice), " ", fixed = TRUE)
  applies <- mapply(function(a, b) name %in% a && all(b %in% known), subjects, recommended)
  if (any(applies)) advice[[which.max(applies)]]
}
