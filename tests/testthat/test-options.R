test_that("options are set, returned and restored", {
  before <- gpu_options()
  expect_named(before, c("device", "precision", "threads", "gpu", "memory_limit"))
  old <- expect_invisible(gpu_options(device = "CPU", threads = 1, memory_limit = 1e9))
  expect_identical(old, before)
  expect_identical(getOption("gpubayes.device"), "cpu")
  expect_identical(gpu_info()$threads, 1L)
  gpu_options(old)
  expect_identical(gpu_options(), before)
})

test_that("a bad option is named, and changes nothing", {
  before <- gpu_options()
  expect_error(gpu_options(device = "tpu"), "`device` must be \"auto\", \"gpu\" or \"cpu\"")
  expect_error(gpu_options(device = "cpu", precision = 32), "`precision` must be")
  for (threads in list(0, 1.5, NA, 1e6, "2", 1:2)) {
    expect_error(gpu_options(threads = threads), "`threads` must be a whole number")
  }
  expect_error(gpu_options(gpu = 0), "counting from 1")
  expect_error(gpu_options(memory_limit = "1GB"), "number of bytes")
  expect_error(gpu_options(list(devise = "cpu")), "only the names")
  expect_identical(gpu_options(), before)
  withr::local_options(gpubayes.precision = "half")
  expect_error(gpu_dnorm(0), "`precision` must be")
})

test_that("environment variables give the defaults", {
  got <- in_new_process(
    function() {
      options(gpubayes.threads = 1)
      gpubayes::gpu_options()
    },
    GPUBAYES_DEVICE = "Cpu", GPUBAYES_PRECISION = " single", GPUBAYES_THREADS = "2",
    GPUBAYES_MEMORY_LIMIT = "64e6"
  )
  want <- list(device = "cpu", precision = "single", threads = 1L, gpu = 1L, memory_limit = 64e6)
  expect_identical(got, want)
  expect_error(
    in_new_process(function() gpubayes::gpu_dnorm(0), GPUBAYES_THREADS = "many"), "`threads` must"
  )
})

test_that("a container's limits are the least over its control groups, in either version", {
  # `mounts` has the group at each mount, the mount point, and its type and options.
  limits <- function(groups, mounts, ...) {
    root <- withr::local_tempdir()
    mounts <- sub("^(\\S+ \\S+)", "30 20 0:25 \\1 rw shared:4 -", mounts)
    files <- list("proc/self/cgroup" = groups, "proc/self/mountinfo" = mounts, ...)
    for (name in names(files)) {
      dir.create(dirname(file.path(root, name)), FALSE, recursive = TRUE)
      writeLines(files[[name]], file.path(root, name))
    }
    unname(.Call(C_cgroup_limits, root))
  }
  unified <- "/ /cg cgroup2 cgroup2 rw"
  expect_identical(limits("0::/", unified, "cg/cpu.max" = "150000 100000"), c(1.5, Inf))
  expect_identical(limits("0::/", unified, "cg/cpu.max" = "max 100000"), c(Inf, Inf))
  nested <- limits(
    "0::/pods/a/task", unified,
    "cg/pods/cpu.max" = "800000 100000", "cg/pods/a/cpu.max" = "100000 50000",
    "cg/pods/a/task/cpu.max" = "max 100000", "cg/pods/b/cpu.max" = "100000 100000",
    "cg/pods/memory.max" = "4000000000", "cg/pods/a/memory.max" = "max"
  )
  expect_identical(nested, c(2, 4e9))
  docker <- limits(
    c("5:cpuset:/other", "4:cpu,cpuacct:/docker/1/job", "3:memory:/docker/1", "0::/"),
    c(
      "/docker/1 /cg/c\\040u cgroup cgroup rw,cpu,cpuacct",
      "/docker/1 /cg/memory cgroup cgroup rw,memory", "/ /cg/set cgroup cgroup rw,cpuset"
    ),
    "cg/c u/cpu.cfs_quota_us" = "300000", "cg/c u/cpu.cfs_period_us" = "100000",
    "cg/c u/job/cpu.cfs_quota_us" = "-1", "cg/c u/job/cpu.cfs_period_us" = "100000",
    "cg/memory/memory.limit_in_bytes" = "2000000000"
  )
  expect_identical(docker, c(3, 2e9))
  expect_identical(limits(character(), character()), c(Inf, Inf))
})
