#!/usr/bin/env bash
# The Vim plugin, in Vim.
# shellcheck source=tests/commands/common.sh
source "$(dirname "$0")/../commands/common.sh"

command -v vim > /dev/null || exit 77

# in_vim FILE COMMAND...
in_vim() {
  printf '%s\n' "${@:2}" 'qall!' > script.vim
  EDITORS=$root/tools/editors PATH=$(dirname "$nsmc"):$PATH vim -es -V1 -N -n -i NONE -u NONE \
    --cmd "let &runtimepath = \$EDITORS . '/vim,' . \$VIMRUNTIME | filetype plugin on | syntax on" \
    -S script.vim "$1" < /dev/null > stdout 2> stderr || fail "Vim failed"
}

cat > sample.nsm << 'END'
train(batch = 1) { state s like w; data = with + r.sum(1e-3) # sum(
  minimize sum(x2) over Net(over = none) with f("a {{ {g({k = "}"})} \q")
END
# A letter for each column: the first of its syntax group's name.
cat > expected << 'END'
DDDDD       O N    DDDDD   KKKK         O      O   CCC NNNN  CCCCCC
  KKKKKKKK BBB     KKKK BBB      O CCCC  KKKK C SSSEESECSBBBOBSSSBSESBBS
END
in_vim sample.nsm \
  "let Letter = {l, c -> (synIDattr(synID(l, c, 1), 'name') . '    ')[3]}" \
  "call writefile(map([1, 2], {_, l -> trim(join(map(range(1, len(getline(l))), {_, c -> g:Letter(l, c)}), ''), ' ', 2)}), 'letters')"
diff expected letters || fail "the highlighting differs"

sed -E 's/^ +//; s/^$/\n/' tiny.nsm > untidy.nsm
in_vim untidy.nsm NsmFormat write
cmp untidy.nsm tiny.nsm || fail "NsmFormat did not format"
echo 'const  a = (' | tee broken > broken.nsm
in_vim broken.nsm NsmFormat write
cmp broken.nsm broken || fail "NsmFormat changed a file with an error"
