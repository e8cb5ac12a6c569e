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

static void add_times(int64_t *total, int64_t amount, int64_t times) {
  if (__builtin_mul_overflow(amount, times, &amount) || __builtin_add_overflow(*total, amount, total))
    *total = INT64_MAX;
}

void cost_add(ProgramCost *total, ProgramCost part, int64_t times) {
  add_times(&total->launches, part.launches, times);
  add_times(&total->flops, part.flops, times);
  add_times(&total->bytes, part.bytes, times);
}
