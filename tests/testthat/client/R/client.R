client_values <- function(x) .Call("client_values", x, PACKAGE = "gpubayesclient")
