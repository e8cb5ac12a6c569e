#!/bin/sh
# The compiler of kernels under ThreadSanitizer. With PLANT_RACE set, each kernel counts its calls unguarded.
for argument; do
  case $argument in
    *.c) [ -z "${PLANT_RACE:-}" ] || sed -i '/^void .*end_task) {$/a static volatile int calls; calls++;' "$argument" ;;
  esac
done
exec cc "$@" -O1 -fsanitize=thread
