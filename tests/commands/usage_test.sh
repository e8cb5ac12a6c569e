#!/usr/bin/env bash
# Help, and the exit status of each kind of mistake.
# shellcheck source=tests/commands/common.sh
source "$(dirname "$0")/common.sh"

expect 0 --version
says stdout '^nsmc [0-9]+\.[0-9]+\.[0-9]+$'
expect 0 --help
cp stdout help
for command in run train eval predict compare check dump call bench fmt "data generate"; do
  says help "^  $command "
  read -ra words <<< "$command"
  expect 0 "${words[@]}" --help
  says stdout "nsmc $command"
  grep -oE -- ' --[a-z-]+' stdout | while read -r option; do says "$root/docs/commands.md" "$option\b"; done
  refuses 2 "usage: nsmc $command" "${words[@]}"
done

refuses 2 'Usage'
refuses 2 'no command .fly.' fly
refuses 2 'Unknown option --fast' run tiny.nsm --fast
refuses 2 'usage' run tiny.nsm tiny.nsm
refuses 2 'auto\|cpu\|cuda' run tiny.nsm --device abacus
refuses 2 'from 0 to 16777215' run tiny.nsm --seed 16777216
refuses 2 'NAME=VALUE' run tiny.nsm -D steps
refuses 2 'needs --stage' dump tiny.nsm
refuses 2 'inlining' bench tiny.nsm --switch-off everything
refuses 2 '--data is missing' eval model.safetensors
refuses 2 'f32.tf32.bf16' run tiny.nsm --precision f16
refuses 1 'absent.nsm' run absent.nsm
refuses 1 'no argument .viscosity.' data generate burgers -D viscosity=1 -o data.h5
[[ ! -e out && ! -e data.h5 ]] || fail "a refused command left something behind"
