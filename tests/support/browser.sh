#!/usr/bin/env bash
# Opens a page in headless Chromium, and fails on a script error, a refused request or any other message to
# the console. The exit status is 77 if there is no Chromium.
#
#   browser.sh PAGE.html [CHECKS.js [SCREENSHOT.png [WIDTH,HEIGHT]]]
#
# CHECKS.js, which may be /dev/null, is the body of an async function that runs once the page has loaded. It
# sees the page's globals, and calls check(CONDITION, "what should hold"). Timers take no real time.
set -euo pipefail

command -v chromium > /dev/null || exit 77
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

{
  cat "$1"
  cat << 'END'
<script>
function check(condition, claim) {
  if (!condition) throw new Error(`not true: ${claim}`);
}
addEventListener("load", async () => {
END
  cat "${2:-/dev/null}"
  echo '; console.log("all checks are done"); });</script>'
} > "$scratch/page.html"

# Its sandbox needs privileges that containers lack. No host name resolves, so it calls nobody of its own accord.
HOME=$scratch timeout 300 chromium --headless --no-sandbox --no-zygote --disable-gpu --disable-dev-shm-usage \
  --user-data-dir="$scratch/profile" --disable-background-networking --disable-component-update \
  --disable-extensions --no-proxy-server --host-resolver-rules='MAP * ~NOTFOUND' --enable-logging=stderr \
  --virtual-time-budget=10000 --hide-scrollbars --window-size="${4:-1280,900}" \
  "$([[ $# -ge 3 ]] && echo "--screenshot=$3" || echo --dump-dom)" "file://$scratch/page.html" \
  > /dev/null 2> "$scratch/log" || { cat "$scratch/log" >&2 && exit 1; }

messages=$(grep -a ':CONSOLE' "$scratch/log" || true)
if [[ $messages != *'"all checks are done"'* || $messages == *$'\n'* ]]; then
  echo "$1: ${messages:-the checks did not finish}" >&2
  exit 1
fi
