far_rows <- withr::with_seed(1, data.frame(
  id = rep(1:20, each = 10), year = runif(200, 2000, 2020), share = runif(200), w = rnorm(200),
  f = gl(2, 1, 200), y = rnorm(200)
))

columns_kept <- function(formula, data, kind = "normal") {
  x <- model.matrix(formula, data)
  colnames(x)[useful_columns(x, design_moments(x, colnames(x)[1] == "(Intercept)"), kind)]
}

test_that("a column that is collinear only for lack of centring is refused, not dropped", {
  cubic <- y ~ year + I(year^2) + I(year^3)
  recent <- transform(far_rows, year = 2015 + 5 * share)
  expect_error(gpu_glm(cubic, recent), "because `year` varies little.*\nCentre it")
  expect_error(columns_kept(cubic, recent, "horseshoe"), "because `year` varies little")
  for (span in c(1, 60, 600)) {
    data <- transform(far_rows, t = 1.7e9 + span * share)
    for (formula in c(~ t * f, ~ t * w, ~ 0 + f + t, ~ t + I(t^2))) {
      expect_error(columns_kept(formula, data), "because `t` varies little")
    }
    expect_error(columns_kept(~ f / t, data), "because `f1:t` varies little")
    expect_error(columns_kept(~ w + w:t, data), "because a variable varies little")
  }
  expect_length(columns_kept(cubic, transform(far_rows, year = year - 2000)), 4)
})

test_that("uncentred columns that are accepted give the results of centred ones", {
  compare <- function(formula, spans, origin) {
    sum(vapply(spans, function(span) {
      data <- transform(far_rows, t = span * share, y = y + 80 * (share - 0.5)^3 + 6 * share * w)
      last <- function(data) as.matrix(brief_regression(formula, data, draws = 250))[, 4]
      got <- tryCatch(last(transform(data, t = t + origin)), gpubayes_error = conditionMessage)
      if (is.character(got)) {
        expect_match(got, "because `t` varies little")
        return(FALSE)
      }
      want <- last(data)
      expect_lt(abs(mean(got) - mean(want)), 0.2 * sd(want))
      expect_equal(sd(got) / sd(want), 1, tolerance = 0.15)
      TRUE
    }, logical(1)))
  }
  expect_gte(compare(y ~ t + I(t^2) + I(t^3), c(10, 15, 20, 25), 2000), 3)
  expect_gte(compare(y ~ t * w, c(600, 1800, 3600, 20000), 1.7e9), 2)
})

test_that("a redundant column is dropped at any origin, and after rounding", {
  data <- transform(far_rows, start = 1.7e9 + 600 * share, length = 60 * w)
  data <- transform(data, end = signif(start + length, 15), total = signif(share + w, 8))
  dropped <- function(formula, name) {
    expect_message(columns_kept(formula, data), paste0("Dropping `", name), fixed = TRUE)
  }
  dropped(~ start + length + end, "end")
  dropped(~ start + I(start / 86400), "I(start/86400)")
  dropped(~ start + I(start - 1.7e9), "I(start - 1.7e+09)")
  dropped(~ year + I(year^2) + I((year - 2010)^2), "I((year - 2010)^2)")
  dropped(~ year * f + I(year * (f == 1)), "year:f2")
  dropped(~ year + share + w + total, "total")
})

test_that("a released checkpoint keeps the columns that it began with", {
  recent <- transform(far_rows, year = 2015 + 5 * share)
  expect_message(
    kept <- with_released_reading(columns_kept(~ year + I(year^2) + I(year^3), recent)),
    class = "gpubayes_redundant"
  )
  expect_identical(kept, c("(Intercept)", "year", "I(year^2)"))
})

test_that("the hierarchical models name an uncentred variable too", {
  cubic <- y ~ year + I(year^2) + I(year^3)
  expect_error(gpu_hlm(cubic, far_rows), "because `year` varies little")
  expect_error(gpu_hlm(y ~ year + I(year - 2000), far_rows), "are redundant")
  units <- far_rows[!duplicated(far_rows$id), c("id", "year")]
  expect_error(
    gpu_hlm(y ~ w, far_rows[c("id", "y", "w")], covariates = cubic[-2], units = units),
    "because `year` varies little"
  )
  survey <- transform(small_survey, price = price + 1500)
  survey$choice[1:3] <- 0
  expect_error(
    gpu_hmnl(choice ~ brand + price + I(price^2), survey, none = TRUE),
    "because `price` varies little"
  )
  expect_error(gpu_hmnl(choice ~ price + I(price / 3), survey, none = TRUE), "are redundant")
})
