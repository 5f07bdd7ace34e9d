# This file has data sets of the bayesm package, in our layout. reference/bayesm.R fits the same
# tables.
bayesm_data <- function(name) {
  found <- new.env()
  utils::data(list = name, package = "bayesm", envir = found)
  found[[name]]
}

# Returns paired comparisons of credit cards: each row's differences against a row of zeros.
bank_tables <- function() {
  bank <- bayesm_data("bank")
  pairs <- bank$choiceAtt
  pairs$task <- seq_len(nrow(pairs))
  zeros <- pairs
  zeros[3:16] <- 0
  zeros$choice <- 1 - pairs$choice
  list(data = rbind(pairs, zeros)[order(rep(pairs$task, 2)), ], respondents = bank$demo)
}

# Returns purchases of the four best-selling margarines, by households with at least five of them.
margarine_tables <- function() {
  margarine <- bayesm_data("margarine")
  brands <- c(1, 2, 4, 5)
  bought <- margarine$choicePrice[margarine$choicePrice$choice %in% brands, ]
  bought <- bought[stats::ave(bought$hhid, bought$hhid, FUN = length) >= 5, ]
  data <- data.frame(
    id = rep(bought$hhid, each = 4), task = rep(seq_len(nrow(bought)), each = 4),
    brand = factor(brands), price = log(c(t(bought[2 + brands]))),
    choice = rep(bought$choice, each = 4) == brands
  )
  demos <- margarine$demos
  list(
    data = data,
    respondents = data.frame(id = demos$hhid, income = log(demos$Income), size = demos$Fam_Size)
  )
}

# Returns weekly sales of sliced cheese, with each retailer's mean display activity as a covariate.
cheese_table <- function() {
  cheese <- bayesm_data("cheese")
  cheese$promoter <- stats::ave(cheese$DISP, cheese$RETAILER)
  cheese
}
