# shellcheck shell=bash disable=SC2154
# After common.sh, for tests that need mpirun. They are skipped without it.
command -v mpirun > /dev/null && [[ -f $(dirname "$nsmc")/nsmc-mpi.so ]] || exit 77
export TMPDIR=$scratch OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_odls_base_sigkill_timeout=0

# with_ranks N FUNCTION ARGUMENT...: calls a function that runs nsmc. Open MPI does not free all that it allocates.
with_ranks() {
  local launcher=(mpirun --oversubscribe --bind-to none -n "$1")
  ASAN_OPTIONS=detect_leaks=0 "${@:2}"
}

# start_until FILE ARGUMENT...: starts nsmc as $runner, and returns once the file exists.
start_until() {
  "${launcher[@]}" "$nsmc" "${@:2}" > stdout 2> stderr &
  runner=$!
  until [[ -e $1 ]]; do
    kill -0 $runner 2> /dev/null || fail "the job ended by itself"
    sleep 0.002
  done
}
