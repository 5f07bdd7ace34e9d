#' The language of models written in R
#'
#' A function given to [gpu_sample()] may do anything with data alone. What depends on a parameter
#' may go through the functions on this page, which take R's arguments and give R's shapes.
#'
#' @section Functions:
#' | Kind | Functions |
#' |---|---|
#' | Arithmetic | `+ - * / ^ %% %/%`, comparisons and logic |
#' | Mathematics | the [Math][groupGeneric] group but `trigamma` |
#' | Special functions | `beta`, `lbeta`, `lfactorial`, `lchoose` |
#' | Links | `plogis`, `pnorm`, `qlogis`, `qnorm` |
#' | Distributions | the univariate `d` and `p` functions of [gpu_distributions] |
#' | Multivariate | [gpu_dmvnorm()], [gpu_dmvt()], [gpu_ddirichlet()], [gpu_dmultinom()] |
#' | Matrix densities | [gpu_dWishart()], [gpu_dinvWishart()], [gpu_dlkj()], [gpu_dlkj_cholesky()] |
#' | Summaries | `sum`, `mean`, `prod`, `min`, `max`, `any`, `all`, [gpu_log_sum_exp()] |
#' | Statistics | `sd`, `var`, `cov`, `cor`, `cov2cor`, `weighted.mean`, `scale` |
#' | Distances | `dist`, `mahalanobis` |
#' | Margins | `rowSums`, `colSums`, `rowMeans`, `colMeans`, `apply`, `sweep` |
#' | Groups | `rowsum`, `tapply`, `ave` |
#' | Choices | `ifelse`, `pmin`, `pmax` |
#' | Vectors | `c`, `rep`, `rev`, `diff`, `head`, `tail`, `append`, `length`, `names` |
#' | Indexing | `[` and `[<-` with indices from data, `lower.tri` or `upper.tri` |
#' | Shapes | `matrix`, `array`, `as.matrix`, `cbind`, `rbind`, `t`, `aperm`, `drop`, `dimnames` |
#' | Patterns | `diag`, `diag<-`, `toeplitz`, `outer`, `%o%`, `kronecker`, `%x%` |
#' | Products | `%*%`, `crossprod`, `tcrossprod` |
#' | Factors | `chol`, `chol2inv`, `solve`, `forwardsolve`, `backsolve`, `determinant`, `det` |
#' | Tables and curves | `data.frame`, for `$`, `[[` and [gpu_ode()]; a function from `approxfun` |
#' | Differential equations | [gpu_ode()] |
#' | Programs | your own functions, loops over data, `lapply`, `sapply`, `Map`, `Reduce` |
#'
#' Anything else, such as `if` on a parameter, is an error that names the call, even within
#' [tryCatch()] or [try()]. Only `sum`, `mean` and the sums and means of margins have `na.rm`.
#'
#' An `ifelse()` whose test depends on a parameter must leave the density continuous, as a hinge
#' does. The gradient cannot see a jump, so the chains cross one slowly or not at all. For a change
#' point, sum over its positions with [gpu_log_sum_exp()], or smooth the step with `plogis()`.
#'
#' The traced density is compared with the function's plain value at several points before sampling,
#' and afterwards at draws in the bulk and the tails. A difference is an error, or a warning of
#' class `gpubayes_trace` if R's own rounding may explain it.
#'
#' @section Distributions:
#' They go by their `stats` or their `gpu_` names, and have no `ncp`. `dmvnorm` and `dmvt` of the
#' mvtnorm package work too. Any argument may depend on a parameter, except a count. The only
#' quantile functions are `qnorm` and `qlogis`.
#'
#' For censoring and truncation, use a `p` function with `lower.tail` and `log.p = TRUE`, which
#' keeps its digits in both far tails. So do `log(p)`, `1 - p` and `log1p(-p)`, where `p` is the
#' function's own result and not an indexed part of it.
#'
#' A difference of two probabilities, as in `log(pnorm(upper) - pnorm(lower))` for an ordered or
#' rounded outcome, is taken in the tail in which they are small. So it keeps its digits where R's
#' own would cancel. That holds for every `p` function, and for indexed parts, as in
#' `diff(c(0, p, 1))`, down to differences of about 1e-300. For whole results of `pnorm` or of
#' `plogis`, the logarithm has no such limit.
#'
#' In the gamma and beta families, which include `pt`, `pf`, `ppois`, `pbinom` and `pnbinom`, a
#' shape or degrees of freedom must be positive. Its derivative is a finite difference, good to
#' about 1e-8, which costs four more evaluations.
#'
#' A multivariate density takes many observations as a matrix, and factorises the scale once for all
#' of them. If a parameter is already a Cholesky factor, give it as `cholesky`. For a categorical
#' outcome `y`, write `log(prob[y])`.
#'
#' @section Matrices:
#' Where `chol()` meets a matrix that is not positive definite, or `solve()` one that is singular,
#' the density is not finite and the sampler rejects the point. `chol()` has no `pivot`, `cor()` has
#' only Pearson's method, and `dist()` has the Euclidean, maximum, Manhattan and Minkowski
#' distances, with a gradient of 0 between equal points. At an exactly singular matrix, `det()` is 0
#' and its gradient is `NaN`.
#'
#' A product with a data matrix that is mostly zeros, and up to 16 columns of parameters, costs only
#' as much as its other elements. The matrix is held in full while the model is traced.
#'
#' `apply()` takes all rows or columns at once if its function is `sum`, `mean`, `prod`, `min`,
#' `max`, `sd`, `var` or `gpu_log_sum_exp`. So do `tapply()` and `ave()` with `sum` or `mean`. Any
#' other function is traced once for each row or group.
#'
#' @section Loops:
#' Tracing takes time for each iteration of `for`, so write loops over more than a few thousand
#' rows as arithmetic on vectors. A model may have 2,000,000 operations. On the GPU it may have
#' 20,000 after its loops are vectorised.
#'
#' Write a recursion, such as a hidden Markov model, a Kalman filter or an integrator, with
#' `Reduce(f, x, init, right, accumulate)`. It becomes one loop however many steps it has, where
#' `for` is unrolled. The state may be a number, a vector, a matrix or a nested list of these, and
#' must keep its form after the first few steps. `x` may be data, parameters, a list of rows, or
#' positions that `f` uses as in `y[t - 1]`, `X[t, ]` and `beta[group[t]]`. `f` may branch on data,
#' as in `if (is.na(y[t]))`, in up to 32 ways; every step then computes every branch. With
#' `accumulate = TRUE`, a scalar state gives a vector, which is much faster to trace than the list
#' that any other state gives.
#'
#' A `Reduce()` is unrolled, with the same result, if it has fewer than about 16 steps, if its state
#' grows, if `f` changes anything outside itself (as with `<<-`), if `f` chooses by step among more
#' than 128 elements of the state, or if the data of all its steps would not fit in memory together.
#' Of two that are nested, only one is a loop. When 2,000 steps or more are unrolled, a message of
#' class `gpubayes_unrolled` gives the reason.
#'
#' Functions may be kept in lists and environments, in `data` too, or named by a string, as in
#' `do.call("dnorm", ...)`. `vapply()`, `mapply()`, `Filter()`, `Vectorize()`, `match.fun()` and
#' `get()` work too.
#' @examples
#' # Survival times, of which the last two are censored.
#' survival <- function(shape, scale, time, died) {
#'   sum(dweibull(time[died], shape, scale, log = TRUE)) +
#'     sum(pweibull(time[!died], shape, scale, lower.tail = FALSE, log.p = TRUE)) +
#'     sum(dlnorm(c(shape, scale), log = TRUE))
#' }
#' gpu_sample(
#'   survival,
#'   parameters = list(shape = parameter(lower = 0), scale = parameter(lower = 0)),
#'   data = list(time = c(0.4, 0.9, 1.1, 1.6, 2, 2), died = 1:6 <= 4),
#'   seed = 1
#' )
#' @name gpu_language
NULL
