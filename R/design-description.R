# This file describes in words how a fit coded its data.

# Returns lines of text for the coding of choices, covariates or units.
describe_coding <- function(coding) {
  variables <- names(predictors(coding$terms))
  products <- attr(coding$terms, "term.labels")[attr(coding$terms, "order") > 1]
  c(
    sprintf("%s: %s", variables, vapply(variables, describe_variable, character(1), coding)),
    sprintf("%s: interaction", products),
    if (isTRUE(coding$none)) "none: an option in every task, chosen where no row is",
    if (is.character(coding$none)) paste0("none: the rows marked in `", coding$none, "`"),
    if (!is.null(coding$response_levels)) {
      paste0(deparse1(coding$terms[[2]]), ": \"", coding$response_levels[2], "\" means chosen")
    }
  )
}

describe_variable <- function(name, coding) {
  class <- attr(coding$terms, "dataClasses")[[name]]
  levels <- if (class == "logical") c("FALSE", "TRUE") else coding$levels[[name]]
  if (!is.null(levels)) {
    return(describe_levels(name, levels, coding))
  }
  if (startsWith(class, "nmatrix.") && class != "nmatrix.1") {
    return(paste(sub("nmatrix.", "", class, fixed = TRUE), "columns"))
  }
  number <- function(x) vapply(x, format, character(1), digits = 4, scientific = 8)
  range <- coding$ranges[[name]]
  paste0(
    "linear", if (!is.null(range)) paste0(", ", paste(number(range), collapse = " to ")),
    if (name %in% names(coding$centre)) paste(", centred at", number(coding$centre[[name]]))
  )
}

describe_levels <- function(name, levels, coding) {
  contrast <- coding$contrasts[[name]]
  if (identical(unname(contrast), "contr.treatment")) {
    # Without an intercept, the first factor has a coefficient for every level.
    label <- deparse1(predictors(coding$terms)[[name]], backtick = TRUE)
    if (!paste0(label, levels[1]) %in% coding$names) levels[1] <- paste(levels[1], "(baseline)")
    return(toString(levels))
  }
  known <- c(contr.poly = "polynomial", contr.sum = "sum-to-zero", contr.helmert = "Helmert")
  kind <- if (is.character(contrast)) c(known[names(known) == contrast], contrast)[1] else "custom"
  paste0(toString(levels), " (", kind, " contrasts)")
}
