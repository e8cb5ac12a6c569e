#!/usr/bin/env bash
# Packs all that gpu-check.sh needs into a folder that can be copied to any x86-64 Linux machine whose C library
# is at least as new as this one's.
#
#   tools/gpu-bundle.sh [--build FOLDER] [BUNDLE]      default: builds in build/, packs build/gpu-bundle
#
# The golden files come from NSM_REFERENCE_DIR, if it is set.
set -euo pipefail
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
most_bytes=40000000

die() {
  echo "gpu-bundle: $1" >&2
  exit 1
}

if [[ ${1-} == --build ]]; then
  build=$(realpath "${2:?--build needs a folder}")
  shift 2
else
  build=$root/build
  "$root/tools/setup.sh"
fi
[[ $# -le 1 && ${1-} != -* ]] || die "usage: tools/gpu-bundle.sh [--build FOLDER] [BUNDLE]"
bundle=$(realpath -m "${1-$build/gpu-bundle}")

claim_folder() {
  [[ ! -e $bundle || -f $bundle/bundle.txt ]] || die "$bundle exists and is no bundle"
  rm -rf "$bundle"
  mkdir -p "$bundle"/{bin,lib,doubles,tests}
  echo "$("$build/nsmc" --version), $(git -C "$root" describe --always --dirty 2> /dev/null || echo 'no commit')," \
    "$(getconf GNU_LIBC_VERSION)" > "$bundle/bundle.txt"
}

# Of the tests, those that ask for a GPU and do not insist on the doubles.
pack_programs() {
  local source test doubles=$build/tests/cuda/libnsm_doubles.so
  strip -o "$bundle/bin/nsmc" "$build/nsmc"
  for source in "$root"/tests/cuda/*_test.c; do
    test=tests/$(basename "$source" .c)
    if grep -q NSM_TEST_REAL_GPU "$build/$test" && ! grep -q 'select_doubles()' "$source"; then
      strip -o "$bundle/$test" "$build/$test"
    fi
  done
  [[ ! -f $doubles ]] || strip -o "$bundle/doubles/libnsm_doubles.so" "$doubles"
}

# The C library must stay the machine's own, as the NVIDIA driver was linked against that.
pack_libraries() {
  ldd "$bundle/bin/nsmc" "$bundle"/tests/*_test | sed -nE 's/.* => (.*) \(0x.*/\1/p' | sort -u |
    grep -vE '/lib(c|m|dl|pthread|rt|resolv)\.so' | xargs -d '\n' cp -L -t "$bundle/lib"
}

write_launcher() {
  cat > "$bundle/nsmc" << 'END'
#!/usr/bin/env bash
# Runs nsmc on the bundled libraries.
bundle=$(dirname "$(realpath "$0")")
export LD_LIBRARY_PATH=$bundle/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
exec "$bundle/bin/nsmc" "$@"
END
  chmod +x "$bundle/nsmc"
}

pack_files() {
  cp -r "$root/examples" "$root/tools/gpu-check.sh" "$root/LICENSE" "$bundle"
  (cd "$root" && cp --parents tests/{parity,support}/*.nsm tests/commands/tiny.nsm "$bundle")
  mkdir "$bundle/peers"
  cp "$root"/tools/peers/*.{py,yml} "$bundle/peers"
  if [[ -z ${NSM_REFERENCE_DIR-} ]]; then
    echo "gpu-bundle: NSM_REFERENCE_DIR is not set, so there are no golden files" >&2
    return
  fi
  mkdir -p "$bundle/reference/golden"
  cp "$NSM_REFERENCE_DIR"/golden/*.safetensors "$bundle/reference/golden"
}

claim_folder
pack_programs
pack_libraries
write_launcher
pack_files
bytes=$(du -sb "$bundle" | cut -f1)
((bytes < most_bytes)) || die "$bundle has $bytes bytes, and must have fewer than $most_bytes"
echo "$bundle"
