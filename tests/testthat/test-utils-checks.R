test_that("a missing name is refused like any other", {
  refused <- function(code, text) expect_error(code, text, class = "gpubayes_error")
  refused(quiet_fit(few_cameras, id = NA_character_), "`id` must be the name of a column, not NA")
  refused(quiet_fit(few_cameras, signs = setNames(1, NA)), "`signs` names `NA`")
  refused(gpu_glm(mpg ~ wt, mtcars, prior = prior_normal(setNames(1, NA))), "names `NA`")
  expect_identical(did_you_mean("prize", c(NA, "price")), "\nDid you mean `price`?")
})

test_that("options are matched as by match.arg(), and listed as they are spelt", {
  options <- c("salt and pepper", "sugar", "oil")
  expect_identical(check_option("su", "x", options), "sugar")
  expect_identical(match_choice(options, "x", options), "salt and pepper")
  expect_identical(match_choice(NULL, "x", options), "salt and pepper")
  for (bad in list("s", NA, 1, options[1:2])) {
    expect_error(match_choice(bad, "x", options), "\"salt and pepper\", \"sugar\" or \"oil\"")
  }
  expect_error(check_option(NULL, "x", options), "not NULL")
})
