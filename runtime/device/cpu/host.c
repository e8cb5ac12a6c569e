#include "runtime/device/cpu/host.h"

#include <glib.h>
#include <limits.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

typedef struct {
  const char *name;
  int lanes, registers;
} VectorUnit;

static VectorUnit vector_unit(void) {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f"))
    return (VectorUnit){"AVX-512", 16, 32};
  if (__builtin_cpu_supports("avx2"))
    return (VectorUnit){"AVX2", 8, 16};
  return (VectorUnit){"SSE", 4, 16};
#elif defined(__aarch64__)
  return (VectorUnit){"NEON", 4, 32};
#else
  return (VectorUnit){"128-bit vectors", 4, 16};
#endif
}

int host_lanes(void) {
  return vector_unit().lanes;
}

const char *host_vector_name(void) {
  return vector_unit().name;
}

int host_vector_registers(void) {
  return vector_unit().registers;
}

int64_t host_cache_bytes(void) {
  enum { USUAL_BYTES = 512 << 10 }; // the C library does not know the size on most ARM processors
  long bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
  return bytes > 0 ? bytes : USUAL_BYTES;
}

// The text of a file, which is empty if there is none.
static char *read_text(const char *folder, const char *name) {
  g_autofree char *path = g_build_filename(folder, name, NULL);
  char *text = NULL;
  return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

// Version 2 keeps the quota and the period in one file and version 1 in two; "max" and -1 mean no limit.
static int group_limit(const char *folder) {
  g_autofree char *both = read_text(folder, "cpu.max");
  g_autofree char *quota_alone = read_text(folder, "cpu.cfs_quota_us");
  g_autofree char *period_alone = read_text(folder, "cpu.cfs_period_us");
  g_autofree char *text = g_strjoin(" ", both, quota_alone, period_alone, NULL);
  char *rest = NULL;
  int64_t quota = g_ascii_strtoll(text, &rest, 10);
  int64_t period = g_ascii_strtoll(rest, NULL, 10);
  return quota > 0 && period > 0 ? (int)MIN((quota - 1) / period + 1, INT_MAX) : INT_MAX;
}

// A group is bound by the limits of its ancestors too.
static int lineage_limit(const char *mount, const char *group) {
  g_autofree char *path = g_build_filename(mount, group, NULL);
  int limit = group_limit(mount);
  for (char *slash; (slash = strrchr(path + strlen(mount), '/')); *slash = '\0') {
    int own = group_limit(path);
    limit = MIN(limit, own);
  }
  return limit;
}

int cgroup_processor_limit(const char *root, const char *membership) {
  g_auto(GStrv) lines = g_strsplit(membership, "\n", -1);
  int limit = INT_MAX;
  for (char **line = lines; *line; line++) {
    g_auto(GStrv) fields = g_strsplit(*line, ":", 3); // hierarchy, controllers, group
    if (g_strv_length(fields) != 3)
      continue;
    g_autofree char *mount = g_build_filename(root, fields[1], NULL);
    int own = lineage_limit(mount, fields[2]);
    limit = MIN(limit, own);
  }
  return limit;
}

int host_threads(void) {
  cpu_set_t allowed;
  int processors =
      sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : (int)g_get_num_processors();
  g_autofree char *membership = read_text("/proc/self", "cgroup");
  int limit = cgroup_processor_limit("/sys/fs/cgroup", membership);
  return MIN(processors, limit);
}

char *host_identity(void) {
  // The fields of x86-64, then of ARM. The others change from moment to moment or from core to core.
  static const char *const FIELDS[] = {"vendor_id", "cpu family",      "model",    "model name", "flags",
                                       "Features",  "CPU implementer", "CPU part", NULL};
  g_autofree char *text = read_text("/proc", "cpuinfo");
  char *second_processor = strstr(text, "\n\n");
  if (second_processor)
    *second_processor = '\0';
  g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
  GString *identity = g_string_new(host_vector_name());
  for (char **line = lines; *line; line++) {
    g_autofree char *field = g_strndup(*line, strcspn(*line, "\t:"));
    if (g_strv_contains(FIELDS, field))
      g_string_append_printf(identity, "\n%s", *line);
  }
  return g_string_free(identity, FALSE);
}
