# This file converts MaxDiff data, in which respondents pick the best and the worst of a set of
# items.

from_maxdiff <- function(data, design = NULL, items = NULL, id = NULL, task = NULL, version = NULL,
                         best = NULL, worst = NULL, picks = NULL, levels = NULL) {
  if (!is.null(picks) && !identical(picks, "item") && !identical(picks, "position")) {
    fail("`picks` must be \"item\" or \"position\", not ", describe(picks), ".")
  }
  if (is.null(design) == is.null(items) || !is.null(if (is.null(design)) version else task)) {
    fail(
      "MaxDiff data need either `design` (and perhaps `version`), for a row per respondent, or ",
      "`items` (and perhaps `task`), for a row per set."
    )
  }
  survey <- if (is.null(design)) {
    sets_in_rows(data, items, id, task, best, worst, levels)
  } else {
    sets_in_design(data, design, id, version, best, worst, levels)
  }
  places <- pick_places(survey, picks)
  long <- best_worst_table(survey, places)
  attr(long, "items") <- data.frame(
    item_columns(seq_along(survey$items$labels), 1L, survey$items$labels),
    row.names = survey$items$labels
  )
  attr(long, "coded") <- c(
    list(levels = list(item = attr(long, "items")), zeros = "products"), attr(long, "coded")
  )
  long
}

# Both readers return the answers' `sheet`, the columns `used`, the `items`, and `questions`. Each
# of these has, for every row of the sheet, a `task` and a `set` of items, and its answer `columns`.
sets_in_rows <- function(data, items, id, task, best, worst, levels) {
  sheet <- with_task_keys(as_sheet(data), if (is.null(id)) "id" else id, task)
  shown <- sheet_columns(sheet, items, "items")
  columns <- c(
    sheet_columns(sheet, if (is.null(best)) "best" else best, "best", 1),
    if (!isFALSE(worst)) sheet_columns(sheet, if (is.null(worst)) "worst" else worst, "worst", 1)
  )
  list(
    sheet = sheet, used = c(sheet$used, shown, columns), items = read_items(sheet, shown, levels),
    questions = list(list(task = sheet$task, set = seq_along(sheet$id), columns = columns))
  )
}

sets_in_design <- function(data, design, id, version, best, worst, levels) {
  plan <- design_sheet(design, c(set = "^(task|set)"))
  refuse_cells(
    plan, duplicated(paste(plan$version, plan$number)), 2,
    "That set is in an earlier row too. A MaxDiff design has one row for each set."
  )
  refuse_cells(plan, plan$version == 0, 1, "A MaxDiff design's versions start at 1.")
  sheet <- answers_sheet(data, id, version, plan, list(best, worst))
  numbers <- sort(unique(plan$number))
  second <- if (!is.null(worst) && !isFALSE(worst)) {
    sheet_columns(sheet, worst, "worst", length(numbers))
  }
  free <- setdiff(seq_along(sheet$columns), c(sheet$used, second))
  columns <- answer_columns(sheet, best, "best", free, length(numbers), is.null(worst))
  heading <- names(sheet$columns)[columns$first[1]]
  if (is.null(best) && grepl("worst|least|(^|[^a-z])w[^a-z]*$", lower_case(heading))) {
    fail("`", heading, "` would be read as a best pick. Name the columns in `best` and `worst`.")
  }
  second <- c(second, columns$second)
  questions <- lapply(seq_along(numbers), function(j) {
    answers <- c(columns$first[j], second[j])
    for (column in answers) {
      set <- shown_sets(sheet, column, plan, numbers[j])
    }
    list(task = rep(numbers[j], length(set)), set = set, columns = answers)
  })
  list(
    sheet = sheet, used = c(sheet$used, columns$first, second), questions = questions,
    items = read_items(plan, seq_along(plan$columns)[-(1:2)], levels)
  )
}

# Returns the items' `labels`, the `codes` by which the data name them, and the matrix `shown` of
# their numbers, with a row for each set. A smaller set has blanks.
read_items <- function(sheet, columns, levels) {
  named <- if (is.null(levels)) shared_labels(sheet$columns[columns])
  # Codes that mean different items in different columns say nothing without their labels.
  if (anyDuplicated(named) > 0 || anyDuplicated(names(named)) > 0) {
    sheet$columns[columns] <- labelled_parts(sheet$columns[columns], "items")
    named <- NULL
  }
  cells <- unlist(lapply(sheet$columns[columns], key_labels), use.names = FALSE)
  cells <- clean_labels(cells, "items")
  numbers <- parse_numbers(cells)
  numbered <- sum(!is.na(numbers)) > sum(!is.na(cells)) / 2
  if (numbered) {
    cells <- unlist(lapply(columns, sheet_numbers, sheet = sheet, needed = FALSE, whole = TRUE))
  }
  codes <- sort(unique(cells), method = "radix")
  labels <- if (numbered) paste0("item", key_labels(codes)) else codes
  labels[codes %in% named] <- names(named)[match(codes, named, nomatch = 0)]
  if (!is.null(levels)) {
    check_level_labels(levels, "levels")
    known <- if (numbered) seq_along(levels) else trim_text(key_labels(levels))
    codes <- intersect(known, codes)
    labels <- trim_text(key_labels(levels))[match(codes, known)]
  }
  most_varied <- which.max(vapply(sheet$columns[columns], function(x) sum(!duplicated(x)), 1L))
  check_column_count(
    length(codes), "The sets have", "different items",
    paste0("Check that `", names(most_varied), "`, which has the most, is a column of items.")
  )
  warn_of_space_duplicates(labels, "items")
  shown <- matrix(match(cells, codes), ncol = length(columns))
  for (j in seq_along(columns)) {
    filled <- !is_blank(sheet$columns[[columns[j]]])
    refuse_cells(sheet, filled & is.na(shown[, j]), columns[j], "`levels` has no such item.")
    twice <- rowSums(shown[, seq_len(j), drop = FALSE] == shown[, j], na.rm = TRUE) > 1
    refuse_cells(sheet, twice, columns[j], "That item is in the set twice.")
  }
  refuse_cells(
    sheet, rowSums(!is.na(shown)) == 1, columns[1], "A set needs two items or more, a column each."
  )
  list(labels = labels, codes = codes, shown = shown)
}

# Returns the position in its set of each answer in `x`: NA for a blank, and 0 if it is not there.
place_in_set <- function(x, shown, items, picks) {
  place <- integer(length(x))
  item <- (match_answers(x, c(items$codes, items$labels)) - 1L) %% length(items$codes) + 1L
  position <- parse_numbers(x)
  for (j in seq_len(ncol(shown))) {
    here <- if (picks == "item") item == shown[, j] else position == j & !is.na(shown[, j])
    place[which(here)] <- j
  }
  replace(place, is_blank(x), NA)
}

# Returns, for each question, the positions of the best picks and of the worst.
pick_places <- function(survey, picks) {
  readings <- if (is.null(picks)) c("item", "position") else picks
  places <- lapply(readings, function(reading) {
    lapply(survey$questions, function(question) {
      shown <- survey$items$shown[question$set, , drop = FALSE]
      answers <- unname(survey$sheet$columns[question$columns])
      lapply(answers, place_in_set, shown, survey$items, reading)
    })
  })
  mismatches <- vapply(places, function(x) sum(unlist(x) == 0, na.rm = TRUE), numeric(1))
  if (all(mismatches == 0) && length(unique(places)) > 1) {
    fail("The answers could be items or positions in the set. Say which in `picks`.")
  }
  closest <- which.min(mismatches)
  advice <- paste0("The set shown has no such ", readings[closest], ".")
  for (j in seq_along(survey$questions)) {
    columns <- survey$questions[[j]]$columns
    place <- places[[closest]][[j]]
    for (i in seq_along(columns)) {
      refuse_cells(survey$sheet, place[[i]] == 0, columns[i], advice)
    }
    if (length(columns) == 2) {
      refuse_cells(survey$sheet, place[[1]] == place[[2]], columns[2], "It is also the best pick.")
    }
  }
  places[[closest]]
}

best_worst_table <- function(survey, places) {
  check_distinct_columns(survey$sheet, survey$used)
  gather <- function(parts, name) do.call(c, lapply(parts, `[[`, name))
  set <- gather(survey$questions, "set")
  task <- gather(survey$questions, "task")
  id <- rep(survey$sheet$id, length(survey$questions))
  pick <- gather(places, 1)
  steps <- length(places[[1]])

  # `shown` has a column for each choice: first the best picks, then the worst.
  shown <- t(survey$items$shown[set, , drop = FALSE])
  if (steps == 2) {
    taken <- which(row(shown) == rep(pick, each = nrow(shown)))
    shown <- cbind(shown, replace(shown, taken, NA))
    pick <- c(pick, gather(places, 2))
  }
  step <- rep(seq_len(steps), each = length(set))
  offered <- !is.na(shown)
  size <- colSums(offered)
  numbers <- unique(task)
  numbers <- numbers[order(numbers, method = "radix")]
  labels <- paste(rep(key_labels(numbers), each = steps), c("best", "worst")[seq_len(steps)])
  tasks <- data.frame(
    id = rep(id, steps), task = factor(labels, labels)[(match(task, numbers) - 1) * steps + step],
    first = cumsum(size) - size + 1, size, none = FALSE,
    pick = colSums(offered & row(shown) <= rep(pick, each = nrow(shown)))
  )
  tasks$pick[is.na(pick)] <- NA
  check_long_size(sum(size), length(survey$items$labels))
  profiles <- item_columns(shown[offered], rep(c(1L, -1L)[step], size), survey$items$labels)
  # The worst of a pair follows from the best.
  long_table(tasks[size != 1, ], profiles, id, respondent_table(survey$sheet, survey$used))
}

# Returns a column for each item but the first, which holds `sign` on that item's rows.
item_columns <- function(item, sign, labels) {
  names <- make.names(c("id", "task", "none", "choice", labels), unique = TRUE)[-(1:5)]
  stats::setNames(lapply(seq_along(labels)[-1], function(j) sign * (item == j)), names)
}
