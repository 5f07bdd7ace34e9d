# This file joins the columns of one attribute of wide data.

# Returns one attribute's values for the alternatives on offer, task by task.
stack_alternatives <- function(columns, name, sheet, offered) {
  given <- which(!is.na(columns))
  for (j in given) {
    # A placeholder for an alternative that was not offered, such as "-", is not a value.
    rows <- replace(seq_len(ncol(offered)), !offered[j, ], NA)
    sheet$columns[[columns[j]]] <- take_rows(sheet$columns[[columns[j]]], rows)
    refuse_cells(
      sheet, offered[j, ] & is_blank(sheet$columns[[columns[j]]]), columns[j],
      "Fill it in, or say in `available` that the alternative was not offered."
    )
  }
  own <- columns[given]
  sheet$columns[own] <- labelled_parts(sheet$columns[own], name)
  sheet$columns[own] <- to_common_time_unit(sheet$columns[own], name, anyNA(columns))
  parts <- lapply(sheet$columns[own], function(x) {
    # Such a placeholder turns a column of numbers into text or a factor.
    stray <- is.factor(x) && anyNA(parse_numbers(levels(x))) && !anyNA(parse_numbers(x[!is.na(x)]))
    if (stray) parse_numbers(x) else numbers_if_all(x)
  })
  is_text <- vapply(parts, function(x) is.character(x) || is.factor(x), logical(1))
  is_number <- !is_text & !vapply(parts, function(x) all(is.na(x)), logical(1))
  has_words <- function(x) anyNA(parse_numbers(unique(x[!is.na(x)])))
  if (!any(is_text) || (any(is_number) && !any(vapply(parts[is_text], has_words, logical(1))))) {
    values <- matrix(0, nrow(offered), ncol(offered))
    for (j in given) {
      values[j, ] <- sheet_numbers(sheet, columns[j], needed = FALSE)
    }
    return(values[offered])
  }
  if (any(is_number)) refuse_malformed_numbers(sheet, own[is_text], name)
  if (anyNA(columns)) {
    fail("`", name, "` is text, so every alternative needs a column for it in `attributes`.")
  }
  stack_labels(parts, name, offered, respell = any(is_number))
}

# Text in these `columns`, beside other columns of numbers, is a level such as "Unlimited", unless
# it looks like a malformed number. That is one with a currency or a decimal comma, a spreadsheet's
# mark for a missing value, or text that occurs only once and has a digit or is in a long table.
refuse_malformed_numbers <- function(sheet, columns, name) {
  cells <- unlist(lapply(sheet$columns[columns], key_labels), use.names = FALSE)
  distinct <- unique(cells[!is.na(cells)])
  words <- distinct[is.na(parse_numbers(distinct))]
  has <- function(pattern) grepl(pattern, words, ignore.case = TRUE, perl = TRUE)
  number <- "^[-+\u2212]?\\h*\\p{Sc}?[.,'0-9\\h]*(\\p{Sc}|%|USD|EUR|GBP|CHF)?$"
  once <- tabulate(match(cells, words), length(words)) == 1
  long_table_rows <- 100 # In more rows than this, a real level would occur more than once.
  stray <- once & (has("\\p{N}") | length(sheet$rows) > long_table_rows)
  malformed <- words[has(number) | has("^(#.*|n/?a|null|[?])$") | stray]
  for (column in columns) {
    refuse_cells(
      sheet, sheet$columns[[column]] %in% malformed, column,
      "It must be a number, with a point for decimals. If it is a level, make all the columns of `",
      name, "` factors."
    )
  }
  shown <- enumerate(words, "\"", most = 3)
  inform("`", name, "` has ", shown, " among its numbers, so each value is a level.")
}

# If some columns were read as numbers, `respell` makes "1.50" in another match their 1.5.
stack_labels <- function(parts, name, offered, respell) {
  spell <- function(x) {
    labels <- key_labels(x)
    numbers <- if (respell) parse_numbers(labels)
    replace(labels, which(is.finite(numbers)), key_labels(numbers[is.finite(numbers)]))
  }
  known <- unlist(lapply(parts, function(x) spell(levels(x))))
  values <- do.call(rbind, lapply(parts, function(x) spell(unique(x))[match(x, unique(x))]))
  values <- values[offered]
  if (length(known) > 0) values <- factor(values, union(intersect(known, values), values))
  clean_labels(values, name)
}

# Columns whose codes all have value labels become factors, and the others lose their labels. A
# column may borrow the labels that another gives its codes.
labelled_parts <- function(parts, name) {
  shared <- shared_labels(parts)
  if (length(shared) == 0) {
    return(parts)
  }
  labelled <- lapply(parts, function(x) {
    if (is.factor(x) || is.character(x) != is.character(shared)) {
      return(x)
    }
    own <- value_labels(x)
    disputed <- setdiff(shared[duplicated(shared)], own)
    if (any(disputed %in% without_labels(x))) {
      fail(
        "The columns of `", name, "` give the code ", key_labels(disputed[1]), " different value ",
        "labels, and one gives it none.\nLabel them all."
      )
    }
    new_labelled(without_labels(x), c(own, shared[!shared %in% own]))
  })
  coded <- vapply(labelled, is_labelled, logical(1))
  if (!all(vapply(labelled[coded], is_fully_labelled, logical(1)))) {
    return(Map(labelled_numbers, parts, names(parts)))
  }
  inform("`", name, "` has value labels, so it is a factor.", class = "gpubayes_labels")
  levels <- unique(names(shared)[order(shared, method = "radix")])
  labelled[coded] <- lapply(labelled[coded], function(x) factor(labelled_factor(x), levels))
  labelled
}

# Dates, times and durations become numbers in the unit of the first, or of any POSIXct column.
to_common_time_unit <- function(parts, name, lacking) {
  kinds <- vapply(parts, time_class, character(1))
  if (all(is.na(kinds))) {
    return(parts)
  }
  like <- parts[[c(which(kinds == "POSIXct"), which(!is.na(kinds)))[1]]]
  if (lacking && !inherits(like, "difftime")) {
    fail("`", name, "` holds dates, so every alternative needs a column for it in `attributes`.")
  }
  parts <- lapply(parts, convert_time, like)
  differs <- vapply(parts, function(x) !time_class(x) %in% time_class(like) && !all(is.na(x)), NA)
  if (any(differs)) {
    fail(
      "`", name, "` is a ", time_class(like), " in some columns, but not in `",
      names(parts)[differs][1], "`. Convert it."
    )
  }
  unit <- c(Date = "days from 1970", POSIXct = "seconds from 1970", difftime = attr(like, "units"))
  inform("`", name, "` became a number, in ", unit[[time_class(like)]], ".")
  lapply(parts, function(x) as.double(unclass(x)))
}
