#!/usr/bin/env bash
# Installs the packages that are missing, then builds nsmc and its tests.
#
#   tools/setup.sh                 builds in build/
#   tools/setup.sh --sanitize      builds in build-sanitize/, with ASan and UBSan
#   tools/setup.sh -DNAME=VALUE    passes settings to CMake, which remembers them
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
# shellcheck source=tools/packages.sh
source tools/packages.sh

folder=build
settings=()
for argument in "$@"; do
  case $argument in
    --sanitize) folder=build-sanitize ;;
    -D*) settings+=("$argument") ;;
    *)
      echo "usage: tools/setup.sh [--sanitize] [-DNAME=VALUE]..." >&2
      exit 2
      ;;
  esac
done

need gcc has_command cc
need libc6-dev has_header stdio.h
need cmake has_command cmake
need ninja-build has_command ninja
need pkg-config has_command pkg-config
need flex has_command flex
need bison has_command bison
need libglib2.0-dev has_library glib-2.0
need libjansson-dev has_library jansson
need libhdf5-dev has_hdf5
need libnetcdf-dev has_library netcdf
need libmatio-dev has_library matio
need liblzf-dev has_library liblzf
need zlib1g-dev has_library zlib
need libkissfft-dev has_library kissfft-float
need libopenmpi-dev has_command mpicc
need openmpi-bin has_command mpirun
need libcmocka-dev has_library cmocka
install_needed

if [[ ! -f $folder/build.ninja || ${#settings[@]} -gt 0 ]]; then
  # The CPU's kernels are the same in both builds, and compiling them is most of the tests' time.
  if [[ $folder == build-sanitize ]]; then
    settings=(-DNSM_SANITIZE=ON "-DNSM_TEST_CACHE=$PWD/build/test-cache" "${settings[@]}")
  fi
  cmake -G Ninja -S . -B "$folder" "${settings[@]}" >&2
fi
cmake --build "$folder" >&2
