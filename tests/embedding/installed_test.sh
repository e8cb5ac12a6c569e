#!/usr/bin/env bash
# An installed copy, moved to another prefix: its command, manual and completion, and the examples in three
# languages, built by pkg-config, CMake and pip and from an export.
# shellcheck source=tests/commands/common.sh
source "$(dirname "$0")/../commands/common.sh"

python=/usr/bin/python3 # the one that the system's packages are for
$python -c 'import h5py, pip, flit_core' && command -v gfortran make groff vim || exit 77

quietly() { "$@" > stdout 2> stderr || fail "$* failed"; }

quietly cmake --install "$(dirname "$nsmc")" --prefix "$scratch/first"
mv first prefix
prefix=$scratch/prefix
nsmc=$prefix/bin/nsmc
library=$(find "$prefix" -name libnsm.so)
examples=$prefix/share/nsmc/examples/embedding
export PKG_CONFIG_PATH=${library%/*}/pkgconfig LD_LIBRARY_PATH=${library%/*}
diff -r "$root/models" "$prefix/share/nsmc/models"

# ---- The library has only its header's functions, and needs none of the libraries for data files.
diff <(nm -D --defined-only "$library" | awk '{ print $3 }' | sort) \
  <(sed -nE 's/^[a-z].*[ *](nsm_[a-z_]+)\(.*/\1/p' "$prefix/include/nsm.h" | sort)
ldd "$library" > needed
says needed libglib
if grep -iE 'hdf5|netcdf|matio' needed; then fail "libnsm needs a library for data files"; fi
# A sanitized library needs its runtime to be the first in the process.
sanitizer=$(awk '/libasan/ { print $3 }' needed)
export LDFLAGS=${sanitizer:+-fsanitize=address,undefined}

# ---- The manual and the completion have every command and option.
# offers WORD...: what completing the last of them gives.
offers() {
  COMP_WORDS=(nsmc "$@") COMP_CWORD=$#
  _nsmc "$nsmc"
  echo "${COMPREPLY[*]}"
}
# shellcheck source=tools/install/completion.bash
source "$prefix/share/bash-completion/completions/nsmc"
groff -man -ww -Tascii -P-cbou -rLL=200n "$prefix/share/man/man1/nsmc.1" > manual 2> stderr
[[ ! -s stderr ]] || fail "the manual has mistakes"
grep -rhoE --include='*.c' '"NSM_[A-Z0-9_]+"' "$root"/{compiler,runtime,tools} | tr -d '"' | sort -u > variables
while read -r variable; do says manual "$variable\b"; done < variables
commands=$("$nsmc" --help | grep '^  ' | cut -c3-16)
[[ $(wc -l <<< "$commands") -ge 14 ]]
while read -ra words; do
  says manual "nsmc ${words[*]} "
  [[ " $(offers "${words[@]:0:${#words[@]}-1}" "") " == *" ${words[-1]} "* ]] || fail "${words[*]} is not offered"
  options=" $(offers "${words[@]}" --) "
  for option in $("$nsmc" "${words[@]}" --help | grep '^  -' | sed 's/  */ /g' | cut -d' ' -f2,3 | grep -oE -- '--[a-z-]+'); do
    [[ $option == --help ]] || says manual "^ +(-., )?$option\b"
    [[ $options == *" $option "* ]] || fail "$option is not offered"
  done
done <<< "$commands"
[[ $(offers pre) == predict && $(offers run --device c) == "cpu cuda" && $(offers run --device =) == "auto cpu cuda" ]]
[[ $(offers dump --stage si) == simplified && -z $(offers run tin) ]]

# ---- The editors
diff -r "$root/tools/editors/vscode" "$prefix/share/nsmc/vscode"
quietly vim -es -N -n -i NONE -u NONE --cmd "set packpath=prefix/share/vim/vimfiles | filetype plugin on | syntax on | packloadall" \
  -c "call writefile([b:current_syntax, exists(':NsmFormat')], 'in_vim')" -c 'qall!' tiny.nsm < /dev/null
[[ $(xargs < in_vim) == 'nsm 2' ]] || fail "Vim lacks the plugin"

# ---- The examples
expect 0 run "$examples/stepper.nsm" -D steps=30 --device cpu -o out/stepper
$python -c '
import h5py, numpy
with h5py.File("named.h5", "w") as file:
    file["pressure"], file["velocity"] = numpy.random.default_rng(0).normal(size=(2, 10, 3, 12, 8))
    file["pressure"].attrs["units"] = "Pa"'
expect 0 train "$examples/stepper.nsm" -D steps=1 --device cpu --data named.h5 --fields pressure,velocity --axes n,t,x,y -o out/named

read -ra flags <<< "$(pkg-config --cflags --libs nsm) $LDFLAGS"
quietly cc "$examples/rollout.c" "${flags[@]}" -lm -o rollout
./rollout > pkg-config.txt
quietly c++ -fsyntax-only -Wall -Werror -x c++ "$prefix/include/nsm.h"

# Traps that a solver may well have on.
FFLAGS="-std=f2018 -Wall -Werror -fcheck=bounds -ffpe-trap=invalid,zero,overflow" \
  quietly cmake -G Ninja -S "$examples" -B cmake -DCMAKE_PREFIX_PATH="$prefix"
quietly cmake --build cmake
cmake/rollout_c > cmake.txt
cmake/rollout_fortran > fortran.txt
quietly gfortran "$(pkg-config --variable=fortran_source nsm)" "$root/tests/embedding/module_checks.f90" "${flags[@]}" -o checks
quietly ./checks

expect 0 export out/stepper -o exported
quietly make -C exported LDFLAGS=
quietly cc -Iexported "$examples/rollout.c" exported/libnsm.a -lm -o standalone
NSM_CC=/absent ./standalone exported > exported.txt
cmp exported.txt pkg-config.txt
quietly gfortran exported/nsm.f90 "$examples/rollout.f90" exported/libnsm.a -o standalone
./standalone exported | cmp - fortran.txt
quietly cc -std=c99 -Wall -Werror -fsyntax-only exported/*.c
if cc -ffast-math -fsyntax-only exported/nsm_kernels.c 2> stderr; then fail "-ffast-math is not refused"; fi
says stderr 'without -ffast-math'

quietly $python -m pip install --no-index --no-deps --no-build-isolation --target site "$prefix/share/nsmc/python"
[[ -d site/nsm-$(pkg-config --modversion nsm).dist-info ]] || fail "the Python package has another version"
run_python() { PYTHONPATH=site LD_PRELOAD=$sanitizer ASAN_OPTIONS=detect_leaks=0 $python -B "$@"; }
run_python "$examples/rollout.py" > python.txt
run_python "$root/tests/embedding/package_checks.py" "$prefix/include"

$python "$root/tests/embedding/compare_rollouts.py" "$nsmc" {pkg-config,cmake,fortran,python,exported}.txt
