#include "runtime/device/cpu/cgroup.h"

#include <glib.h>
#include <string.h>

// The number that is word `index` of a file. It is not positive if the file is missing or sets no limit,
// which version 2 writes as "max" and version 1 as -1.
static int64_t read_number(const char *folder, const char *name, guint index) {
  g_autofree char *path = g_build_filename(folder, name, NULL);
  g_autofree char *text = NULL;
  if (!g_file_get_contents(path, &text, NULL, NULL))
    return 0;
  g_auto(GStrv) words = g_strsplit(text, " ", -1);
  return index < g_strv_length(words) ? g_ascii_strtoll(words[index], NULL, 10) : 0;
}

static void tighten(int64_t *limit, int64_t amount, int64_t unit) {
  if (amount > 0 && unit > 0)
    *limit = MIN(*limit, (amount - 1) / unit + 1);
}

static void apply_group(CgroupLimits *limits, const char *folder) {
  tighten(&limits->processors, read_number(folder, "cpu.max", 0), read_number(folder, "cpu.max", 1));
  tighten(&limits->processors, read_number(folder, "cpu.cfs_quota_us", 0),
          read_number(folder, "cpu.cfs_period_us", 0));
  tighten(&limits->memory_bytes, read_number(folder, "memory.max", 0), 1);
  tighten(&limits->memory_bytes, read_number(folder, "memory.limit_in_bytes", 0), 1);
}

// A group is bound by the limits of its ancestors too.
static void apply_lineage(CgroupLimits *limits, const char *mount, const char *group) {
  g_autofree char *path = g_build_filename(mount, group, NULL);
  for (char *slash; (slash = strrchr(path + strlen(mount), '/')); *slash = '\0')
    apply_group(limits, path);
  apply_group(limits, mount);
}

CgroupLimits cgroup_limits(const char *root, const char *membership) {
  CgroupLimits limits = {.processors = INT64_MAX, .memory_bytes = INT64_MAX};
  g_auto(GStrv) lines = g_strsplit(membership, "\n", -1);
  for (char **line = lines; *line; line++) {
    g_auto(GStrv) fields = g_strsplit(*line, ":", 3); // hierarchy, controllers, group
    if (g_strv_length(fields) != 3)
      continue;
    g_autofree char *mount = g_build_filename(root, fields[1], NULL);
    apply_lineage(&limits, mount, fields[2]);
  }
  return limits;
}
