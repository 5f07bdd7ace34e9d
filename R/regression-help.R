#' Families of a regression
#'
#' The `family` of [gpu_glmer()] and [gpu_glm()] is one of the names below, or a family object or
#' function of stats, brms or glmmTMB that has such a name. A name means the first of its links. For
#' another, give an object, such as `binomial("log")` or `brms::cumulative("probit")`, or join the
#' link to the name, as in `"cumulative_probit"` and `"negative_binomial_sqrt"`.
#'
#' @section Names, links and responses:
#' | Name | Other names | Links | Response |
#' |---|---|---|---|
#' | `gaussian` | | identity, log, inverse | Numbers |
#' | `student` | `student_t`, `t` | identity | Numbers |
#' | `lognormal` | | identity | Numbers above 0 |
#' | `Gamma` | | log, inverse, identity | Numbers above 0 |
#' | `weibull` | | log | Numbers above 0 |
#' | `beta` | `beta_family` | logit | Numbers strictly between 0 and 1 |
#' | `binomial` | `bernoulli` | logit, probit, cloglog, log | Successes |
#' | `beta_binomial` | `betabinomial` | logit | Successes out of several trials |
#' | `poisson` | | log, identity, sqrt | Counts |
#' | `negative_binomial` | `negbinomial`, `nbinom2` | log, identity, sqrt | Counts |
#' | `truncated_poisson` | | log | Counts above 0 |
#' | `truncated_negbinomial` | `truncated_nbinom2` | log | Counts above 0 |
#' | `nbinom1`, `zero_inflated_nbinom1` | | log | Counts |
#' | `zero_inflated_poisson` | | log | Counts |
#' | `zero_inflated_negbinomial` | | log | Counts |
#' | `hurdle_poisson` | | log | Counts |
#' | `hurdle_negbinomial` | | log | Counts |
#' | `hurdle_gamma` | | log | Numbers of 0 or more |
#' | `hurdle_lognormal` | | identity | Numbers of 0 or more |
#' | `cumulative` | | logit, probit | Ordered categories |
#' | `categorical` | | logit | Categories |
#'
#' Successes are 0 and 1, two labels, `cbind(successes, failures)`, or proportions with their trials
#' in `weights`. A response that its family cannot have is an error that names the rows.
#'
#' The string `"Gamma"` has the log link, but the function `Gamma` has the inverse, as in [glm()].
#' A binomial's other links are named `"probit"`, `"cloglog"` and `"binomial_log"`. rstanarm's
#' `neg_binomial_2` is the negative binomial too.
#'
#' @section Parameters and means:
#' `mu` is the inverse link of the linear predictor of `formula`. The mean is what `predict()`,
#' `fitted()` and `posterior_epred()` give.
#'
#' | Family | Parameters | Distribution | Mean |
#' |---|---|---|---|
#' | `gaussian` | `sigma` | The SD is `sigma` | `mu` |
#' | `student` | `sigma`, `nu` | Scale `sigma`, with `nu` degrees of freedom | `mu` |
#' | `lognormal` | `sigma` | The log has mean `mu` and SD `sigma` | `exp(mu + sigma^2 / 2)` |
#' | `Gamma` | `shape` | The variance is `mu^2 / shape` | `mu` |
#' | `weibull` | `shape` | The scale is `mu / gamma(1 + 1 / shape)` | `mu` |
#' | `beta` | `phi` | The shapes are `mu * phi` and `(1 - mu) * phi` | `mu` |
#' | `binomial` | | The probability is `mu` | `mu`, for one trial |
#' | `beta_binomial` | `phi` | The probability is beta, as above | `mu`, for one trial |
#' | `poisson` | | The rate is `mu` | `mu` |
#' | `negative_binomial` | `reciprocal_dispersion` | That is the `size` of [rnbinom()] | `mu` |
#' | `nbinom1` | `reciprocal_dispersion` | The `size` is that times `mu` | `mu` |
#' | Truncated | Those of the count | The count, given that it is above 0 | `mu / (1 - p0)` |
#' | Zero-inflated, hurdle | `zi_(Intercept)` too | See below | `(1 - z)` times the other part's |
#' | `cumulative` | Thresholds | See below | Each category's probability |
#' | `categorical` | | See below | Each category's probability |
#'
#' `p0` is the probability of 0 before truncation. A Student t has no mean if `nu` is 1 or less, and
#' `mu` is then its median. Outliers among its predictors can give the posterior several modes, and
#' the chains start in the best that a robust fit finds.
#'
#' @section Extra zeros:
#' A response is a certain 0 with probability `z`, and otherwise comes from the family's other part.
#' In a zero-inflated family that part can give 0 as well. In a hurdle family it cannot, so `z` is
#' the probability of any 0. The log odds of `z` are `zi_(Intercept)` in both, unless
#' [`zi`][regression_terms] gives them predictors.
#'
#' @section Categories:
#' In the `cumulative` family, the probability of category `k` or a lower one is the inverse link of
#' `threshold[k] - eta`, as in [MASS::polr()]. So a positive coefficient favours higher
#' categories. The thresholds take the place of the intercept, and each is named by the categories
#' that it divides, as in `Low|Medium`. The response is an ordered factor or whole numbers. Text or
#' a plain factor is refused unless its labels are numbers in rising order.
#'
#' In the `categorical` family, every category but the first has a linear predictor for its log odds
#' against the first. Its label starts its parameters' names: for category `b` they are
#' `b_(Intercept)`, `b_x` and `sd[b_g,(Intercept)]`. Group effects are independent between
#' categories. Use [relevel()] to choose the first one.
#'
#' In both, a category that no row has is left out with a message.
#'
#' @section Default priors:
#' [gpu_glmer()] defines the priors of the coefficients and group terms, and the scale `s`.
#' [regression_terms] has those of `zi`. `prior_aux` replaces any of these but that of `nu`.
#'
#' | Parameter | Prior |
#' |---|---|
#' | `sigma` | Exponential with mean `s` |
#' | `sigma` with a log or inverse link | Exponential, whose mean is the response's SD |
#' | `sigma` with censored rows | Half Student t with 3 degrees of freedom, and that mean as scale |
#' | `shape`, `phi`, `reciprocal_dispersion` | The inverse square root is exponential with mean 1 |
#' | `nu` | The inverse square root is exponential with mean 1/4 |
#' | A gap between thresholds | Half Student t with 3 degrees of freedom and scale 2.5 |
#'
#' The threshold that divides the rows most evenly has the intercept's prior, which
#' `prior_intercept` replaces. Every category of a `categorical` response has the same priors, and
#' its intercept's is centred on 0.
#'
#' The priors of `shape` and a beta's `phi` taper off near 10^12. Those of `reciprocal_dispersion`,
#' a beta-binomial's `phi` and `nu` do so where the data could not tell the model from a Poisson, a
#' binomial or a gaussian one. If the data are near that model, read the parameter's median.
#'
#' @section Limits:
#' * A `cumulative` response has at most 101 categories, and a `categorical` one 49.
#' * Thresholds are the same in every row, and so is `nu`.
#' * Some links allow a linear predictor of one sign only: it is positive for the identity, sqrt and
#'   inverse links of counts and of the Gamma and for a gaussian's inverse link, and negative for a
#'   binomial's log link. That holds in the fitted rows. A prediction for other rows or for new
#'   groups may lie outside the range, and then warns.
#' * brms's families must have their default `link_sigma`, `threshold` and other such settings.
#'
#' @seealso [regression_terms], and `vignette("families", "gpubayes")`.
#' @examples
#' gpu_glm(tobgp ~ alcgp, esoph, "cumulative", weights = ncontrols, seed = 1)
#'
#' gpu_glm(stack.loss ~ Air.Flow, stackloss, "student", seed = 1)
#' @name regression_families
NULL

#' Further terms of a regression
#'
#' Beyond lme4's formulas, [gpu_glmer()] and [gpu_glm()] take formulas for extra zeros and for the
#' dispersion, known standard errors, censored responses and smooths. [regression_families] lists
#' the families.
#'
#' @section Zeros and dispersion:
#' `zi` and `dispersion` are formulas with no left side. They may have fixed terms, smooths and
#' offsets, and in [gpu_glmer()] group terms. As in glmmTMB, a `.` stands for the right side of
#' `formula` without its offsets.
#'
#' `zi` predicts the log odds of a certain 0. It is `~1` by default in the zero-inflated and hurdle
#' families. It makes a Poisson or a negative binomial zero-inflated, and adds a hurdle to a
#' truncated count, a Gamma or a lognormal. All but the lognormal must have the log link.
#'
#' `dispersion` predicts the log of the family's `sigma`, `shape`, `phi` or `reciprocal_dispersion`.
#' So a positive coefficient means more noise for `sigma`, and less for the other three. `~1` is the
#' same as `NULL`, and `~0` is an error.
#'
#' `predict()` gives these parts with `type = "zi"` and `type = "dispersion"`.
#'
#' @section Known standard errors:
#' `se` gives each row's `sigma` in the gaussian or student family with the identity link. The fit
#' then has no `sigma`, and can have no `dispersion`. For a random-effects meta-analysis, add a term
#' such as `(1 | study)`. To simulate or score new rows, `newdata` needs the standard errors too.
#'
#' @section Censoring:
#' In the gaussian, lognormal and Weibull families the response may be a [survival::Surv()].
#'
#' | Censoring | Response |
#' |---|---|
#' | Right | `Surv(time, event)` |
#' | Left | `Surv(value, is_exact, type = "left")` |
#' | Interval, or a mix | `Surv(lower, upper, type = "interval2")`, with `NA` for an open end |
#'
#' A censored row's likelihood is the probability of its interval. Predictions and simulations are
#' of the response without censoring. A status that is coded 1 and 2 keeps that coding in `newdata`.
#'
#' @section Smooths:
#' [`s()`][mgcv::s] and [`t2()`][mgcv::t2] are those of mgcv, which need not be attached. They take
#' its `k`, `bs` and `by`. For a curve for each level of a factor, write `f + s(x, by = f)`. A
#' smooth is not a group term, so a model with no `(1 | g)` is fitted by [gpu_glm()].
#'
#' The part of a smooth that has no penalty, such as a straight line, becomes fixed columns. The
#' coefficients of each penalty are normal around 0, with an SD that is estimated. That SD is the
#' root mean square, under the prior, of what they add to the linear predictor. To see the curve,
#' call `predict()` on a grid. `re.form = NA` leaves smooths in.
#'
#' @section Two terms on one factor:
#' As in lme4, `(x | g) + (w | g)` has two independent blocks of effects, each with an intercept. A
#' level's two intercepts add up, and the second is named `(Intercept).1`. For one intercept, write
#' `(x | g) + (0 + w | g)`. Two terms with the same columns are an error.
#'
#' @section The prior alone:
#' `prior_only = TRUE` ignores the likelihood, so `simulate()` and `posterior_predict()` show what
#' the priors imply. The data must still have a response, from which the default priors take their
#' scales. No prior may be flat.
#'
#' @section Names of parameters:
#' | Parameter | Name |
#' |---|---|
#' | A coefficient of `zi` | `zi_(Intercept)`, `zi_x` |
#' | A coefficient of `dispersion` | `sigma_x`, `shape_x`, `phi_x` or `reciprocal_dispersion_x` |
#' | A group SD in `zi` or `dispersion` | `sd[zi_g,(Intercept)]`, `sd[sigma_g,(Intercept)]` |
#' | A smooth's fixed column | `s(x)Fx1` |
#' | A smooth's SD | `sds[s(x)]`; with several penalties, `sds[t2(x,z).1]` and so on |
#' | A smooth's penalised coefficient | `s[s(x),1]` |
#'
#' A smooth in `zi` or `dispersion` has that prefix too, as in `sds[zi_s(x)]`. `ranef()` and
#' `VarCorr()` list the factor `g` of `zi` as `zi_g`.
#'
#' @section Default priors:
#' The coefficients of `zi` and `dispersion` are Student t. The slopes are centred on 0, and the
#' intercept's prior is for centred predictors. [gpu_glmer()] defines `r` and `s`.
#'
#' | Predictor | Degrees of freedom | Intercept's centre | Intercept's scale | Slope's scale |
#' |---|---|---|---|---|
#' | `zi` | 7 | 0 | 1.6 | `1 / r` |
#' | `reciprocal_dispersion`, a beta-binomial's `phi` | 7 | 0 | 2.5 | `1 / r` |
#' | `shape`, a beta's `phi` | 3 | 0 | 2.5 | `1 / r` |
#' | `sigma` | 3 | `log(s)` | 2.5 | `1 / r` |
#'
#' With a log or inverse link, `sigma` has the response's SD in place of `s`. `prior_zi` and
#' `prior_dispersion` replace these. Each takes one value, or one for each coefficient with the
#' intercept first.
#'
#' A smooth's SD is half Student t with 3 degrees of freedom and scale `2.5 * s`, which
#' `prior_smooth` replaces. Its fixed columns are slopes. In `zi` and `dispersion`, the priors of
#' smooths and of group terms are those of the mean with `s` and `e` equal to 1. `prior_covariance`
#' and `prior_smooth` apply to all three formulas.
#'
#' @section Limits:
#' * Group effects in different formulas are independent, even for the same factor.
#' * A factor has at most 20 columns of effects in one formula. Smooths do not count toward that.
#' * The smooths of one formula have at most 500 basis functions.
#' * `te()`, `ti()` and adaptive smooths have penalties that overlap, and are refused. So are a
#'   smooth's `id` and `sp`. mgcv places the knots.
#' * A `Surv()` cannot have start and stop times or several states, and cannot be used with `zi`.
#'
#' @seealso [regression_families], and `vignette("families", "gpubayes")`.
#' @examples
#' gpu_glm(count ~ spray, InsectSprays, poisson, zi = ~1, seed = 1)
#'
#' gpu_glm(dist ~ speed, cars, dispersion = ~speed, seed = 1)
#'
#' fit <- gpu_glm(Ozone ~ s(Temp), na.omit(airquality), "lognormal", seed = 1)
#' predict(fit, data.frame(Temp = c(60, 75, 90)))
#' @name regression_terms
NULL
