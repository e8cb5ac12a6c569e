#include "runtime/device/cpu/host.h"

#include "runtime/device/cpu/cgroup.h"

#include <glib.h>
#include <sched.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <unistd.h>

typedef struct {
  const char *name;
  int lanes;
} VectorUnit;

static VectorUnit vector_unit(void) {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f") && !g_getenv("NSM_NO_AVX512"))
    return (VectorUnit){"AVX-512", 16};
  if (__builtin_cpu_supports("avx2"))
    return (VectorUnit){"AVX2", 8};
  return (VectorUnit){"SSE", 4};
#else
  return (VectorUnit){"NEON", 4};
#endif
}

int host_lanes(void) {
  return vector_unit().lanes;
}

const char *host_vector_name(void) {
  return vector_unit().name;
}

// Intel's processors have the instruction too, but do no more with it in a cycle than in float32.
bool host_gains_from_bf16(void) {
#if defined(__x86_64__)
  return host_lanes() == 16 && __builtin_cpu_supports("avx512bf16") && __builtin_cpu_is("amd");
#else
  return false;
#endif
}

int host_vector_registers(G_GNUC_UNUSED int lanes) {
#if defined(__x86_64__)
  return lanes >= 16 ? 32 : 16;
#else
  return 32;
#endif
}

int64_t host_cache_bytes(void) {
  enum { USUAL_BYTES = 512 << 10 }; // the C library does not know the size on most ARM processors
  long bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
  return bytes > 0 ? bytes : USUAL_BYTES;
}

// The text of a file, which is empty if there is none.
static char *read_text(const char *path) {
  char *text = NULL;
  return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

static CgroupLimits own_limits(void) {
  g_autofree char *membership = read_text("/proc/self/cgroup");
  return cgroup_limits("/sys/fs/cgroup", membership);
}

int host_threads(void) {
  cpu_set_t allowed;
  int processors =
      sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : (int)g_get_num_processors();
  CgroupLimits limits = own_limits();
  return (int)MIN(processors, limits.processors);
}

int64_t host_memory_bytes(void) {
  struct sysinfo machine = {0};
  sysinfo(&machine);
  CgroupLimits limits = own_limits();
  return MIN((int64_t)machine.totalram * machine.mem_unit, limits.memory_bytes) +
         (int64_t)machine.totalswap * machine.mem_unit;
}

char *host_identity(void) {
  // The fields of x86-64, then of ARM. The others change from moment to moment or from core to core.
  static const char *const FIELDS[] = {"vendor_id", "cpu family",      "model",    "model name", "flags",
                                       "Features",  "CPU implementer", "CPU part", NULL};
  g_autofree char *text = read_text("/proc/cpuinfo");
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
