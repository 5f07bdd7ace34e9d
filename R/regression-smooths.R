# Codes smooth terms with mgcv's bases.
#
# A smooth becomes fixed columns for the functions that its penalties leave alone, and a block of
# basis columns for each penalty. The coefficients of a block are independent normal with one SD
# (Wood, "Generalized Additive Models", 2017, section 5.8).

# Each sweep factorises a matrix of the order of the whole basis, once for each block.
max_basis_columns <- 500

# Returns which of the `addends` from summands() are smooths.
find_smooths <- function(addends, scope) {
  used <- intersect(c("s", "t2", "te", "ti"), all.names(formula_of(addends$calls)))
  special <- Filter(function(name) is_special_term(name, scope), used)
  names <- c(special, paste0("mgcv::", used, recycle0 = TRUE))
  if (length(names) == 0) {
    return(logical(length(addends$calls)))
  }
  contains <- function(x) {
    is.call(x) && (is_call_to(x, names) || any(vapply(as.list(x)[-1], contains, NA)))
  }
  is_smooth <- addends$added & vapply(addends$calls, is_call_to, NA, names)
  for (call in Filter(contains, addends$calls[!is_smooth])) {
    fail(
      "`", deparse1(call), "` has a smooth inside it. Add each smooth to the formula by itself.\n",
      "For a curve for each level of a factor, write `f + s(x, by = f)`."
    )
  }
  is_smooth
}

# Returns the term's `label`, mgcv's `spec` of it, and the calls of its `variables`, which mgcv
# knows as its `terms`.
read_smooth <- function(call, scope) {
  label <- deparse1(call)
  kind <- sub("^mgcv::", "", deparse1(call[[1]]))
  if (kind %in% c("te", "ti")) {
    fail("`", label, "` has penalties that overlap, so it cannot be fitted.\nUse t2().")
  }
  call[[1]] <- getExportedValue("mgcv", kind)
  spec <- with_smooth_errors(eval(call, scope), label)
  if (!is.null(spec[["id"]]) || !is.null(spec[["sp"]])) {
    fail(
      "`", label, "` sets `id` or `sp`, but each smooth's penalty is estimated.\nLeave that out."
    )
  }
  terms <- unique(c(spec$term, setdiff(spec$by, "NA")))
  list(label = label, spec = spec, terms = terms, variables = name_calls(lapply(terms, str2lang)))
}

with_smooth_errors <- function(code, label) {
  tryCatch(code, error = function(error) {
    fail("The smooth `", label, "` cannot be made: ", conditionMessage(error))
  })
}

# Returns the table that mgcv reads. `names` are those in the `frame` of its `terms`.
smooth_data <- function(frame, names, terms) {
  columns <- lapply(frame[names], function(x) {
    if (is.logical(x)) x <- factor(x, c(FALSE, TRUE))
    if (is.factor(x)) x else as.double(unclass(x))
  })
  as_table(stats::setNames(columns, terms), length(columns[[1]]))
}

# Returns a layout's `smooths`. Each has mgcv's `basis`, the `transform` of its matrix, the `fixed`
# names of the first columns that this gives, and the `sizes` of the blocks that follow, which are
# named by their SDs.
learn_smooths <- function(smooths, frame) {
  learnt <- join_lists(lapply(smooths, function(smooth) {
    names <- names(smooth$variables)
    check_smooth_variables(frame[names], smooth)
    data <- smooth_data(frame, names, smooth$terms)
    bases <- with_smooth_errors(
      mgcv::smoothCon(smooth$spec, data, absorb.cons = TRUE, modCon = 3), smooth$label
    )
    check_basis_width(sum(vapply(bases, function(basis) ncol(basis$X), 1)), smooth$label)
    lapply(bases, function(basis) {
      parts <- separate_penalties(basis, smooth$label)
      basis[c("X", "S")] <- NULL
      c(parts, list(basis = basis, variables = names, terms = smooth$terms))
    })
  }))
  check_basis_width(sum(smooth_sizes(learnt)), NULL)
  labels <- vapply(learnt, function(smooth) smooth$basis$label, "")
  if (anyDuplicated(labels) > 0) {
    fail("The smooth `", labels[anyDuplicated(labels)], "` is there twice.")
  }
  learnt
}

# Refuses what is sure to be too wide before mgcv builds it.
check_smooth_variables <- function(values, smooth) {
  if (any(vapply(values, NCOL, 1) > 1)) {
    fail("The variables of `", smooth$label, "` must each be one column.")
  }
  is_curve <- inherits(smooth$spec, c("re.smooth.spec", "fs.smooth.spec", "mrf.smooth.spec"))
  is_factor <- vapply(values, is.factor, NA) & smooth$terms != smooth$spec$by
  if (any(is_factor) && !is_curve && is.null(smooth$spec$margin)) {
    fail(
      "`", names(values)[is_factor][1], "` is a factor or text, but `", smooth$label,
      "` needs numbers.\nFor a curve for each of its levels, give it as `by`."
    )
  }
  dimensions <- vapply(smooth$spec$margin %||% list(smooth$spec), `[[`, 1, "bs.dim")
  check_basis_width(
    prod(pmax(vapply(values, nlevels, 1L), 1), pmax(dimensions - 1, 1)), smooth$label
  )
}

check_basis_width <- function(count, label) {
  if (count > max_basis_columns) {
    fail(
      if (is.null(label)) "The smooths have " else paste0("`", label, "` has "), big_number(count),
      " or more basis functions; the limit is ", max_basis_columns,
      ".\nLower `k`. For the effects ",
      "of many groups, use a term such as `(1 | g)`."
    )
  }
}

# A block is scaled so that its SD is the root mean square of its function under the prior.
separate_penalties <- function(basis, label) {
  # The ranges of penalties that do not overlap are orthogonal to well within this.
  tolerance <- 1e-6
  spectra <- Map(function(penalty, rank) {
    spectrum <- eigen(penalty, symmetric = TRUE)
    list(
      vectors = spectrum$vectors[, seq_len(rank), drop = FALSE],
      values = spectrum$values[seq_len(rank)]
    )
  }, basis$S, basis$rank[seq_along(basis$S)])
  ranges <- do.call(cbind, c(list(matrix(0, ncol(basis$X), 0)), lapply(spectra, `[[`, "vectors")))
  if (any(abs(crossprod(ranges) - diag(ncol(ranges))) > tolerance)) {
    fail("`", label, "` has penalties that overlap, so it cannot be fitted.\nUse another `bs`.")
  }
  used <- basis$X[rowSums(basis$X != 0) > 0, , drop = FALSE]
  blocks <- lapply(spectra, function(spectrum) {
    block <- spectrum$vectors / along_rows(sqrt(spectrum$values), spectrum$vectors)
    block / sqrt(mean(rowSums((used %*% block)^2)))
  })
  free <- qr.Q(qr(ranges), complete = TRUE)[, seq_len(nrow(ranges)) > ncol(ranges), drop = FALSE]
  free <- free / along_rows(sqrt(colMeans((used %*% free)^2)), free)
  numbers <- if (length(blocks) > 1) paste0(".", seq_along(blocks))
  list(
    transform = do.call(cbind, c(list(free), blocks)),
    fixed = sprintf("%sFx%d", basis$label, seq_len(ncol(free))),
    sizes = stats::setNames(
      vapply(blocks, ncol, 1L), paste0(basis$label, numbers)[seq_along(blocks)]
    )
  )
}

smooth_sizes <- function(smooths) {
  unlist(lapply(smooths, `[[`, "sizes"))
}

# Returns the smooths' `fixed` columns and their `basis` columns, for the rows of a frame.
smooth_columns <- function(smooths, frame) {
  parts <- lapply(smooths, function(smooth) {
    data <- smooth_data(frame, smooth$variables, smooth$terms)
    x <- mgcv::PredictMat(smooth$basis, data) %*% smooth$transform
    is_fixed <- seq_len(ncol(x)) <= length(smooth$fixed)
    list(
      fixed = `colnames<-`(x[, is_fixed, drop = FALSE], smooth$fixed),
      basis = x[, !is_fixed, drop = FALSE]
    )
  })
  lapply(c(fixed = "fixed", basis = "basis"), function(part) {
    do.call(cbind, lapply(parts, `[[`, part))
  })
}
