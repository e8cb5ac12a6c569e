#!/usr/bin/env bash
# Checks that nsmc works without its sources: it builds a clone of this repository's last commit, installs it
# under a prefix and as a .deb, removes the clone, and trains and calls a model with each from another folder.
# The .deb goes onto this machine and is removed again, which takes root or sudo.
#
#   tools/install/check.sh [-DNAME=VALUE]...      passes settings to CMake
set -euo pipefail
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
# shellcheck source=tools/packages.sh
source "$root/tools/packages.sh"

if [[ $(dpkg-query -W -f '${db:Status-Status}' nsmc 2> /dev/null) == installed ]]; then
  echo "nsmc is installed from a package already, and this check would remove it" >&2
  exit 1
fi
need git has_command git
need dpkg-dev has_command dpkg-shlibdeps
need file has_command file
need vim has_command vim
install_needed

as_root=()
[[ $EUID -eq 0 ]] || as_root=(sudo)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

git clone --quiet "file://$root" clone
clone/tools/setup.sh -DBUILD_TESTING=OFF "$@" > build.log 2>&1 || { tail -n 30 build.log >&2 && exit 1; }
cmake --install clone/build --prefix "$scratch/prefix" > /dev/null
cpack --config clone/build/CPackConfig.cmake -B package > /dev/null
rm -rf clone

# try PREFIX: in a new folder and with an empty cache.
try() (
  cd "$(mktemp -d -p "$scratch")"
  export NSM_CACHE_DIR=$PWD/cache
  [[ $(command -v nsmc) -ef $1/bin/nsmc ]]
  nsmc run "$1/share/nsmc/examples/embedding/stepper.nsm" -o out/stepper
  read -ra flags <<< "$(pkg-config --cflags --libs nsm)"
  cc "$1/share/nsmc/examples/embedding/rollout.c" "${flags[@]}" -lm -o rollout
  [[ $(./rollout | wc -l) == $((3 * 12 * 8 * 2)) ]]
  echo "Works from $1"
)

libraries=$(dirname "$(find "$scratch/prefix" -name libnsm.so)")
PATH=$scratch/prefix/bin:$PATH PKG_CONFIG_PATH=$libraries/pkgconfig LD_LIBRARY_PATH=$libraries try "$scratch/prefix"
rm -rf prefix

trap '"${as_root[@]}" dpkg --purge nsmc; rm -rf "$scratch"' EXIT
dpkg-deb --field package/nsmc_*.deb Depends Recommends Suggests
[[ $(dpkg-deb --field package/nsmc_*.deb Depends) != *mpi* && $(dpkg-deb --field package/nsmc_*.deb Recommends) == *graphviz* ]] || exit 1
"${as_root[@]}" dpkg --install package/nsmc_*.deb
try /usr
# Vim finds the plugin by itself.
vim -es -N -n -i NONE -u NORC --cmd 'filetype on' -c 'if &filetype != "nsm" | cquit | endif' -c quit \
  /usr/share/nsmc/models/nn.nsm < /dev/null
