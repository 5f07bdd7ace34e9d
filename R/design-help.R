#' How columns are read
#'
#' [gpu_glm()], [gpu_glmer()], [gpu_hlm()] and [gpu_hmnl()] read `data`, tables of covariates and
#' `newdata` by the same rules. A column's class is honoured whether or not its package is loaded.
#'
#' @section Text:
#' Spaces around text are ignored, and a blank is missing. Text that is not valid UTF-8 is read as
#' Windows-1252, with a warning. A predictor whose text looks like numbers or dates, such as
#' `"44%"`, is a factor, with a warning.
#'
#' Labels that differ only in case are an error in text. In a factor, such as genotypes `AA`, `Aa`
#' and `aa`, they are kept apart, with a warning.
#'
#' @section Levels and their order:
#' A factor keeps its order. Text is sorted as in English, in every locale: punctuation, digits,
#' and then letters whatever their case or accents. The first level is the baseline. A number's
#' label is the same for an integer and a double, and has a decimal point and no exponent. This
#' also holds for `factor()`, `ordered()` and `interaction()` in a formula.
#'
#' Ids above 2^53 lose digits as doubles, and get a warning. Read them as text or as `integer64`.
#'
#' @section SPSS and Stata files:
#' Missing codes are `NA`, and so are the same codes in `newdata`. Value labels are read by the
#' column's role:
#'
#' | Role | Reading |
#' |---|---|
#' | A predictor whose values all have labels | A factor of the labels, in the order of the codes |
#' | Any other predictor | Its codes |
#' | Within a call, as in `as.numeric(rating)` | Its codes; `==`, `!=` and `%in%` also take labels |
#' | A grouping factor | Groups named by their labels |
#' | `id` and `task` | Their codes |
#' | A binomial response | Its codes if they are 0 and 1, else its labels |
#' | A choice or `none` | The same, but labels that say that 0 is yes and 1 is no count first |
#' | Any other response | Its codes |
#'
#' In `newdata`, a predictor, a grouping factor or an id may have the codes or the labels.
#'
#' @section Dates and times:
#' New values are converted to the class, time zone and unit of the fitted column. A `Date` begins
#' at midnight in the fitted zone, and a `POSIXct` falls on the date that its own zone shows. Text
#' such as `"2024-03-05"` or `"2024-03-05 14:30"` is converted too. Plain numbers are an error.
#'
#' As groups, ids or levels, times are distinct to the microsecond. The label of a time that the
#' clock shows twice, when it is put back, ends in its offset from UTC.
#'
#' @section Long tables:
#' [gpu_hmnl()], [gpu_hlm()] and their predictions skip blank rows. They find the `id`, `task` and
#' `none` columns in any letter case. The choice and `none` may be 1 and 0, logical, or Yes and No.
#'
#' @section Conditions:
#' | Class | Kind | Cause |
#' |---|---|---|
#' | `gpubayes_labels` | Message | A labelled predictor is a factor |
#' | `gpubayes_new_levels` | Message | `newdata` has groups or ids that the fit lacks |
#' | `gpubayes_not_estimable` | Warning | A new row needs a coefficient that was dropped |
#' | `gpubayes_weights` | Warning | `weights` look like inverse variances or survey weights |
#'
#' A fit from version 0.5.0 reads data as that version did, so its results do not change.
#'
#' @examples
#' cars <- transform(mtcars, built = as.Date("1974-01-01") + 10 * seq_along(mpg))
#' fit <- gpu_glm(mpg ~ wt + built, cars, seed = 1)
#' predict(fit, data.frame(wt = 3, built = "1974-06-01"))
#' @name gpubayes_data
NULL
