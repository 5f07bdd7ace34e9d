# This file says what an entry of `regression_families` holds. No other code asks which family it
# has. The density is a functor in src/models/regression/families/.
#
# A family's functions take `at`, a list of its parameters in some draws and rows:
#   eta          the mean's linear predictor, as a matrix of draws by rows. A categorical response
#                has a list of them, for every category but the first
#   aux          the dispersion: a value for each draw, or a matrix like `eta`
#   df           a Student t's degrees of freedom in each draw
#   zero         the log odds of a certain 0, as a matrix like `eta`
#   thresholds   an ordinal response's, as a matrix with a row for each draw

# Each link has its function and inverse.
regression_links <- list(
  identity = list(identity, identity),
  log = list(log, exp),
  inverse = list(function(mu) 1 / mu, function(eta) 1 / eta),
  sqrt = list(sqrt, function(eta) eta^2),
  logit = list(function(mu) stats::qlogis(mu), function(eta) stats::plogis(eta)),
  probit = list(function(mu) stats::qnorm(mu), function(eta) stats::pnorm(eta)),
  cloglog = list(function(mu) log(-log1p(-mu)), function(eta) -expm1(-exp(eta)))
)

# Every entry has these fields.
#   name, link_name                    These are as in a family object. A name that is given
#                                      without a link means its first entry.
#   functor                            This is the kName of its density.
#   link(mu), mean(eta)                These are the link function and its inverse.
#   read(values, weights, name, rows)  This checks a response, and returns list(y, trials, weights).
#   simulate(trials, at)               This draws new responses, which for a binomial are counts.
#   expected(at)                       This is the mean response. For categories it is a list of
#                                      their probabilities.
# `y` and `trials` have a value for each row. A binomial `y` is a proportion, and a category's is
# its number. The other fields are optional.
#   aliases                These are other accepted names.
#   name_note              This message goes to users who give the family by name.
#   plain_functor          This replaces `functor` in a model with nothing but a mean.
#   transform              This names the map from `eta` to the functor's predictor.
#   sign                   If this is 1 or -1, the link allows only predictors of that sign.
#   logged                 If this is TRUE, the functor takes the log of the response.
#   real                   This is TRUE if what the functor takes may be any number, and `aux` is in
#                          its units.
#   aux, df                These name the dispersion and the degrees of freedom.
#   mean_uses_aux          This is TRUE if expected() needs the dispersion.
#   sigma(aux)             This returns the draws of what sigma() reports, if that is not 1.
#   levels_off             This is TRUE if the likelihood does so as `aux` grows.
#   aux_taper(design)      This returns a value of `aux` that the data cannot tell from infinity.
#   rstanarm_scale         rstanarm multiplies the coefficients' prior scales by this.
#   pseudo_count           The default prior adds this many successes and failures to a small level.
#   discrete               This is TRUE if responses are whole numbers.
#   has_trials             This is "weights" or "extra", for where the sampler gets the trials.
#   categories             This is "ordered" or "unordered".
#   censorable             This is TRUE if the response may be a Surv().
#   zeros, base            For a mixture with 0, these are "inflated" or "hurdle", and the key of
#                          the other part.
# A real family with the identity link and no log is `additive`: its coefficients are in the
# response's units, and its predictor is its mean.
new_family <- function(name, link_name, functor, read, simulate, ..., expected = NULL) {
  mean <- regression_links[[link_name]][[2]]
  entry <- list(
    name = name, link_name = link_name, functor = functor, read = read,
    link = regression_links[[link_name]][[1]], mean = mean,
    simulate = function(trials, at) shaped_like(simulate(trials, at, mean), at$eta),
    expected = if (is.null(expected)) function(at) mean(at$eta) else expected,
    aliases = NULL, name_note = NULL, plain_functor = functor, transform = "none", sign = 0,
    logged = FALSE, real = FALSE, aux = NULL, df = NULL, mean_uses_aux = FALSE, sigma = NULL,
    levels_off = FALSE, aux_taper = function(design) 1e12, rstanarm_scale = 1, pseudo_count = NULL,
    discrete = FALSE, has_trials = NULL, categories = NULL, censorable = FALSE, zeros = NULL,
    base = NULL, label = paste0(name, " (", link_name, ")")
  )
  entry[...names()] <- list(...)
  entry$additive <- entry$real && link_name == "identity" && !entry$logged
  entry
}

shaped_like <- function(x, eta) {
  if (is.list(eta)) eta <- eta[[1]]
  eta[] <- x
  eta
}

# Returns the entry for a fit, or for anything else that holds its key as `family`. It adds
#   log_lik(rows, at)   This returns the normalised log densities of the response in some `rows`,
#                       which are a list of `y` and of any `trials`, `lower` and `upper`.
#   plain               This is TRUE if the functor is in the kernel for models with only a mean.
#   quadratic           This is TRUE if least squares then gives the mode.
#   tallied             This is TRUE if the sampler needs each distinct response's weight.
family_of <- function(x) {
  family <- regression_families[[x$family]]
  log_lik <- function(rows, at) family_log_lik(family, rows, at)
  c(family, .Call(C_family_traits, family$plain_functor), log_lik = log_lik)
}

# Returns the list from which src/glue/glm.cpp makes a Family. `roles` has "mean", "dispersion" or
# "zi" for each predictor.
family_code <- function(family, roles, auxiliaries, plain = FALSE, anchor = 0) {
  list(
    functor = if (plain) family$plain_functor else family$functor, plain = plain,
    transform = family$transform, predictors = length(roles), auxiliaries = auxiliaries,
    dispersion_predictor = match("dispersion", roles, 1) - 1,
    zero_predictor = match("zi", roles, 1) - 1, anchor = anchor,
    hurdle = identical(family$zeros, "hurdle"), zero = if (family$logged) -Inf else 0
  )
}

# Returns the `y` of some rows as the functor takes it, and its `extra` if the rows have one.
functor_response <- function(family, rows) {
  scale <- if (family$logged) log else as.double
  if (!is.null(family$categories)) {
    list(y = rows$y - 1)
  } else if (!is.null(rows[["lower"]])) {
    list(y = scale(rows$lower), extra = scale(rows$upper))
  } else {
    list(y = scale(rows$y %||% double()), extra = rows[["trials"]])
  }
}

family_log_lik <- function(family, rows, at) {
  etas <- if (is.list(at$eta)) at$eta else list(at$eta)
  aux <- if (!is.null(family$aux)) at$aux
  roles <- c(
    rep("mean", length(etas)), if (is.matrix(aux)) "dispersion", if (!is.null(at$zero)) "zi"
  )
  constants <- cbind(at$df, if (!is.matrix(aux)) aux)
  if (!is.null(at$thresholds)) {
    etas[[1]] <- at$eta - at$thresholds[, 1]
    constants <- at$thresholds[, -1, drop = FALSE] - at$thresholds[, -ncol(at$thresholds)]
  }
  etas <- c(etas, if (is.matrix(aux)) list(log(aux)), if (!is.null(at$zero)) list(at$zero))
  given <- functor_response(family, rows)
  extra <- given$extra %||% if (is.null(family$has_trials)) given$y else rep(1, length(given$y))
  code <- family_code(family, roles, if (is.null(constants)) 0 else ncol(constants))
  logs <- .Call(C_family_log_lik, code, given$y, as.double(extra), etas, as.double(constants))
  if (!family$logged) {
    return(logs)
  }
  logs - along_rows(ifelse(given$y == extra & given$y > -Inf, given$y, 0), logs)
}
