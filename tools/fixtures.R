# Writes a fit and a checkpoint of each class in the present formats, for test-stored.R. Run it once
# for each new format, from the package's root. It replaces no file.
library(gpubayes)
gpu_options(device = "cpu")
sys.source("tests/testthat/helper-runs.R", globalenv(), keep.source = FALSE)

for (case in c("mixture", "hlm", "glmer", "horseshoe", "coded", "sample")) {
  paths <- sprintf(
    "tests/testthat/fixtures/%s-%s-%d.rds", case, c("sampler", "checkpoint"),
    c(gpubayes:::sampler_format_version, gpubayes:::checkpoint_format_version)
  )
  if (!file.exists(paths[1])) saveRDS(short_run(case, chains = 2), paths[1], compress = "xz")
  # Compressing a checkpoint would drop its checksum.
  if (!file.exists(paths[2])) crash_at(114, case, paths[2], chains = 2)
}
