#include "tools/nsmc/ranks.h"

#include "runtime/device/cpu/host.h"
#include "runtime/device/cuda/library.h"
#include "tools/mpi/mpi_cluster.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

// For the others to fail in the same way, so that the message comes once.
static const double SECONDS_TO_FAIL_TOGETHER = 2;

static Cluster *joined;
static double timeout_seconds;
static FILE *muted; // standard error, of a rank that does not lead

// Open MPI's launcher, MPICH's, and Slurm with PMIx. A plain `srun -n 4` starts four runs of their own.
static gint64 ranks_launched(void) {
  const char *const names[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE",
                               g_getenv("PMIX_RANK") ? "SLURM_STEP_NUM_TASKS" : NULL, NULL};
  for (const char *const *name = names; *name; name++)
    if (g_getenv(*name))
      return g_ascii_strtoll(g_getenv(*name), NULL, 10);
  return 1;
}

// The module lies beside the program in a build, and under lib/ once installed.
static bool load_module(__typeof__(mpi_cluster_join) **join, GError **error) {
  g_autofree char *program = g_file_read_link("/proc/self/exe", error);
  if (!program)
    return false;
  g_autofree char *folder = g_path_get_dirname(program);
  g_autofree char *built = g_build_filename(folder, "nsmc-mpi.so", NULL);
  g_autofree char *installed = g_build_filename(folder, "../lib/nsmc/nsmc-mpi.so", NULL);
  const Library module = {.title = "the MPI module, which nsmc has only if it was built with MPI",
                          .variable = "NSM_MPI",
                          .paths = (const char *const[]){built, installed, NULL},
                          .symbols = (const LibrarySymbol[]){{"mpi_cluster_join", 0}, {0}}};
  return library_open(&module, join, error);
}

static void give_up(G_GNUC_UNUSED int number) {
  static const char message[] =
      "nsmc: error: no progress within --rank-timeout, so a rank is taken for lost; "
      "continue with --resume\n";
  G_GNUC_UNUSED ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);
  _exit(1);
}

bool ranks_join(Settings *settings, Cluster **cluster, GError **error) {
  enum { DEFAULT_TIMEOUT_MINUTES = 30 };
  gint64 launched = ranks_launched();
  __typeof__(mpi_cluster_join) *join = NULL;
  if (launched <= 1 || !load_module(&join, error))
    return launched <= 1;
  *cluster = joined = join();
  if (joined->ranks != launched)
    return fail_with(error,
                     "the launcher started %" G_GINT64_FORMAT " ranks, but MPI sees %d; use the launcher "
                     "of the MPI that nsmc was built with",
                     launched, joined->ranks);
  FILE *nowhere = is_leader(joined) ? NULL : fopen("/dev/null", "we");
  if (nowhere) { // the descriptor stays, for what libraries have to say
    muted = stderr;
    stderr = nowhere;
  }
  timeout_seconds = 60 * (settings->rank_timeout > 0 ? settings->rank_timeout : DEFAULT_TIMEOUT_MINUTES);
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = give_up}, NULL);
  settings->engine.gpu = joined->local_rank;
  if (settings->engine.threads == 0)
    settings->engine.threads = MIN(host_threads(), joined->processors);
  return true;
}

bool ranks_check_same(const char *text, const char *complaint, GError **error) {
  double hash = g_str_hash(text), extremes[] = {hash, -hash};
  ranks_note_progress();
  cluster_agree(joined, extremes, G_N_ELEMENTS(extremes));
  return extremes[0] == -extremes[1] || fail_with(error, "the ranks %s", complaint);
}

void ranks_note_progress(void) {
  if (joined)
    alarm((unsigned)fmin(ceil(timeout_seconds), INT_MAX));
}

static void unmute(void) {
  if (muted) {
    fclose(stderr);
    stderr = g_steal_pointer(&muted);
  }
}

static void leave(int status) {
  joined->leave(joined, status);
  joined = NULL;
  alarm(0);
}

void ranks_leave(void) {
  if (!joined)
    return;
  unmute();
  joined->meet_to_leave(joined, timeout_seconds);
  leave(1);
}

void ranks_fail(void (*report)(const void *context), const void *context, int status) {
  unmute();
  bool together = !joined || joined->meet_to_leave(joined, SECONDS_TO_FAIL_TOGETHER);
  if (!together && !is_leader(joined))
    fprintf(stderr, "rank %d: ", joined->rank);
  if (!together || is_leader(joined))
    report(context);
  if (joined)
    leave(status);
}
