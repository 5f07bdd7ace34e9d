test_that("labels are in the order of a dictionary, whatever the locale", {
  sorted <- c(
    "_x", "10", "9", "a b", "a-b", "a1", "aa", "Aa", "AA", "adidas", "eBay", "ecole", "\u00e9cole",
    "\u00c9cole", "Eden", "Nike", "\u00d6l", "Puma", "\u0430", "\u0411"
  )
  unmarked <- `Encoding<-`(rev(sorted), "unknown")
  expect_identical(levels(label_factor(rev(sorted))), sorted)
  withr::local_locale(LC_COLLATE = "C", LC_CTYPE = "C")
  expect_identical(levels(label_factor(clean_labels(unmarked, "x", "keep"))), sorted)
})

test_that("no option, locale or type of number changes a design", {
  land <- plots_of_land()
  land$brand <- c(a = "adidas", b = "Nike", c = "eBay", d = "Puma")[land$h]
  land$n <- 100000L * (1L + land$flag)
  designs <- function(data) {
    fixed <- y ~ brand + factor(n) + cut(x, 2) + relevel(factor(s), "0.5")
    grouped <- y ~ as.factor(brand) + (1 | n:s) + (1 | interaction(brand, n)) + (1 | paste(n, s))
    list(
      design_of(fixed, data)$x, design_of(grouped, data)[c("x", "y", "groups")],
      unit_design(fixed, data, "n")[c("ids", "names", "covariance")]
    )
  }
  want <- designs(land)
  expect_identical(
    colnames(want[[1]])[2:5], c("brandeBay", "brandNike", "brandPuma", "factor(n)200000")
  )
  expect_identical(want[[2]]$groups$`n:s`$levels[2], "100000:100000")
  expect_identical(want[[2]]$groups$`interaction(brand, n)`$levels[2], "eBay.100000")
  withr::local_options(OutDec = ",", scipen = -3)
  withr::local_collate("C")
  expect_identical(designs(transform(land, n = as.double(n))), want)
})
