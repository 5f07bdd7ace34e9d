#!/bin/sh
# Checks the objects that an installation left in a source folder, by default src/.
#
# The linker may pick any copy of a function, so none that is compiled for AVX2 or AVX-512 may also
# be defined for another instruction set. See src/device/cpu/target.h.
set -eu
cd "${1:-$(dirname "$0")/../src}"
xargs ls <objects >/dev/null # Fails if an object is missing.
shared=$(for pattern in '/_isa1/' '/_isa2/' '!/_isa[12]/'; do
  tr ' ' '\n' <objects | awk "$pattern" | xargs -r nm --defined-only --extern-only |
    awk '$2 ~ /^[TW]$/ && $3 ~ /^_Z/ { print $3 }' | sort -u
done | sort | uniq -d)
[ -z "$shared" ] || {
  echo "Defined for more than one instruction set: $shared" >&2
  exit 1
}
