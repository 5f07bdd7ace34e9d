# Caches compiled models on disk. The C++ calls these with a key: the source, and all else that the
# binary depends on. The cache only saves time, so a file that cannot be read or written is passed
# over.

compiled_path <- function(key) {
  file.path(tools::R_user_dir("gpubayes", "cache"), paste0(cli::hash_sha256(key), ".rds"))
}

or_else <- function(code, default) {
  tryCatch(code, error = function(error) default, warning = function(warning) default)
}

# Returns an empty vector if the model is not in the cache.
read_compiled <- function(key) {
  entry <- or_else(readRDS(compiled_path(key)), NULL)
  is_valid <- is.list(entry) && is.raw(entry$binary) &&
    identical(entry$hash, cli::hash_raw_sha256(entry$binary))
  if (!is_valid) {
    return(raw())
  }
  Sys.setFileTime(compiled_path(key), Sys.time())
  entry$binary
}

# The limit trades disk space against the second or so that compiling a model again takes.
max_cached_models <- 100

# The files that were used longest ago make room. An empty `binary` evicts the entry.
write_compiled <- function(key, binary, max_files = max_cached_models) {
  path <- compiled_path(key)
  if (length(binary) == 0) {
    return(unlink(path, expand = FALSE))
  }
  partial <- tempfile("partial", dirname(path), ".rds")
  on.exit(unlink(partial))
  dir.create(dirname(path), showWarnings = FALSE, recursive = TRUE)
  entry <- list(binary = binary, hash = cli::hash_raw_sha256(binary))
  or_else(list(saveRDS(entry, partial), file.rename(partial, path)), NULL)
  files <- list.files(dirname(path), "\\.rds$", full.names = TRUE)
  unlink(files[rank(-as.double(file.mtime(files)), ties.method = "first") > max_files])
}
