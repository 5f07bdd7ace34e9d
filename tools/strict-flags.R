# Prints the line of Makevars that makes warnings errors in our code, but not in the headers of
# other packages.
headers <- sapply(c("Rcpp", "RcppArmadillo"), function(name) system.file("include", package = name))
cat("CXX17FLAGS = -O2 -Wall -Wextra -Werror", paste("-isystem", headers), "\n")
