#!/usr/bin/env bash
# Everything that only a GPU can settle, in under 8 minutes. It goes on after a failure, and ends in a summary.
#
#   gpu-check.sh [OPTION...]        from a bundle; in the source tree it makes the bundle first
#
#   --only LIST         of tests,sanitizer,quickstart,bench,peers; default: all
#   --workloads LIST    of the names in examples/bench; default: all, for as long as the time lasts
#   --precisions LIST   default: f32,tf32,bf16
#   --seconds N         for the whole; default: 460
#   --jobs N            processes on the GPU at once, except while timing; default: one for each processor
#   --rehearse          on the emulated GPU of the tests, with a tiny model; no figure then means anything
#   -o FOLDER           for the results; default: gpu-results
#
# PYTHON names the interpreter that has PyTorch and JAX.
set -uo pipefail
bundle=$(dirname "$(realpath "${BASH_SOURCE[0]}")")

if [[ ! -f $bundle/bundle.txt ]]; then
  bundle=$("$bundle/gpu-bundle.sh") || exit
  exec "$bundle/gpu-check.sh" "$@"
fi

usage() {
  sed -n '2,/^set /s/^# \?//p' "${BASH_SOURCE[0]}" >&2
  exit 2
}

# ---- Options

all_parts=tests,sanitizer,quickstart,bench,peers
parts=$all_parts
precisions=(f32 tf32 bf16)
workloads=()
seconds=460
jobs=$(nproc)
mode=gpu
results=gpu-results
python=${PYTHON:-python3}

# among LIST WORD...
among() {
  local word
  for word in "${@:2}"; do [[ ,$1, == *,"$word",* ]] || return; done
}

parse_options() {
  while (($#)); do
    if [[ $1 == --rehearse ]]; then
      mode=emulated
      shift
      continue
    fi
    [[ -n ${2-} ]] || usage
    case $1 in
      --only) parts=$2 ;;
      --workloads) IFS=, read -ra workloads <<< "$2" ;;
      --precisions) IFS=, read -ra precisions <<< "$2" ;;
      --seconds) seconds=$2 ;;
      --jobs) jobs=$2 ;;
      -o) results=$2 ;;
      *) usage ;;
    esac
    shift 2
  done
  local asked
  IFS=, read -ra asked <<< "$parts"
  among $all_parts "${asked[@]}" || usage
  among f32,tf32,bf16 "${precisions[@]}" || usage
  [[ $seconds =~ ^(0|[1-9][0-9]*)$ && $jobs =~ ^[1-9][0-9]*$ ]] || usage
}

prepare() {
  mkdir -p "$results" && work=$(mktemp -d) || exit
  trap 'rm -rf "$work"' EXIT
  touch "$work/steps" "$work/speed"
  export NSM_TEST_REAL_GPU=1 NSM_TEST_SOURCE_DIR=$bundle NSM_CACHE_DIR=${NSM_CACHE_DIR:-$work/cache}
  export XLA_PYTHON_CLIENT_PREALLOCATE=false JAX_COMPILATION_CACHE_DIR=$work/jax PYTHONDONTWRITEBYTECODE=1
  unset NSM_REFERENCE_DIR
  [[ ! -d $bundle/reference ]] || export NSM_REFERENCE_DIR=$bundle/reference

  quickstart=$bundle/examples/quickstart.nsm
  peers=(torch torch-compile jax)
  peer_device=cuda
  timed_seconds=1
  if ((${#workloads[@]} == 0)); then
    workloads=("$bundle"/examples/bench/*.nsm)
    mapfile -t workloads < <(basename -s .nsm "${workloads[@]}")
  fi
  if [[ $mode == emulated ]]; then
    prepare_rehearsal
  elif [[ ${NSM_CUDA_DRIVER-} == *nsm_doubles* ]]; then
    echo "gpu-check: NSM_CUDA_DRIVER names the emulated GPU; say --rehearse" >&2
    exit 2
  fi
}

# The tests take the doubles for a real GPU, so they follow the path that they would there.
prepare_rehearsal() {
  local doubles=$bundle/doubles/libnsm_doubles.so
  export NSM_CUDA_DRIVER=$doubles NSM_NVRTC=$doubles NSM_CUBLASLT=$doubles
  quickstart=$bundle/tests/commands/tiny.nsm
  peer_workload=${workloads[0]}
  workloads=(tiny)
  peers=(torch)
  peer_device=cpu
  timed_seconds=0.01
}

# ---- Steps

# record OUTCOME SECONDS NAME
record() { printf '%-9s %4d s  %s\n' "$1" "$2" "$3" | tee -a "$work/steps"; }

# step NAME LIMIT COMMAND...: status 77 means "skipped".
step() {
  local name=$1 start=$SECONDS left=$((seconds - SECONDS)) outcome
  if ((left <= 0)); then
    record "not run" 0 "$name"
    return 1
  fi
  [[ $mode == emulated ]] || left=$(($2 < left ? $2 : left)) # the limits are a GPU's
  timeout --kill-after 3 "$left" "${@:3}" > "$work/$name.log" 2>&1 < /dev/null
  case $? in
    0) outcome=passed ;;
    77) outcome=skipped ;;
    124 | 137) outcome="TIMED OUT" ;;
    *) outcome=FAILED ;;
  esac
  record "$outcome" $((SECONDS - start)) "$name"
  [[ $outcome == passed ]]
}

in_background() {
  while (($(jobs -pr | wc -l) >= jobs)); do wait -n; done
  "$@" &
}

# ---- Correctness

# run_test PROGRAM [MODEL]
run_test() {
  local environment=("LD_LIBRARY_PATH=$bundle/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}")
  [[ -z ${2-} ]] || environment+=("NSM_TEST_MODELS=$2.nsm")
  # The probes of the prelude read the real NVRTC's log, and only then take the doubles.
  if [[ $mode == emulated ]] && grep -q probes_compile "$bundle/tests/$1"; then
    environment+=(NSM_TEST_REAL_GPU=0 NSM_NVRTC= "NSM_TEST_DOUBLES=$NSM_NVRTC")
  fi
  step "$1${2:+-$2}" 180 env "${environment[@]}" "$bundle/tests/$1"
}

# Compiling all the models would not fit in one step's time, and a failure should name its model.
start_parity() {
  local source model
  for source in "$bundle"/tests/parity/*.nsm; do
    model=$(basename "$source" .nsm)
    if [[ -f $bundle/reference/golden/$model.safetensors ]]; then
      in_background run_test emulated_parity_test "$model"
    else
      record skipped 0 "the parity of $model, which needs a bundle made with NSM_REFERENCE_DIR"
    fi
  done
}

# The known answers of the PTX come first: if they fail, they explain the rest.
start_tests() {
  local test
  if [[ -f $bundle/tests/ptx_test ]]; then run_test ptx_test; fi
  for test in "$bundle"/tests/*_test; do
    case ${test##*/} in
      ptx_test) ;;
      emulated_parity_test) start_parity ;;
      *) in_background run_test "${test##*/}" ;;
    esac
  done
}

start_sanitizers() {
  local sanitizer tool precision
  sanitizer=$(PATH=$PATH:/usr/local/cuda/bin command -v compute-sanitizer)
  if [[ $mode == emulated || -z $sanitizer ]]; then
    record skipped 0 "compute-sanitizer, which needs a GPU and the toolkit"
    return
  fi
  for precision in "${precisions[@]}"; do
    for tool in memcheck racecheck synccheck; do
      in_background step "$tool-$precision" 150 "$sanitizer" --tool $tool --error-exitcode 1 --target-processes all \
        "$bundle/nsmc" selftest --device cuda --precision "$precision"
    done
  done
}

json_number() { sed -nE "s/.*\"$1\": ([-+.e0-9]+).*/\1/p" "$work/$2.log" | head -n 1; }

run_quickstart() {
  local outcome=FAILED model persistence
  step quickstart 180 "$bundle/nsmc" run "$quickstart" --device cuda --json -o "$work/model" || return
  model=$(json_number relative_l2 quickstart)
  persistence=$(json_number persistence_relative_l2 quickstart)
  if awk "BEGIN { exit !($model < $persistence / 2) }"; then outcome=passed; fi
  record $outcome 0 "quickstart halves the error of persistence"
}

# ---- Speed

# contender_command WORKLOAD PRECISION CONTENDER: sets `command`, which --seconds must follow.
contender_command() {
  local source=$bundle/examples/bench/$1.nsm
  [[ $mode == gpu ]] || source=$quickstart
  command=("$bundle/nsmc" bench "$source" --device cuda --precision "$2" --json)
  case $3 in
    fused) ;;
    unfused) command+=(--no-fuse) ;;
    *)
      command=("$python" "$bundle/peers/run.py" time "${peer_workload-$1}")
      command+=(--peer "$3" --device "$peer_device" --dtype "$2")
      ;;
  esac
}

choose_contenders() {
  contenders=()
  if among "$parts" bench; then contenders=(fused unfused); fi
  among "$parts" peers || return
  local has_torch='import importlib.util as u; exit(not u.find_spec("torch"))'
  if "$python" -c "$has_torch" 2> /dev/null; then
    contenders+=("${peers[@]}")
  else
    record skipped 0 "the peers, which need PyTorch in the interpreter that PYTHON names"
  fi
}

# Compiling takes most of a contender's time, and needs no quiet: so all fill their caches side by side first.
# A failure will show again when it is timed.
warm_up() {
  local left=$((seconds - SECONDS))
  contender_command "$@"
  ((left <= 0)) || timeout --kill-after 3 $((left < 150 ? left : 150)) "${command[@]}" --seconds 0.01 &> /dev/null
}

start_warm_ups() {
  local precision contender
  [[ $mode == gpu ]] || return
  for precision in "${precisions[@]}"; do
    for contender in "${contenders[@]}"; do
      [[ $contender == torch ]] || in_background warm_up "$1" "$precision" "$contender"
    done
  done
}

time_workload() {
  local precision contender name
  for precision in "${precisions[@]}"; do
    for contender in "${contenders[@]}"; do
      [[ $mode == gpu || $contender != torch || $precision == f32 ]] || continue # many CPUs crawl in bf16
      name=$1-$precision-$contender
      contender_command "$1" "$precision" "$contender"
      step "$name" 90 "${command[@]}" --seconds $timed_seconds || continue
      printf '%s\t%s\t%s\t%s\t%s\n' $mode "$1" "$precision" "$contender" \
        "$(json_number ms_per_step "$name")" >> "$work/speed"
    done
  done
}

# ---- The results

# A peer counts at its faster of the row's precision and f32.
print_speeds() {
  [[ -s $work/speed ]] || return
  awk -F '\t' '
    function cell(ms) { return ms ? sprintf("%.4f", ms) : "-" }
    function least(a, b) { return a && (!b || a < b) ? a : b }
    { ms[$2, $3, $4] = $5 + 0; if (!seen[$2, $3]++) { workload[++rows] = $2; precision[rows] = $3 } }
    END {
      format = "%-18s %-5s %9s %9s %9s %13s %9s %8s\n"
      printf "\n" format, "ms a step", "", "fused", "unfused", "torch", "torch-compile", "jax", "speed-up"
      count = split("torch torch-compile jax", peers, " ")
      for (row = 1; row <= rows; row++) {
        w = workload[row]; p = precision[row]; best = 0
        for (i = 1; i <= count; i++) best = least(best, least(ms[w, p, peers[i]], ms[w, "f32", peers[i]]))
        ratio = best && ms[w, p, "fused"] && $1 == "gpu" ? sprintf("%.2fx", best / ms[w, p, "fused"]) : "-"
        printf format, w, p, cell(ms[w, p, "fused"]), cell(ms[w, p, "unfused"]), cell(ms[w, p, "torch"]),
          cell(ms[w, p, "torch-compile"]), cell(ms[w, p, "jax"]), ratio
      }
    }' "$work/speed"
}

count_steps() { grep -cE "^($1)" "$work/steps"; }

print_summary() {
  if [[ $mode == emulated ]]; then
    echo "EMULATED: a rehearsal on the CPU. It shows nothing about any GPU, and its times mean nothing."
  else
    echo "GPU run: $(nvidia-smi --query-gpu=name,driver_version --format=csv,noheader 2> /dev/null ||
      echo 'none found')"
  fi
  cat "$bundle/bundle.txt"
  grep -hs '^device: ' "$work"/*.log | sort -u
  echo
  cat "$work/steps"
  print_speeds
  echo
  echo "$(count_steps passed) passed, $(count_steps 'FAILED|TIMED') failed, $(count_steps skipped) skipped," \
    "$(count_steps 'not run') not run, in $SECONDS s ($mode)"
  (($(count_steps 'not run') == 0)) || echo "For the rest: gpu-check.sh --only bench,peers --workloads NAME"
}

write_results() {
  { printf 'mode\tworkload\tprecision\tcontender\tms_per_step\n' && cat "$work/speed"; } > "$results/speed.tsv"
  (cd "$work" && shopt -s nullglob && tail -v -n 300 -- *.log /dev/null) > "$results/logs.txt"
  echo
  print_summary | tee "$results/summary.txt"
}

main() {
  parse_options "$@"
  prepare
  choose_contenders
  if among "$parts" tests; then start_tests; fi
  if among "$parts" quickstart; then in_background run_quickstart; fi
  if among "$parts" sanitizer; then start_sanitizers; fi
  local workload
  for workload in "${workloads[@]}"; do
    start_warm_ups "$workload"
    wait
    time_workload "$workload"
  done
  write_results
  (($(count_steps 'FAILED|TIMED|not run') == 0))
}

main "$@"
