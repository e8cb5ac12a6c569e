#!/usr/bin/env bash
# Writes the man page from nsmc's own help.
#
#   tools/install/manual.sh NSMC PAGE
set -euo pipefail
nsmc=$1

# Text stays text: nothing in it is a request or an escape of roff.
escape() { sed -e 's/\\/\\e/g; s/-/\\-/g; s/…/.../g' -e "s/^[.']/\\\\\&&/"; }

describe() {
  local words help
  read -ra words <<< "$1"
  help=$("$nsmc" "${words[@]}" --help | escape)
  printf '.SS %s\n\\fB%s\\fR\n.PP\n%s.\n' "$1" "$(sed -n '2s/^ *//p' <<< "$help")" "$(sed -n 4p <<< "$help")"
  sed -nE '/\\-\\-help /d; s/^  (\\-(., )?[^ ]+) +(.*)/.TP\n\\fB\1\\fR\n\3/p' <<< "$help"
}

write_page() {
  local help command
  help=$("$nsmc" --help)
  printf '.TH NSMC 1 "" "%s"\n.nh\n.ad l\n' "$("$nsmc" --version)"
  printf '.SH NAME\nnsmc \\- %s\n' "$(sed -nE '1s/^nsmc (.*)\.$/\1/p' <<< "$help")"
  printf '.SH SYNOPSIS\n.B nsmc\n.I COMMAND\n.RI [ OPTION ...]\n.SH COMMANDS\n'
  sed -nE 's/^  ([a-z]+( [a-z]+)*) +[A-Z].*/\1/p' <<< "$help" | while read -r command; do describe "$command"; done
  cat << 'END'
.SH ENVIRONMENT
.TP
.B NSM_CACHE_DIR
The folder of compiled kernels and generated data. Default: nsmc under XDG_CACHE_HOME.
.TP
.B NSM_CC
The C compiler that builds the kernels. Default: cc.
.TP
.B NSM_DATA_MEMORY
Arrays of more than so many MiB stay on disk. Default: 256.
.TP
.B NSM_NO_AVX512
If it is set, kernels use AVX2 at most.
.TP
.BR NSM_CUDA_DRIVER ", " NSM_NVRTC ", " NSM_CUBLASLT ", " NSM_NCCL
The paths of those libraries, if the loader does not find them.
.TP
.B NSM_MPI
The path of the module for MPI.
.SH EXIT STATUS
1 for an error in a source, a file or a device, and 2 for a wrong command line.
.SH SEE ALSO
The manual is in share/doc/nsmc under the installation's prefix, and the examples and the library of models are in
share/nsmc.
END
}

write_page > "$2.draft"
mv "$2.draft" "$2"
