# conda_create FOLDER PACKAGE... installs from conda-forge, unless the folder is there.
conda_create() {
  [ ! -d "$1/conda-meta" ] || return 0
  installer=$(command -v micromamba || command -v mamba || command -v conda) || {
    echo "Install micromamba or conda: this takes its compilers from conda-forge." >&2
    return 1
  }
  prefix=$1
  shift
  "$installer" create -y -q -p "$prefix" -c conda-forge "$@"
}
