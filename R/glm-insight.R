#' Methods for insight and bayestestR
#'
#' insight's `get_parameters()`, `find_parameters()`, `get_priors()`, `model_info()`,
#' `find_formula()`, `get_data()` and the functions built on them take fits of [gpu_glmer()] and
#' [gpu_glm()]. So does `bayestestR::describe_posterior()`. For bayestestR's other summaries, give
#' them the result of `get_parameters()`.
#'
#' @param x The result of [gpu_glmer()] or [gpu_glm()].
#' @param effects A string: `"fixed"`; `"random_variance"` for the groups' SDs and correlations;
#'   `"grouplevel"` for [each level's effects][as_draws.gpubayes_glm]; `"random"` for both; or
#'   `"all"`. With any level's effects, the result has only the kept draws.
#' @param component `NULL` for the coefficients of every formula, or a string: `"conditional"`,
#'   `"zero_inflated"`, `"dispersion"`, `"smooth_terms"` for the smooths' SDs, `"auxiliary"` for the
#'   family's own parameters, `"location"` for all but those and the dispersion's, or `"all"`.
#' @param parameters A character vector of regular expressions, of which a name must match one, or
#'   `NULL`.
#' @param summary `TRUE` for a table of posterior means, or `FALSE` for the draws.
#' @param flatten `TRUE` for a vector, or `FALSE` for a list by component.
#' @param ... For `describe_posterior()`, the fit and bayestestR's arguments. Otherwise ignored.
#' @param rope_range As in bayestestR, which by default chooses it from the family and the response.
#' @param diagnostic A character vector of any of `"Rhat"` and `"ESS"`, which is the bulk ESS.
#' @return `get_parameters()` gives a data frame with a row for each draw, and `find_parameters()`
#'   the names of its columns. `get_priors()` gives the priors of the coefficients as they were
#'   scaled. An intercept's is for centred predictors, and of the thresholds only one has its own.
#' @examplesIf requireNamespace("bayestestR", quietly = TRUE)
#' fit <- gpu_glmer(weight ~ Time + (1 | Chick), ChickWeight, seed = 1)
#' head(insight::get_parameters(fit))
#' insight::find_parameters(fit, effects = "random_variance")
#' bayestestR::describe_posterior(fit)
#' @exportS3Method insight::get_parameters
# nolint start: object_name_linter, object_length_linter.
get_parameters.gpubayes_glm <- function(x, effects = "fixed", component = NULL, parameters = NULL,
                                        summary = FALSE, ...) {
  fit <- open_fit(x)
  table <- insight_parameters(fit, effects, component, parameters)
  is_effect <- is.na(table$index)
  draws <- as.matrix(fit, kept = any(is_effect))[, table$index, drop = FALSE]
  if (any(is_effect)) draws[, is_effect] <- effect_draws(fit)[, table$name[is_effect]]
  colnames(draws) <- table$name
  if (check_flag(summary, "summary")) {
    return(plain_table(Parameter = table$name, Estimate = colMeans(draws)))
  }
  as.data.frame(draws)
}

#' @rdname get_parameters.gpubayes_glm
#' @exportS3Method insight::find_parameters
find_parameters.gpubayes_glm <- function(x, effects = "all", component = NULL, parameters = NULL,
                                         flatten = FALSE, ...) {
  table <- insight_parameters(open_fit(x), effects, component, parameters)
  if (check_flag(flatten, "flatten")) {
    return(table$name)
  }
  part <- ifelse(is.na(table$group), table$component, random_part(table$component))
  split(table$name, factor(part, unique(part)))
}

#' @rdname get_parameters.gpubayes_glm
#' @exportS3Method insight::get_priors
get_priors.gpubayes_glm <- function(x, ...) {
  fit <- open_fit(x)
  do.call(rbind, lapply(fit_predictors(fit), function(predictor) {
    prior <- (fit$prior[["others"]][[predictor$role]] %||% fit$prior)$coefficients
    index <- predictor$fixed
    # The sampler's intercept is minus a threshold.
    sign <- ifelse(is.na(index), -1, 1)
    if (anyNA(index)) index[is.na(index)] <- fit$anchor
    if (length(index) > 0) {
      plain_table(
        Parameter = rownames(fit$diagnostics)[index],
        Distribution = sub("^flat$", "uniform", prior$kind), df = prior$df,
        Location = sign * prior$location, Scale = prior$scale
      )
    }
  }))
}

# bayestestR has renamed its first argument, so the fit is the first of the dots.
#' @rdname get_parameters.gpubayes_glm
#' @exportS3Method bayestestR::describe_posterior
describe_posterior.gpubayes_glm <- function(..., effects = "fixed", component = NULL,
                                            parameters = NULL, rope_range = "default",
                                            diagnostic = c("Rhat", "ESS")) {
  fit <- open_fit(..1)
  draws <- get_parameters.gpubayes_glm(fit, effects, component, parameters)
  if (identical(rope_range, "default")) rope_range <- bayestestR::rope_range(fit)
  summarise <- function(...) bayestestR::describe_posterior(draws, ..., rope_range = rope_range)
  table <- do.call(summarise, list(...)[-1])
  columns <- c(Rhat = "rhat", ESS = "ess_bulk")
  rows <- match(table$Parameter, rownames(fit$diagnostics))
  for (name in if (identical(diagnostic, "all")) names(columns) else diagnostic) {
    name <- check_option(name, "diagnostic", names(columns))
    table[[name]] <- unname(fit$diagnostics[rows, columns[[name]]])
  }
  table
}

#' @exportS3Method insight::find_formula
find_formula.gpubayes_glm <- function(x, ...) {
  fit <- open_fit(x)
  found <- list()
  for (role in intersect(names(insight_components), fit_roles(fit))) {
    formula <- role_formula(fit, role)
    fixed <- replace_bars(formula)
    if ("." %in% all.vars(fixed[[3]])) {
      fixed <- expand_dot(fixed, plain_predictors(fit$coding), "formula")
      fixed <- stats::formula(stats::terms(fixed, simplify = TRUE))
    }
    part <- insight_components[[role]]
    found[[part]] <- if (role == "mean") fixed else if (!is_empty_side(fixed[-2])) fixed[-2]
    bars <- lapply(join_lists(lapply(formula_bars(formula), expand_bar)), function(bar) {
      stats::as.formula(call("~", bar), environment(formula))
    })
    if (length(bars) > 0) found[[random_part(part)]] <- if (length(bars) == 1) bars[[1]] else bars
  }
  structure(found, class = c("insight_formula", "list"))
}

#' @exportS3Method insight::get_data
get_data.gpubayes_glm <- function(x, effects = "all", ...) {
  data <- model_data(open_fit(x))
  effects <- check_option(effects, "effects", c("all", "fixed", "random"))
  wanted <- switch(effects,
    all = names(data),
    fixed = insight::find_variables(x, effects = "fixed", flatten = TRUE),
    random = insight::find_random(x, split_nested = TRUE, flatten = TRUE)
  )
  data[intersect(wanted, names(data))]
}

#' @exportS3Method insight::get_intercept
get_intercept.gpubayes_glm <- function(x, ...) {
  unname(fixef(x)["(Intercept)"])
}

#' @exportS3Method insight::model_info
model_info.gpubayes_glm <- function(x, ...) {
  fit <- open_fit(x)
  family <- regression_families[[fit$family]]
  is_named <- function(pattern) grepl(pattern, family$name)
  is_binomial <- !is.null(family$has_trials)
  is_bernoulli <- is_binomial && all(fit$trials == 1) && all(fit$y %in% 0:1)
  is_count <- family$discrete && !is_binomial && is.null(family$categories)
  is_ordinal <- identical(family$categories, "ordered")
  is_categorical <- identical(family$categories, "unordered")
  is_censored <- !is.null(fit[["lower"]])
  never <- c(
    "orderedbeta", "dirichlet", "tweedie", "multivariate", "trial", "anova", "timeseries", "ttest",
    "correlation", "onewaytest", "chi2test", "ranktest", "levenetest", "variancetest", "ztest",
    "xtab", "proptest", "binomtest", "ftest", "meta", "wiener", "rtchoice", "mixture"
  )
  flags <- c(
    binomial = is_binomial, bernoulli = is_bernoulli, count = is_count,
    poisson = is_named("poisson"), negbin = is_count && !is_named("poisson"),
    beta = is_named("^beta$"), betabinomial = is_named("^beta_binomial$"),
    exponential = is_named("[Gg]amma|weibull"), logit = family$link_name == "logit",
    probit = family$link_name == "probit", censored = is_censored,
    truncated = is_named("^truncated"), survival = is_censored,
    linear = family$real && !family$logged, zeroinf = !is.null(family$zeros),
    zero_inflated = !is.null(family$zeros), hurdle = identical(family$zeros, "hurdle"),
    dispersion = "dispersion" %in% parameter_table(fit)$role, ordinal = is_ordinal,
    cumulative = is_ordinal, multinomial = is_categorical, categorical = is_categorical,
    mixed = length(fit$groups) > 0, bayesian = TRUE, gam = length(fit$places[["basis"]]) > 0,
    stats::setNames(logical(length(never)), never)
  )
  c(stats::setNames(as.list(flags), paste0("is_", names(flags))), list(
    link_function = family$link_name, family = family$name, n_obs = length(fit$y),
    n_grouplevels = if (flags[["mixed"]]) lengths(lapply(fit$groups, `[[`, "levels"))
  ))
}

#' @exportS3Method insight::link_function
link_function.gpubayes_glm <- function(x, ...) {
  stats::family(x)$linkfun
}

#' @exportS3Method insight::link_inverse
link_inverse.gpubayes_glm <- function(x, ...) {
  stats::family(x)$linkinv
}

#' @exportS3Method insight::find_algorithm
find_algorithm.gpubayes_glm <- function(x, ...) {
  sampling <- open_fit(x)$sampling
  list(
    algorithm = "sampling", chains = sampling$chains,
    iterations = sampling$warmup + sampling$draws * sampling$thin, warmup = sampling$warmup
  )
}
# nolint end

insight_components <- c(mean = "conditional", zi = "zero_inflated", dispersion = "dispersion")

random_part <- function(component) {
  ifelse(component == "conditional", "random", paste0(component, "_random"))
}

# Returns the `name`, `group` and `component` of the wanted parameters, and the `index` in the draws
# of all but the levels' effects.
insight_parameters <- function(fit, effects, component, parameters) {
  kinds <- list(
    fixed = c("fixed", "aux", "sds"), random = c("sd", "cor", "level"),
    random_variance = c("sd", "cor"), grouplevel = "level"
  )
  kinds$all <- kinds$full <- unlist(kinds)
  effects <- check_option(effects, "effects", names(kinds))
  table <- parameter_table(fit)[c("name", "role", "group", "index", "kind")]
  has_levels <- !is.null(fit$kept) || (effects == "grouplevel" && length(fit$groups) > 0)
  if (has_levels && "level" %in% kinds[[effects]]) {
    table <- rbind(table, cbind(effect_table(fit)[names(table)[1:3]], index = NA, kind = "level"))
  }
  table$component <- unname(insight_components[table$role])
  table$component[table$kind == "aux"] <- "auxiliary"
  table$component[table$kind == "sds"] <- "smooth_terms"
  own <- c(unname(insight_components), "smooth_terms", "auxiliary")
  parts <- c(stats::setNames(as.list(own), own), list(
    all = own, location = setdiff(own, c("dispersion", "auxiliary")), zi = "zero_inflated",
    sigma = "auxiliary", distributional = "auxiliary"
  ))
  wanted <- insight_components
  if (!is.null(component)) wanted <- parts[[check_option(component, "component", names(parts))]]
  is_matched <- grepl(paste(parameters, collapse = "|"), table$name, perl = TRUE)
  table[table$kind %in% kinds[[effects]] & table$component %in% wanted & is_matched, ]
}
