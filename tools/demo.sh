#!/usr/bin/env bash
# Builds nsmc, then trains and tests the quick start. Arguments go to `nsmc run`: tools/demo.sh -D steps=200
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

tools/setup.sh
exec build/nsmc run examples/quickstart.nsm "$@"
