fruit <- c("apple", "banana", "cherry", "dried fig")
fruit_sets <- data.frame(id = 7, task = 1:2, a = c(4, 2), b = c(1, 3), c = c(2, 4), best = 2:3,
  worst = 4
)

convert_sets <- function(data, ...) choice_data(data, "maxdiff", items = c("a", "b", "c"), ...)

test_that("the worst is chosen from the rest, with utilities negated", {
  labels <- c("1 best", "1 worst", "2 best", "2 worst")
  want <- data.frame(
    id = 7, task = factor(rep(labels, c(3, 2, 3, 2))),
    banana = c(0, 0, 1, 0, 0, 1, 0, 0, -1, 0), cherry = c(0, 0, 0, 0, 0, 0, 1, 0, 0, 0),
    dried.fig = c(1, 0, 0, -1, 0, 0, 0, 1, 0, -1), choice = c(0, 0, 1, 1, 0, 0, 1, 0, 0, 1)
  )
  expect_long(convert_sets(fruit_sets[2:1, ], levels = fruit), want)
  positions <- transform(fruit_sets, best = 3:2, worst = c(1, 3))
  expect_long(convert_sets(positions, levels = fruit), want)
  worded <- fruit_sets
  worded[3:7] <- lapply(worded[3:7], function(x) fruit[x])
  expect_long(convert_sets(transform(worded, best = toupper(best))), want)
  expect_named(convert_sets(worded, levels = rev(fruit))[3:5], fruit[3:1])
  expect_long(
    convert_sets(worded[-7], worst = FALSE), droplevels(want[grepl("best", want$task), ])
  )

  design <- data.frame(Version = 3, Set = 1:2, fruit_sets[3:5])
  answers <- data.frame(id = 7, Version = 3, MD1_b = 2, MD1_w = 4, MD2_b = 3, MD2_w = 4, age = 40)
  convert <- function(x, ...) convert_quietly(x, "maxdiff", design = design, levels = fruit, ...)
  expect_long(convert(answers), want)
  expect_equal(attr(convert(answers), "respondents"), data.frame(id = 7, age = 40))
  expect_error(convert(rev(answers)), "`MD1_w` would be read as a best pick")
  expect_long(convert(rev(answers), best = c("MD1_b", "MD2_b"), worst = c("MD1_w", "MD2_w")), want)
})

test_that("an error in MaxDiff data names its cause", {
  spoil <- function(...) convert_sets(set_cell(fruit_sets, 2, ...))
  expect_error(spoil("best", 9), "\"7\", task 2 has 9 in `best`.*no such item")
  expect_error(spoil("best", 4), "`worst` \\(row 2.*also the best")
  expect_error(spoil("c", 2), "`c` \\(row 2.*twice")
  expect_message(spoil("worst", NA), "task 2 worst")
  expect_error(convert_sets(fruit_sets, levels = fruit[1:3]), "`levels` has no such item")
  expect_error(choice_data(fruit_sets, "maxdiff"), "either `design`")
  either <- data.frame(id = 1, a = 3, b = 1, c = 2, best = 1, worst = 2)
  expect_error(convert_sets(either), "Say which in `picks`")
  expect_equal(convert_sets(either, picks = "position")$choice, c(1, 0, 0, 1, 0))
  expect_equal(convert_sets(either, picks = "item")$choice, c(0, 1, 0, 0, 1))
  expect_equal(convert_sets(set_cell(either, 1, c("a", "c", "worst"), list(3, NA, 3)))$choice, 0:1)
})

test_that("a fit gives every item its score", {
  withr::local_seed(1)
  utility <- c(0, 1, -1, 2)
  sets <- t(replicate(1200, {
    shown <- sample(4, 3)
    best <- sample(shown, 1, prob = exp(utility[shown]))
    rest <- setdiff(shown, best)
    c(shown, best, sample(rest, 1, prob = exp(-utility[rest])))
  }))
  colnames(sets) <- c("a", "b", "c", "best", "worst")
  long <- convert_sets(data.frame(id = 1:2, sets), levels = fruit)
  fit <- quiet_fit(long, warmup = 100, draws = 100)
  scores <- coef(fit) %*% t(attr(long, "items"))
  expect_identical(colnames(scores), fruit)
  expect_lt(max(abs(colMeans(scores) - utility)), 0.25)
})
