# Recognises what only brms writes in a formula, and says how it is written here.

# These follow a bar on the left side.
brms_additions <- c(
  se = "Give the standard errors as `se = column`. For `sigma = TRUE`, add `(1 | row)` too.",
  cens = "Make the response a survival::Surv(), such as `Surv(time, 1 - censored)`.",
  trials = "Make the response `cbind(successes, trials - successes)`.",
  weights = "Give them as `weights = column`.",
  rate = "Add `offset(log(exposure))` to the right side.",
  subset = "Give it as `subset = column`.",
  thres = "Leave it out: there is a threshold between each two categories that occur.",
  trunc = "Counts above 0 have the families \"truncated_poisson\" and \"truncated_negbinomial\".",
  mi = "Rows with missing values are dropped. To impute them, write the model for gpu_sample()."
)

# These are terms on the right side.
brms_terms <- c(
  mo = "Use the variable as a factor, or as a number.",
  gp = "Use a smooth, such as `s(x, bs = \"gp\")`.",
  me = "Write a model with measurement error for gpu_sample().",
  mi = brms_additions[["mi"]],
  cs = "Use the \"categorical\" family, in which each category has its own effects.",
  gr = "Name the grouping factor alone, as in `(1 | g)`.",
  mm = "Write a model with multiple membership for gpu_sample()."
)

refuse_brms_response <- function(response) {
  if (is_call_to(response, "mvbind")) {
    fail(
      "`", deparse1(response), "` is brms's spelling for several responses.\nFit each by itself."
    )
  }
  for (call in if (is_call_to(response, "|")) summands(response[[3]])$calls) {
    name <- if (is.call(call)) sub("^resp_", "", deparse1(call[[1]])) else ""
    if (name %in% names(brms_additions)) {
      fail("`", deparse1(response), "` is brms's spelling.\n", brms_additions[[name]])
    }
  }
}

refuse_brms_terms <- function(side, scope) {
  called <- setdiff(intersect(names(brms_terms), all.names(side)), all.vars(side))
  for (name in called) {
    is_structure <- name == "cs" && any(vapply(summands(side)$calls, has_covariance_name, NA))
    if (!is_structure && is_special_term(name, scope)) {
      fail("`", name, "()` is a term of brms that cannot be fitted.\n", brms_terms[[name]])
    }
  }
}

refuse_brms_formula <- function(formula) {
  if (inherits(formula, "bform")) {
    fail(
      "`formula` must be a plain formula, not the result of brms's bf().\nGive `zi` or `hu` as ",
      "`zi = ~ x`, and `sigma`, `shape` or `phi` as `dispersion = ~ x`."
    )
  }
}

# Returns whether a call to `name` is a term of a model, and not a call to the user's own function.
is_special_term <- function(name, scope) {
  found <- get0(name, scope, mode = "function")
  is.null(found) || environmentName(environment(found)) %in% c("mgcv", "brms")
}
