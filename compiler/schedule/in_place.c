// The new value of a variable is built in a buffer of its own, since stages may still want the old one. Where
// none does, or reads that buffer, that buffer becomes the variable's, which spares an optimiser a second
// pass over its state.
#include "compiler/schedule/passes.h"

static bool is_followed_by_a_pass(const Stage *stage, const Store *store) {
  g_autofree Dependence *dependences = stage_dependences(stage);
  return stage_stores_inside(stage, store) &&
         dependences[store->value].pass + 1 < stage_passes(stage, dependences);
}

// Whether the stage reads each old element only at the point where it stores the new one, and not after.
static bool may_overwrite(const Stage *stage, const Store *store, RegionId old) {
  for (int i = 0; i < stage->exprs.count; i++) {
    const Access *load = stage_access(stage, i);
    if (load->region == old && (load->row_count || !affine_equal(&load->address, &store->access.address) ||
                                is_followed_by_a_pass(stage, store)))
      return false;
  }
  return true;
}

static void copy_at_end(Schedule *schedule, RegionId fresh, RegionId old, Origin origin) {
  Stage copy = {.loops = {1, {region_buffer(schedule, old)->size}, 0},
                .phase = schedule->phases.count - 1,
                .origin = origin};
  ExprId value = stage_load(schedule->arena, &copy, (Access){.region = fresh, .address = affine_counter(0)});
  stage_store(schedule->arena, &copy, (Access){.region = old, .address = affine_counter(0)}, value);
  stage_normalize(&copy);
  VECTOR_PUSH(schedule->arena, schedule->stages, copy);
}

void update_in_place(Schedule *schedule) {
  int stage_count = schedule->stages.count;
  g_autofree RegionId *old_regions = g_new0(RegionId, schedule->graph->variables.count);
  g_autofree int *last_reader = g_new0(int, schedule->regions.count);
  for (RegionId region = 0; region < schedule->regions.count; region++)
    if (region_buffer(schedule, region)->variable != NO_VARIABLE)
      old_regions[region_buffer(schedule, region)->variable] = region;
  for (int s = 0; s < stage_count; s++)
    for (int i = 0; i < schedule->stages.items[s].exprs.count; i++)
      if (stage_reads(&schedule->stages.items[s], i) != NO_REGION)
        last_reader[stage_reads(&schedule->stages.items[s], i)] = s;

  for (int s = 0; s < stage_count; s++) {
    Stage stage = schedule->stages.items[s];
    for (int i = 0; i < stage.stores.count; i++) {
      Store *store = &stage.stores.items[i];
      int variable = region_buffer(schedule, store->access.region)->replaces;
      if (variable == NO_VARIABLE)
        continue;
      RegionId old = old_regions[variable];
      if (schedule->phases.items[stage.phase].kind == PHASE_CONCURRENT && last_reader[old] <= s &&
          last_reader[store->access.region] <= s && may_overwrite(&stage, store, old))
        store->access.region = old;
      else
        copy_at_end(schedule, store->access.region, old, stage.origin);
    }
  }
}
