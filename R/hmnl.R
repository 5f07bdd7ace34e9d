#' Hierarchical multinomial logit
#'
#' Fits the model of choice-based conjoint analysis. In each task a respondent chooses an
#' alternative with probability proportional to `exp(x %*% beta)`. The respondents' coefficients
#' `beta` come from a multivariate normal population, or a mixture of them, whose mean may depend on
#' the respondents' covariates.
#'
#' @section Data:
#' `data` has a row for each alternative of each task, in any order; [choice_data()] makes it from
#' other layouts. Tasks may differ in size and respondents in their number of tasks. Task labels may
#' restart for each respondent. A missing value is an error. [gpubayes_data] says how the columns
#' are read.
#'
#' Attributes are coded by [model.matrix()] and the intercept is dropped, because it cancels within
#' a task. So a factor's first level is the baseline, with or without `0 +` or `- 1`. A `.` stands
#' for all columns but the response, `id`, `task`, `none` and the covariates. Other contrasts are
#' set with [C()] in the formula, and printing the fit shows the coding. There can be at most 512
#' coefficients, and 2,048 covariate effects.
#'
#' A declared `none` option gets a coefficient, `none`: its utility, where 0 is a product with every
#' factor at its baseline and every number at 0. If the other rows' dummies already set it apart, as
#' in [cameras], leave it as an ordinary row of zeros.
#'
#' @section Counts and shares:
#' The response may count how often each alternative was chosen, as in "of your next 10 purchases".
#' A task then has the likelihood of that many independent choices. Points out of 100 are not 100
#' choices, so for points or shares `task_weight` says how many choices a task is worth, such as 5.
#' Each task is scaled to that total. A larger weight gives narrower intervals, and shrinks the
#' respondents less. A none option needs a row, and an alternative can count at most 100,000 times.
#'
#' Numbers that look like ranks, codes, points or a slip among 0s and 1s are an error, unless
#' `task_weight = "counts"` says that they are counts. The model explains how the choices are
#' divided, and not how many there are. It does not suit ratings.
#'
#' @section Fixed coefficients:
#' All respondents share the coefficients of the terms in `fixed`. Each has a `mean[...]` and no SD,
#' correlations or covariate effects, and may have a sign or an order. A term that `formula` lacks
#' is added to it. `fixed = ~ none` fixes the none option. The default prior is that of a mean with
#' `tau` at 1.
#'
#' A coefficient is shared as the formula defines it. So a fixed `none` beside a varying price, or a
#' fixed `brand` in `brand * price`, is shared where the price is 0. Centre the price to share it at
#' a typical one.
#'
#' @section WTP space:
#' With `wtp_space = "price"`, a respondent's utility is `a * (x %*% w - price)`. The population of
#' `log(a)` and of the willingness to pay (WTP) `w` is normal (Train and Weeks, 2005), so WTP has no
#' long tail. The price must be a number with one slope, which varies.
#'
#' The parameters of the other coefficients, such as `mean[zoom]`, `sd[zoom]` and the effects of
#' covariates, are then in money, and `mean[price]` is the mean of `-a`. `coef()`, the kept
#' coefficients and [part_worths()] are still utilities, and [wtp()] gives each respondent's `w`. A
#' fixed term is shared in money.
#'
#' The default prior turns its units into money by the price slope of one logit for all respondents.
#' Its `tau` then has 0.5 degrees of freedom and a scale of 0.1, and also multiplies the priors of
#' effects and fixed coefficients. So only the data on price say how large the sums of money are.
#'
#' @section Many coefficients:
#' The population has a full covariance matrix, so with `k` coefficients its time for a sweep grows
#' as `k^3`, and each respondent's memory as `k^2`. At 300 coefficients a sweep of one chain takes
#' about a second of a CPU core, and the fit takes 0.36 MB for each respondent. So start with few
#' `draws`, and add more with [gpu_extend()].
#'
#' Above 128 coefficients the correlations are not among the parameters, because their draws would
#' take gigabytes. `fit$kept$covariances` still has the kept draws of the covariance. `print()` and
#' `plot()` then show the first 15 coefficients, and `summary()` has them all.
#'
#' @section Default prior:
#' The prior takes its scales from the design, so the answer does not depend on a number's units or
#' origin, or on a factor's baseline. The population's SDs are half Student t (Huang and Wand,
#' 2013), so an SD can reach 0. The levels of a factor have related scales, so one of them can
#' still vary much more than the rest. Adjacent dummies that exclude one another count as a factor.
#'
#' Call a coefficient's unit the size at which its attribute moves the utilities of two alternatives
#' apart by about 1. Each distinct value counts once in that, so a rare level has no wider a prior
#' than a common one, and extreme values of a number do not count. For a 0/1 feature the unit is
#' about 1.4.
#'
#' | Parameter | Prior |
#' |---|---|
#' | SD | About half Student t with `df` degrees of freedom and a scale of `tau` units |
#' | Correlation | Mean 0 and variance `1 / (df + 1)`, apart from what a shared baseline implies |
#' | Mean | Normal with mean 0 and an SD of `3 * tau` units |
#' | `tau^2` | Scaled inverse chi-squared with 12 degrees of freedom and a scale of 1 |
#' | Effect of one SD of a covariate | Normal with mean 0 and an SD of 1 unit |
#' | Components' weights | Dirichlet(`0.5 / components`), so that spare ones can be empty |
#'
#' Here `df` is 10, or three quarters of the number of coefficients if that is more. The global
#' scale `tau` is learnt from the data, so dozens of weak attributes do not inflate one another.
#' Each level of a factor, or item of a MaxDiff study, has a scale of its own about a common one.
#'
#' The levels of a large factor often vary together, as the products of one brand do. With 8 levels
#' or more, 50 respondents or more and one component, such patterns are first estimated from the
#' choices. The prior is centred on those that stand out, and not on independence. Intervals for the
#' SDs and correlations then leave out some of the patterns' own error. A pattern cannot be found if
#' no respondent sees a level twice, or if some level is hardly ever shown. Levels that combine
#' known attributes are best coded as those, such as `brand + size`.
#'
#' The `none` coefficient and main effects get these priors where the numbers are at their means.
#' The log of a signed coefficient is centred on the log of its unit, and has 0.7 in place of `tau`
#' units, with an SD of 2.1 for its mean. A mixture with signs halves those, and has a `df` of at
#' least 30. `fit$prior` holds the values, for the design times `fit$prior$centring`.
#'
#' A [prior_bayesm()] does not cover `orders`, `fixed` or `wtp_space`.
#'
#' @section Signs and orders:
#' The log of a signed coefficient's size is normal, and covariates act on that log. A sign on a
#' factor compares each level with the baseline. Warnings of class `gpubayes_signs` say if the data
#' seem to disagree with a sign or an order, or if a few huge draws swamp a posterior mean.
#'
#' `orders` instead makes a factor's part-worths fall or rise along its levels, for every respondent
#' in every draw. The size of each step between neighbouring levels is `s * log(1 + exp(b))` for a
#' normal `b`, so it can be close to 0 and has no long tail. The scales `s` share out the
#' attribute's unit. Results are reported under the factor's own contrasts, and it stays one
#' attribute. It cannot be in an interaction.
#'
#' In `brand * price`, a sign on `price` binds every brand's slope. A sign that cannot hold
#' everywhere, as in `price + I(price^2)` or `price * (brand + size)`, is an error. A
#' [prior_bayesm()] is then for the log of each brand's slope.
#'
#' With the default prior, a coefficient that would take up a change in a signed number's origin,
#' such as `none`, is normal where that number is at its mean, and where an ordered factor is at its
#' best level. Coefficients, means, SDs and correlations are still reported as the formula defines
#' them. The covariates' effects and the components in `fit$kept` describe the normal population
#' itself: each brand's log slope, each step's `b`, and `none` at the mean price. `fit$recoding`, if
#' there is one, is the matrix that takes those coefficients, once signed, to the formula's. Beside
#' a number, `none` cannot have a sign.
#'
#' @section Sampler:
#' Each sweep moves every respondent by Hamiltonian Monte Carlo, draws the population from its
#' conditional distribution, and then moves the population and the respondents together. Warm-up
#' adapts these moves. The same seed gives the same draws on the same device and instruction set,
#' with any number of threads. Ctrl-C stops the run.
#'
#' In a mixture, a sweep also moves respondents between components, and rescales each component with
#' its respondents. More components than the data need still mix more slowly than fewer, and much
#' more so under the defaults of [prior_bayesm()], where they also inflate the population's SDs.
#'
#' @param formula A formula. Its right side has the attributes. Its left side marks the chosen
#'   alternative of each task: 0 and 1, `FALSE` and `TRUE`, or a factor with two levels. Or it has
#'   counts or shares.
#' @param data A data frame, or a [gpu_shard()] of one.
#' @param id,task Strings: the columns of `data` that identify the respondent and the task.
#' @param covariates `NULL`, or a formula such as `~ age + income` of what describes a respondent.
#'   Each covariate is centred, and shifts the mean of every coefficient.
#' @param respondents `NULL`, or a data frame of covariates with a row for each respondent and the
#'   column `id`. Covariates that it lacks are taken from `data`. The default is the table that
#'   [choice_data()] attached, if any.
#' @param none `FALSE`; or `TRUE` if every task also offered "none", which has no row and was chosen
#'   where no row was; or a string, the 0/1 or logical column that marks the rows of that option,
#'   whose attributes are ignored.
#' @param components A whole number of normal components in the population, at most 32.
#' @param signs `NULL`, or a numeric vector such as `c(price = -1)`: 1 or -1 for each coefficient,
#'   or term, that must be positive or negative. An unnamed vector has -1, 0 or 1 for every
#'   coefficient.
#' @param prior `NULL` for the default, the result of [prior_bayesm()], or an earlier `fit$prior`.
#' @param keep `NULL`, or a whole number or `Inf`: the most draws of every respondent's coefficients
#'   to store, over all chains. [choice_shares()] and the other answers use them. The default is as
#'   many as fit in 128 MiB, up to 1,000; and if that is less, one from each chain within 512 MiB.
#'   Unlike bayesm's `keep`, it does not thin.
#' @param ... Must be empty. The arguments after it must be named in full.
#' @param orders `NULL`, or a numeric vector such as `c(price = -1)`: -1 for each factor whose
#'   part-worths must fall along its levels, and 1 for each whose part-worths must rise.
#' @param fixed `NULL`, or a formula such as `~ price` of the terms that do not vary between
#'   respondents.
#' @param wtp_space `NULL`, or a string: the price, in whose units the population is to be normal.
#' @param task_weight `NULL` for single choices or plain counts; a positive number of choices that
#'   each task's shares are worth; or `"counts"` to take any response as counts.
#' @param chains A whole number of chains, at most 4096.
#' @param warmup A whole number of sweeps that adapt the sampler and are discarded.
#' @param draws A whole number of draws to keep from each chain.
#' @param thin A whole number of sweeps for each kept draw.
#' @param seed A whole number, or `NULL` to take one from R's generator, as set by [set.seed()].
#' @param device,precision Strings that replace the settings of [gpu_options()] for this call.
#' @param progress `TRUE` or `FALSE`: show a progress bar if the run takes more than two seconds?
#' @param until_ess `NULL`, or a number: go on past `draws` until every parameter has this bulk and
#'   tail ESS, and an R-hat of at most 1.01.
#' @param max_draws A whole number: `until_ess` stops when each chain has this many draws. `NULL` is
#'   20 times `draws`.
#' @param checkpoint `NULL`, or the path of a file in which the run is saved as it goes, and from
#'   which the same call resumes. See [gpubayes_runs].
#' @param checkpoint_interval A number of seconds between saves. `NULL` is 60, or 40 times as long
#'   as the last save took.
#' @return A [gpubayes_fit] whose parameters are the population's means (`mean[price]`), standard
#'   deviations (`sd[price]`) and correlations (`cor[zoom,price]`), and the covariates' effects
#'   (`effect[age,price]`). The first three describe respondents with average covariates, over all
#'   components and on the coefficient's own scale. `coef()` gives a matrix of each respondent's
#'   posterior mean coefficients, its rows sorted and named by id.
#'
#'   `fit$kept` holds the stored draws: `coefficients` (draw by respondent by coefficient), and the
#'   components' `weights`, `means` and `covariances`, with the draw last and on the scale where
#'   they are normal. Components have the same labels in every draw, largest first; see
#'   [choice_segments()]. `fit$data` holds the columns that were used.
#' @references Huang, A. and Wand, M. P. (2013). Simple marginally noninformative prior
#'   distributions for covariance matrices. *Bayesian Analysis* 8, 439-452.
#'
#'   Train, K. and Weeks, M. (2005). Discrete choice models in preference space and
#'   willingness-to-pay space. In *Applications of Simulation Methods in Environmental and Resource
#'   Economics*, 1-16.
#' @seealso [part_worths()], [wtp()], [choice_shares()], [respondent_fit()],
#'   [predict.gpubayes_hmnl()] and `vignette("conjoint")`.
#' @examples
#' few <- transform(subset(cameras, id <= 60), none = price == 0)
#' fit <- gpu_hmnl(choice ~ zoom + wifi + price, few,
#'   none = "none", draws = 2000, precision = "single", seed = 1
#' )
#' fit
#' head(coef(fit))
#' @export
gpu_hmnl <- function(formula, data, id = "id", task = "task", covariates = NULL, respondents = NULL,
                     none = FALSE, components = 1, signs = NULL, prior = NULL, keep = NULL, ...,
                     orders = NULL, fixed = NULL, wtp_space = NULL, task_weight = NULL,
                     chains = 4, warmup = 1000, draws = 5000, thin = 1, seed = NULL,
                     device = NULL, precision = NULL, progress = interactive(),
                     until_ess = NULL, max_draws = NULL, checkpoint = NULL,
                     checkpoint_interval = NULL) {
  refuse_arguments(...names(), ...length(), gpu_hmnl, panel_advice)
  with_ranks(is_shard(data), device, {
    data <- own_part(data)
    plan <- sampling_plan(
      chains, warmup, draws, thin, seed, device, precision, progress, until_ess, max_draws,
      checkpoint, checkpoint_interval
    )
    components <- check_count(components, "components", most = max_components)
    keep <- check_keep(keep)
    prior <- check_prior(prior)
    task_weight <- check_task_weight(task_weight)
    with_released_reading(released = is_released(plan), {
      own <- choice_design(
        formula, data, id, task, none, all.vars(covariates), fixed, task_weight
      )
      covariates <- covariate_design(covariates, data, respondents, id, own$ids, "respondents")
    })
    choices <- as_whole(own)
    constraints <- read_constraints(choices, signs, orders, fixed, wtp_space)
    check_effects(covariates, sum(!constraints$is_fixed))
    population <- logit_population(
      prior, choices, constraints, covariates, components, is_released(plan)
    )
    fixed <- choices$names[constraints$is_fixed]
    price <- choices$names[constraints$price]
    description <- describe_model(
      "Hierarchical multinomial logit", formula,
      c(Respondents = length(choices$ids), tasks = length(choices$task_starts) - 1),
      choices, covariates, population$prior,
      c(
        describe_counts(choices), if (components > 1) paste("Population: a mixture of", components),
        describe_signs(constraints$signs), describe_orders(constraints$orders),
        describe_fixed(fixed, length(price) > 0), describe_wtp_space(price)
      ),
      fixed
    )
    record <- panel_record(description, own, covariates, population, keep, fixed)
    record$recoding <- population$recoding
    record$orders <- constraints$orders
    record$wtp_space <- if (length(price) > 0) price
    record$sampler$spread <- choices$spread
    run_sampler(hmnl_spec(record, own), plan)
  })
}

# Returns each coefficient's `signs` and whether it `is_fixed`, the `orders`, and the position of
# the `price` in WTP space.
read_constraints <- function(choices, signs, orders, fixed, wtp_space) {
  signs <- read_signs(signs, choices$coding)
  is_fixed <- read_fixed(fixed, choices$coding)
  price <- read_wtp_space(wtp_space, choices$coding, signs, is_fixed)
  signs[price] <- -1
  orders <- read_orders(orders, choices, signs)
  list(signs = signs, is_fixed = is_fixed, orders = orders, price = price)
}

# Each component adds a covariance matrix to every chain and every kept draw.
max_components <- 32

#' @rdname gpu_hmnl
#' @param object The result of `gpu_hmnl()`.
#' @export
coef.gpubayes_hmnl <- function(object, ...) {
  open_fit(object)$coefficients
}
