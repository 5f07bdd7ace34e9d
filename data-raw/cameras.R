# Writes data/cameras.rda from bayesm's `camera`. Run from the package's root.
utils::data("camera", package = "bayesm")
alternatives <- 5L

cameras <- do.call(rbind, lapply(seq_along(camera), function(id) {
  answers <- camera[[id]]
  task <- rep(seq_along(answers$y), each = alternatives)
  choice <- as.integer(answers$y[task] == seq_len(alternatives))
  data.frame(id, task, answers$X, choice, row.names = NULL)
}))
indicators <- setdiff(names(cameras), "price")
cameras[indicators] <- lapply(cameras[indicators], as.integer)

save(cameras, file = "data/cameras.rda", compress = "xz")
