# shellcheck shell=bash
# Finding and installing system packages, for tools/setup.sh and .ci/run. A package counts as present if what
# it provides is, however that was installed.

needed=()

has_command() { command -v "$1"; }
has_library() { pkg-config --exists "$1"; }
has_header() { cc -E -x c - <<<"#include <$1>"; }
has_hdf5() { has_library hdf5 || has_header hdf5.h; }

# need DEBIAN_PACKAGE CHECK...: notes the package unless the check succeeds.
need() {
  "${@:2}" &>/dev/null || needed+=("$1")
}

install_needed() {
  [[ ${#needed[@]} -gt 0 ]] || return 0
  local as_root=()
  [[ $EUID -eq 0 ]] || as_root=(sudo)
  if ! has_command apt-get >/dev/null || ! has_command "${as_root[0]:-apt-get}" >/dev/null; then
    echo "Install these packages, or your system's equivalents, then run this again: ${needed[*]}" >&2
    return 1
  fi
  echo "Installing ${needed[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${needed[@]}" >&2
  needed=()
}
