#!/usr/bin/env bash
# nsmc fmt, on files and in a pipe.
# shellcheck source=tests/commands/common.sh
source "$(dirname "$0")/../commands/common.sh"

same() { cmp -s "$1" "$2" || fail "$1 differs from $2"; }

sed -E 's/^ +/\t/; /^#/!s/ = /=/g' tiny.nsm > untidy
cp untidy a.nsm
refuses 1 '^a.nsm:5:1: error: .nsmc fmt. would change' fmt --check tiny.nsm a.nsm
same a.nsm untidy
expect 0 fmt - < untidy
same stdout tiny.nsm
refuses 1 '^<stdin>:5:' fmt --check - < untidy

# A link stays a link, and a private file private. The other files are done in spite of two that fail.
chmod 600 a.nsm
ln -s a.nsm link.nsm
printf 'const a=1\nconst b = (' | tee broken > broken.nsm
refuses 1 '^broken.nsm:2:12: error: expected an expression' fmt broken.nsm absent.nsm link.nsm
says stderr '^nsmc: error: cannot read absent.nsm'
same broken.nsm broken
same a.nsm tiny.nsm
[[ -L link.nsm && $(stat -c %a a.nsm) == 600 ]] || fail "the link or the permissions were lost"
refuses 1 '^<stdin>:2:12' fmt - < broken
refuses 1 'cannot read \.: Is a directory' fmt .
refuses 1 'not a regular file|cannot write' fmt <(cat untidy)

# A file that is in order is not written.
inode=$(stat -c %i a.nsm)
expect 0 fmt a.nsm
expect 0 fmt --check a.nsm
[[ $(stat -c %i a.nsm) == "$inode" ]] || fail "a formatted file was replaced"

as_on_windows() { printf '\xEF\xBB\xBF' && sed 's/$/\r/' "$1"; }
as_on_windows untidy > 'my model.nsm'
expect 0 fmt 'my model.nsm'
same 'my model.nsm' <(as_on_windows tiny.nsm)
if compgen -G '*.nsm.*'; then fail "a draft was left behind"; fi
