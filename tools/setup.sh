#!/bin/sh
# Installs R if it is missing (on Debian and Ubuntu), and then the R packages named as arguments.
set -eu
cd "$(dirname "$0")/.."
. tools/apt.sh

if ! command -v Rscript >/dev/null; then
  apt_install r-base-dev || {
    echo "Install R 4.2 or later and a C++17 compiler, then try again." >&2
    exit 1
  }
fi

missing() { Rscript tools/packages.R missing "$@"; }
wanted=$(missing "$@")
[ -n "$wanted" ] || exit 0

# The distribution's packages come built, but only fit the distribution's own R. A plain name that
# it lacks would stop all the others, and a pattern does not.
if [ "$(Rscript -e 'cat(R.home())')" = /usr/lib/R ]; then
  apt_install r-base-dev $(printf '?exact-name(r-cran-%s)\n' $wanted | tr '[:upper:]' '[:lower:]') || true
fi
Rscript tools/packages.R install $wanted
