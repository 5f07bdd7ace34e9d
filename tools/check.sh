#!/bin/sh
# Checks the last commit as its users get it, with the R on the PATH and configure's variables.
#
#   tools/check.sh FOLDER [STEP...]   FOLDER is new, and keeps the logs. By default, all steps
#
#   check     R CMD check --as-cran of the tarball. An error or a warning is a failure
#   tarball   installs the tarball into an empty library, and fits a model
#   git       the same by remotes::install_git()
#
# It needs the suggested packages, remotes, pandoc, qpdf and checkbashisms. The PDF manual is left
# out, as it needs LaTeX.
set -eu
repository=$(cd "$(dirname "$0")/.." && pwd)
mkdir "$1"
cd "$1"
shift
[ $# -gt 0 ] || set -- check tarball git

git clone -q "$repository" source
R CMD build source

# fit LIBRARY
fit() {
  Rscript -e "library(gpubayes, lib.loc = '$1'); options(warn = 2); gpu_info()" \
    -e 'gpu_hmnl(choice ~ ., cameras, seed = 1)'
}

for step in "$@"; do
  echo "== $step"
  case $step in
    check)
      R CMD check --as-cran --no-manual gpubayes_*.tar.gz
      if grep '^Status:.*WARNING' gpubayes.Rcheck/00check.log; then exit 1; fi
      ;;
    tarball)
      mkdir tarball
      R CMD INSTALL -l tarball gpubayes_*.tar.gz
      fit tarball
      ;;
    git)
      mkdir git
      Rscript -e "remotes::install_git('file://$PWD/source', lib = '$PWD/git', upgrade = 'never')"
      fit git
      ;;
    *)
      echo "There is no step \"$step\"." >&2
      exit 1
      ;;
  esac
done
