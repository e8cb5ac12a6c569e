#include "runtime/data/known_layouts.h"

#include "runtime/data/quantity.h"

#include <string.h>

#define PDEBENCH_COORDINATES "x-coordinate y-coordinate z-coordinate"
#define LOCAL_COORDINATES "{group}x {group}y {group}z"

const KnownLayout KNOWN_LAYOUTS[] = {
    {"PDEBench, steady", .signs = "tensor nu x-coordinate y-coordinate", .fields = "tensor", .initial = "nu",
     .parameters = "@beta", .axes = "n,t,x,y", .coordinates = PDEBENCH_COORDINATES},
    // The times have one entry more than there are frames. Its generators may leave an axis for their
    // devices.
    {"PDEBench", .signs = "x-coordinate t-coordinate", .fields = "tensor density pressure Vx Vy Vz",
     .parameters = "@Nu @beta @rho @eta @zeta @M", .axes = "n,t,x n,t,x,y n,t,x,y,z n,n,t,x",
     .time = "t-coordinate t-coordinate[:-1]", .coordinates = PDEBENCH_COORDINATES},
    {"PDEBench, a group for each seed", .signs = "*/data */grid/t", .fields = "*/data",
     .axes = "n,t,x,c n,t,y,x,c n,t,x,y,c", .time = "*/grid/t", .coordinates = "*/grid/x */grid/y"},
    {"PDEBench, incompressible flow", .signs = "velocity force t", .fields = "velocity particles",
     .statics = "force", .axes = "n,t,x,y,c", .time = "t"},
    // Its fields say themselves what their axes are, and whether they vary in time.
    {"The Well", .signs = "dimensions/time",
     .fields = "t0_fields/{field_names} t1_fields/{field_names} t2_fields/{field_names}",
     .parameters = "scalars/{field_names}", .time = "dimensions/time",
     .coordinates = "dimensions/{spatial_dims}"},
    {"PDEArena", .signs = "{group}u {group}t {group}dt {group}dx", .fields = "{group}u {group}vx {group}vy",
     .parameters = "{group}buo_y", .axes = "n,t,x n,t,x,y", .time = "{group}t",
     .coordinates = LOCAL_COORDINATES},
    {"MP-PDE", .signs = "{field}@tmin {field}@tmax {field}@x",
     .parameters = "{group}alpha {group}beta {group}gamma {group}bc_left {group}bc_right {group}c",
     .axes = "n,t,x", .time = "{field}@tmin..{field}@tmax", .coordinates = "{field}@x"},
    {"FNO", &MATLAB_FORMAT, "a u t", "u", "a", .axes = "n,x,t n,x,y,t", .time = "t"},
    {"FNO", .signs = "a u t u@MATLAB_class", "u", "a", .axes = "t,x,n t,y,x,n", .time = "t"},
    {"meshes, a group for each", .signs = "*/pos */node_type", .fields = "*/velocity */pressure */density",
     .axes = "n,p,c,t", .coordinates = "*/pos"},
    {"a point cloud", .signs = "coords", .fields = "u", .axes = "t,p n,t,p n,t,p,c", .time = "t time",
     .coordinates = "coords"},
    {"a group for each step", .signs = "{group}@time x", .is_series = true,
     .axes = "t,x t,y,x t,x,y t,z,y,x t,x,y,z", .time = "{group}@time", .coordinates = "x y z"},
    {.fields = "u",
     .statics = "statics",
     .parameters = "parameters",
     .axes = "t,x n,t,x t,x,y n,t,x,y t,x,y,z n,t,x,y,z n,t,x,y,z,c",
     .time = "{group}t {group}time t time {field}@time @time",
     .coordinates = LOCAL_COORDINATES "|x y z|lon lat|longitude latitude|space"},
};

static void add_if_present(NameScope scope, const char *name, GStrvBuilder *names) {
  g_auto(GStrv) ends = g_strsplit(name, "..", 2);
  if (ends[0] && quantity_exists(scope.file, ends[0]))
    g_strv_builder_add(names, name);
}

static void expand(NameScope scope, const char *pattern, GStrvBuilder *names) {
  g_autoptr(GString) name = g_string_new(pattern);
  g_string_replace(name, "{group}", scope.group, 0);
  g_string_replace(name, "{field}", scope.field, 0);
  g_string_replace(name, "/@", "@", 0);
  const char *word = strstr(pattern, "/{");
  if (!word) {
    add_if_present(scope, name->str, names);
    return;
  }
  g_autofree char *group = g_strndup(pattern, word - pattern);
  g_autofree char *key = g_strndup(word + 2, strcspn(word + 2, "}"));
  g_auto(Attribute) attribute = container_attribute(scope.file, group, key);
  for (char **text = attribute.texts; text && *text; text++) {
    g_autofree char *member = g_strconcat(group, "/", *text, NULL);
    add_if_present(scope, member, names);
  }
}

GStrv names_present(NameScope scope, const char *list) {
  g_autoptr(GStrvBuilder) names = g_strv_builder_new();
  g_auto(GStrv) patterns = g_strsplit(list ? list : "", " ", -1);
  for (char **pattern = patterns; *pattern; pattern++)
    expand(scope, *pattern, names);
  return g_strv_builder_end(names);
}

bool known_layout_suits(const KnownLayout *known, NameScope scope) {
  if ((known->format && known->format != scope.file->format) ||
      (known->is_series && !strchr(scope.group, '*')))
    return false;
  g_auto(GStrv) signs = g_strsplit(known->signs ? known->signs : "", " ", -1);
  for (char **sign = signs; *sign; sign++) {
    g_auto(GStrv) found = names_present(scope, *sign);
    g_auto(GStrv) sides = g_strsplit(*sign, "@", 2);
    g_autofree char *text = sides[1] ? container_text(scope.file, sides[0], sides[1]) : NULL;
    if (!found[0] && !text)
      return false;
  }
  return true;
}
