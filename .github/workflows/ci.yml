name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    # Warnings are errors, so the compilers and linters are fixed by this image. Its R is 4.2, the
    # oldest that the package supports.
    container: debian:12
    timeout-minutes: 180
    steps:
      - name: Install git and make
        run: |
          apt-get update -qq
          apt-get install -y -qq --no-install-recommends ca-certificates git make
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run
        env:
          LANG: C.UTF-8
