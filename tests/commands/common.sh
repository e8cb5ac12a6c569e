# shellcheck shell=bash
# What the tests of the command line share. Each runs in a scratch folder that holds a copy of tiny.nsm.
set -euo pipefail

nsmc=$(realpath "$1")
launcher=() # the words before it
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
# shellcheck disable=SC2034 # The one that the system's packages are for.
python=/usr/bin/python3
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cp "$root/tests/commands/tiny.nsm" .

fail() {
  echo "line ${BASH_LINENO[-2]}: $1" >&2
  tail -n 20 stdout stderr >&2
  exit 1
}

# expect STATUS ARGUMENT...: runs nsmc, and leaves what it printed in the files stdout and stderr.
expect() {
  local wanted=$1 status=0
  shift
  "${launcher[@]}" "$nsmc" "$@" > stdout 2> stderr || status=$?
  [[ $status == "$wanted" ]] || fail "nsmc $* ended with status $status, not $wanted"
  # A sanitizer also ends with status 1.
  if grep -qE 'Sanitizer|runtime error|HDF5-DIAG|CRITICAL' stderr; then fail "nsmc $* went wrong inside"; fi
}

# says FILE PATTERN
says() { grep -qE -- "$2" "$1" || fail "$1 does not match: $2"; }

# refuses STATUS PATTERN ARGUMENT...
refuses() {
  expect "$1" "${@:3}"
  says stderr "$2"
  [[ ! -s stdout ]] || fail "a failure printed a result"
}

# figure FILE KEY: a number of the JSON that nsmc wrote.
figure() { sed -nE "s/^  \"$2\": ([-+.e0-9]+),?$/\1/p" "$1" | grep .; }

# holds CONDITION: of numbers, in awk's syntax.
holds() { LC_ALL=C awk "BEGIN { exit !($1) }" || fail "not true: $1"; }

# column FILE NUMBER: of a log.csv, without its heading.
column() { tail -n +2 "$1" | cut -d , -f "$2"; }

# alike FOLDER FOLDER TOLERANCE: the two runs have the same steps, and their losses differ by no larger a share.
alike() {
  paste -d , "$1/log.csv" "$2/log.csv" | LC_ALL=C awk -F , -v most="$3" \
    'NR > 1 && !($1 == $6 && $2 == $7 && ($4 - $9) ^ 2 <= (most * $4) ^ 2) { print; bad = 1; exit } END { exit bad || NR < 2 }' ||
    fail "the losses of $1 and $2 differ"
}
