# Run in src/. Prints the given files and every header of ours that they include, directly or not,
# on one line. It ignores #if, so it may name a header too many but never one too few.
function visit(file,    line, names, count, i, parts) {
  if (file in seen) return
  seen[file] = 1
  printf " %s", file
  while ((getline line <file) > 0) {
    if (line ~ /^#include "/ && split(line, parts, "\"")) names = names " " parts[2]
  }
  close(file)
  count = split(names, parts, " ")
  for (i = 1; i <= count; i++) visit((parts[i] ~ /^gpubayes[.\/]/ ? "../inst/include/" : "") parts[i])
}

BEGIN {
  for (argument = 1; argument < ARGC; argument++) visit(ARGV[argument])
  print ""
}
