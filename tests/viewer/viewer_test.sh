#!/usr/bin/env bash
# dump --format html, and its page in a browser.
# shellcheck source=tests/commands/common.sh
source "$(dirname "$0")/../commands/common.sh"

# without_dot STATUS ARGUMENT...: the PATH is the scratch folder, whose `dot`, if any, is ours.
without_dot() {
  local status=0
  PATH=$scratch "$nsmc" "${@:2}" > stdout 2> stderr || status=$?
  [[ $status == "$1" ]] || fail "nsmc ${*:2} ended with status $status"
}
without_dot 0 dump tiny.nsm --stage graph --format dot
without_dot 1 dump tiny.nsm --format html -o page.html
says stderr 'needs Graphviz.*install the package graphviz'
printf '#!/bin/sh\necho out of order >&2; exit 3\n' > ./dot && chmod +x ./dot
without_dot 1 dump tiny.nsm --format html -o page.html
says stderr 'dot failed: out of order'
[[ ! -e page.html ]] || fail "a failure left a page"
refuses 2 'text, dot or json' dump tiny.nsm --stage syntax --format html
refuses 1 'would overwrite the input' dump tiny.nsm --format html -o tiny.nsm

command -v dot > /dev/null || exit 77

# opens CHECKS FILE OPTION...: the page agrees with `check`, and passes checks.js and then CHECKS.
opens() {
  expect 0 dump "${@:2}" --format html -o page.html
  expect 0 check "${@:2}" --json
  {
    echo "const EXPECTED = {...$(cat stdout), title: '$(basename "$2")'};"
    cat "$root/tests/viewer/checks.js" "$1"
  } | sed 's|</script|<\\/script|' > checks.js
  bash "$root/tests/support/browser.sh" page.html checks.js
}

name='<img src=x> & "ν".nsm'
sed 's|tanh(mix(.*|&  # </script><img src=x>|; s/^train(/&average = 0.9, /' tiny.nsm > "$name"
opens "$root/tests/viewer/clicks.js" "$name" --threads 2
opens "$root/tests/viewer/clicks.js" "$name" --device cuda

# Many blocks, and more layouts than one run of Graphviz makes.
cat > large.js << 'END'
check(PAGE_DATA.layouts.length > 200, "it is a large page");
for (const { flops, pass } of Object.values(LAUNCHES.roots))
  check(pass !== "forward" || (flops > 0.25 * EXPECTED.flops && flops < 0.4 * EXPECTED.flops), "a third of the work is forward");
const level = OPERATIONS.groups.find((group) => group.path === "down.1" && group.pass === "forward");
check(level.ports.some((port) => port.title === "from down.0") && !level.ports.some((port) => port.title === "from stem"),
  "what several blocks compute alike belongs to none of them");
show(LAUNCHES.items.find((launch) => launch.pass === "backward" && launch.passes === "forward"));
check(panel().includes("computed again"), "a forward kernel says why it is in the backward pass");
END
opens large.js "$root/examples/bench/ditto-3d.nsm" --threads 2

# An unrolled loop in one scope is cut into parts: 602 operations make eleven.
printf 'forward(x: [4]) {\n  for _ in range(300) { x = sin(x) + x }\n  return x\n}\n' > long.nsm
expect 0 dump long.nsm --format html
says stdout '"part 11 of 11"'
