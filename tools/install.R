source("tools/library.R")
quit(status = tools::Rcmd(c("INSTALL", "-l", shQuote(writable_library()), ".")))
