read_bytes <- function(path) {
  readBin(path, "raw", file.size(path))
}

flip_bit <- function(path, place, bit = place %% 8) {
  bytes <- read_bytes(path)
  bytes[place] <- xor(bytes[place], as.raw(2^bit))
  writeBin(bytes, path)
}

test_that("the checksum is CRC-64/XZ", {
  path <- withr::local_tempfile()
  known <- c(
    "123456789" = "995dc9bbdf1939fa",
    "The quick brown fox jumps over the lazy dog" = "5b5eb8c2e54aa1c4"
  )
  for (text in names(known)) {
    checksum <- rev(as.raw(strtoi(substring(known[[text]], seq(1, 15, 2), seq(2, 16, 2)), 16)))
    writeBin(c(charToRaw(text), checksum), path)
    expect_true(.Call(C_verify_file, path))
  }
})

test_that("a flipped bit anywhere is refused by the checksum", {
  path <- withr::local_tempfile()
  fit <- small_run(path)
  size <- file.size(path)
  for (place in c(seq(1, 110, 2), seq(111, size, 997), size - 0:25)) {
    flip_bit(path, place)
    reason <- tryCatch(read_stored(path, "gpubayes_checkpoint", stop), error = conditionMessage)
    if (!grepl("checksum does not match", reason[1])) break
    flip_bit(path, place)
  }
  expect_same_fit(small_run(path), fit)
  flip_bit(path, size %/% 2)
  expect_error(small_run(path), "checksum does not match", class = "gpubayes_error")
  flip_bit(path, size %/% 2)
  saveRDS(readRDS(path), path)
  expect_error(small_run(path), "rewritten without its checksum")
})

test_that("a worker's file has a checksum, the checkpoint's mode, and a name that was free", {
  skip_on_os("windows")
  path <- withr::local_tempfile()
  later <- withr::local_tempfile()
  crash_at(30, "glm", path)
  Sys.chmod(path, "600")
  file.copy(path, later)
  crash_at(115, "glm", later)
  checkpoint <- list(path = path, run_id = readRDS(path)$run, defaults = 2L)
  withr::defer(unlink(batch_paths(path, 1)))
  writeLines("notes", batch_paths(path, 1))
  save_batch(checkpoint, 1, saved_batch(later))
  own <- batch_files(checkpoint, 1)
  expect_identical(format(file.mode(own)), "600")

  flip_bit(own, 900)
  expect_error(short_run("glm", checkpoint = path), "worker's file.*checksum")
  flip_bit(own, 900)
  crash_at(0, "glm", path)
  expect_identical(saved_batch(path)$sweeps, 116L)
  expect_same_fit(short_run("glm", checkpoint = path), short_run("glm"))
  expect_identical(Sys.glob(paste0(path, "?*")), batch_paths(path, 1))
  expect_identical(readLines(batch_paths(path, 1)), "notes")
})

test_that("links are followed and kept, and so is the mode", {
  skip_on_os("windows")
  withr::local_dir(withr::local_tempdir())
  dir.create("scratch")
  file.symlink(c("scratch/step", "run.rds", "circle"), c("link", "scratch/step", "circle"))
  small_run("link")
  for (mode in c("600", "664")) {
    Sys.chmod("scratch/run.rds", mode, use_umask = FALSE)
    before <- read_bytes("link")
    small_run("link", until_ess = 1e4, max_draws = as.integer(mode) - 580)
    expect_false(identical(read_bytes("scratch/run.rds"), before))
    expect_identical(format(file.mode("scratch/run.rds")), mode)
  }
  expect_identical(Sys.readlink(c("link", "scratch/step")), c("scratch/step", "run.rds"))
  expect_setequal(dir("scratch", all.files = TRUE, no.. = TRUE), c("step", "run.rds"))
  expect_error(small_run("circle"), "symbolic link")
})

test_that("only files that a run wrote are replaced or removed", {
  withr::local_dir(withr::local_tempdir())
  small_run("study-part1")
  file.copy("study-part1", "study-draft2")
  writeLines("notes", "study.gpubayes-draft-1")
  before <- tools::md5sum(dir())
  writeBin(read_bytes("study-part1")[1:300], "study.gpubayes-draft-2")
  small_run("study")
  small_run("study", until_ess = 1e4, max_draws = 20)
  expect_identical(tools::md5sum(setdiff(dir(all.files = TRUE, no.. = TRUE), "study")), before)

  local_after_save(function(checkpoint, run_state) writeLines("notes", "taken"))
  expect_warning(
    small_run("taken", until_ess = 1e4, max_draws = 20), "another file has taken its place",
    class = "gpubayes_checkpoint"
  )
})

test_that("a second run is refused under any name, until the first has ended", {
  skip_on_os("windows")
  withr::local_dir(withr::local_tempdir())
  file.symlink("run", "link")
  attempt <- function(path) tryCatch(class(small_run(path))[1], error = conditionMessage)
  in_fork <- function(code) parallel::mccollect(parallel::mcparallel(code))[[1]]
  seen <- NULL
  local({
    local_after_save(function(checkpoint, run_state) {
      file.link("run", "hard")
      seen <<- c(in_fork(attempt("hard")), attempt("./run"), in_fork(attempt("link")))
    })
    small_run("run")
  })
  expect_identical(grepl("in use by another run", seen), rep(TRUE, 3))
  expect_identical(c(attempt("link"), in_fork(attempt("run"))), rep("gpubayes_glm", 2))

  # This run is killed, and leaves a child that lives on.
  local({
    local_after_save(function(checkpoint, run_state) {
      child <- parallel::mcparallel(Sys.sleep(60), detached = TRUE)
      writeLines(format(child$pid), "child")
      tools::pskill(Sys.getpid(), tools::SIGKILL)
    })
    parallel::mcparallel(small_run("killed"), detached = TRUE)
  })
  for (i in 1:500) {
    if (isTRUE(file.size("child") > 0) && attempt("killed") == "gpubayes_glm") break
    Sys.sleep(0.01)
  }
  expect_identical(attempt("killed"), "gpubayes_glm")
  expect_true(tools::pskill(as.integer(readLines("child")), tools::SIGKILL))
})

test_that("a run in format 1 resumes from workers' files, and keeps its edition of the defaults", {
  path <- withr::local_tempfile()
  expect_identical(checkpoint_defaults(path), 2L)
  old <- readRDS(test_path("fixtures", "glmer-checkpoint-1.rds"))
  saved <- list(format_version = 1L, run = old$run, part = old$course$parts[[1]])
  saveRDS(structure(saved, class = "gpubayes_checkpoint_part"), batch_paths(path, 1))
  old$course$parts[[1]] <- list(first = 0L, chains = 2L, sweeps = 0L, kept = 0L)
  saveRDS(old, path)
  expect_identical(checkpoint_defaults(path), 1L)

  crash_at(0, "glmer", path, chains = 2)
  expect_identical(readRDS(path)$format_version, 2L)
  expect_identical(saved_batch(path)$sweeps, 115L)
  expect_identical(checkpoint_defaults(path), 1L)
  fit <- short_run("glmer", chains = 2, checkpoint = path)
  whole <- readRDS(test_path("fixtures", "glmer-sampler-1.rds"))
  expect_equal(fit$draws[1:4, , ], whole$draws[1:4, , ])
  expect_identical(Sys.glob(paste0(path, "*")), path)

  unlink(path)
  small_run(path)
  expect_identical(checkpoint_defaults(path), 2L)
})

test_that("a fingerprint is the same in any locale, and has the order of its groups", {
  typed <- rawToChar(charToRaw("caf\u00e9"))
  method <- function(spec) spec$inputs
  registerS3method("model_fingerprint", "toy_spec", method, asNamespace("gpubayes"))
  identify <- function(text, labels = c(text, "tea")) {
    data <- hash_columns(stats::setNames(list(labels[1]), text))
    spec <- new_spec("toy_spec", "toy", list(), list(data = data, labels = list(labels)), text)
    run_fingerprint(spec, list(defaults = present_defaults), NULL)
  }
  here <- identify("caf\u00e9")
  expect_null(withr::with_locale(c(LC_CTYPE = "C"), fingerprint_mismatch(here, identify(typed))))
  expect_null(fingerprint_mismatch(here, identify(iconv("caf\u00e9", "UTF-8", "latin1"))))
  three <- function(...) identify("a", c(...))
  expect_match(fingerprint_mismatch(three("a", "b", "B"), three("a", "B", "b")), "in another order")
})
