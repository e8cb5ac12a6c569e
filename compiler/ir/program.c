#include "compiler/ir/program.h"

void program_destroy(Program *program) {
  if (program)
    arena_destroy(program->arena);
}

char *launch_passes(const Launch *launch) {
  bool present[ORIGIN_PASSES] = {0};
  for (int i = 0; i < launch->origins.count; i++)
    present[launch->origins.items[i].pass] = true;
  GString *text = g_string_new(NULL);
  for (OriginPass pass = 0; pass < ORIGIN_PASSES; pass++)
    if (present[pass])
      g_string_append_printf(text, "%s%s", text->len ? "+" : "", pass_name(pass));
  return g_string_free(text, false);
}

int program_launch_count(const Program *program) {
  int count = 0;
  for (int p = 0; p < program->phases.count; p++)
    count += program->phases.items[p].launch_count;
  return count;
}

ProgramCost program_cost(const Program *program) {
  ProgramCost cost = {0};
  for (int p = program->setup_phases; p < program->phases.count; p++) {
    const Phase *phase = &program->phases.items[p];
    cost.launches += phase->launch_count;
    for (int i = 0; i < phase->launch_count; i++) {
      cost.flops += phase->parts * phase->launches[i].flops;
      cost.bytes += phase->parts * phase->launches[i].bytes;
    }
  }
  return cost;
}

void cost_add(ProgramCost *total, ProgramCost part, int64_t times) {
  total->launches += times * part.launches;
  total->flops += times * part.flops;
  total->bytes += times * part.bytes;
}
