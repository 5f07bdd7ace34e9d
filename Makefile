# Development commands. Users can also just run `R CMD INSTALL .`.
.PHONY: demo test test-gpu install setup lint docs site clean

JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
# A development build has an object for each source, so an edit rebuilds little.
GPUBAYES_BUILD ?= development

demo: install
	Rscript tools/demo.R

test: install
	tools/setup.sh bayesm bayesplot bayestestR bit64 callr coda data.table deSolve emmeans \
	  future generics glmmTMB gridExtra insight lme4 loo MASS mlmRev mvtnorm nnet ordinal rstantools \
	  survival testthat tibble withr
	Rscript -e 'gpubayes::gpu_info()'
	tools/test-files.sh

test-gpu: install
	tools/setup.sh testthat withr
	GPUBAYES_TEST_ONLY=gpu Rscript tools/test.R '^gpu-agreement$$'

install: setup
	GPUBAYES_BUILD=$(GPUBAYES_BUILD) MAKEFLAGS=-j$(JOBS) Rscript tools/install.R

setup:
	tools/setup.sh cli mgcv nlme posterior Rcpp RcppArmadillo reformulas

lint:
	tools/setup.sh lintr
	tools/lint.sh

docs: setup
	tools/setup.sh roxygen2
	Rscript tools/document.R

site: install
	tools/setup.sh bayesplot loo pkgdown rstantools
	Rscript -e 'pkgdown::build_site(install = FALSE)'

clean:
	./cleanup
	rm -rf .build site
