#include "compiler/print/dump.h"
#include "compiler/print/source.h"

#include <inttypes.h>
#include <limits.h>

static void print_buffer(GString *out, const Schedule *schedule, BufferId id) {
  int variable = schedule->buffers.items[id].variable;
  if (variable == NO_VARIABLE)
    g_string_append_printf(out, schedule->buffers.items[id].on_chip ? "shared%d" : "t%d", id);
  else
    g_string_append(out, schedule->graph->variables.items[variable].name);
}

static void print_access(GString *out, const Schedule *schedule, const Access *access, ExprId row) {
  if (access->region != NO_REGION)
    print_buffer(out, schedule, schedule->regions.items[access->region].buffer);
  affine_print(g_string_append_c(out, '['), &access->address);
  if (access->row_count)
    g_string_append_printf(out, " + %" PRId64 "*e%d", access->row_stride, row);
  g_string_append_c(out, ']');
}

static void print_expr(GString *out, const Schedule *schedule, const Expr *expr) {
  switch (expr->kind) {
  case EXPR_CONSTANT:
    print_float(out, expr->constant);
    return;
  case EXPR_LOAD:
    print_access(out, schedule, &expr->access, expr->operands[0]);
    return;
  case EXPR_INDEX:
  case EXPR_RANDOM:
    print_access(g_string_append(out, expr->kind == EXPR_INDEX ? "index" : "random"), schedule, &expr->access,
                 NO_EXPR);
    break;
  case EXPR_APPLY:
    g_string_append(out, SCALAR_INFO[expr->op].name);
    break;
  case EXPR_REDUCE:
    g_string_append_printf(out, "reduce %s", COMBINER_INFO[expr->combiner].name);
    break;
  }
  for (int i = 0; i < expr->operand_count; i++)
    g_string_append_printf(out, " e%d", expr->operands[i]);
}

static void print_stage(GString *out, const Schedule *schedule, const Stage *stage) {
  static const char *const assignments[] = {
      [STORE_ASSIGN] = "=", [STORE_SCATTER] = "+=", [STORE_PARTIAL] = "+= each part's"};
  g_string_append(out, stage->tiled ? "tiles" : "loops");
  for (int loop = 0; loop < stage->loops.count; loop++)
    g_string_append_printf(out, " %si%d<%" PRId64, mask_has(stage->loops.reduced, loop) ? "reduce " : "",
                           loop, stage->loops.extent[loop]);
  print_origin(g_string_append(out, "  # "), stage->origin);
  for (ExprId id = 0; id < stage->exprs.count; id++) {
    g_string_append_printf(out, "\n  e%d = ", id);
    print_expr(out, schedule, &stage->exprs.items[id]);
  }
  for (int i = 0; i < stage->stores.count; i++) {
    const Store *store = &stage->stores.items[i];
    print_access(g_string_append(out, "\n  "), schedule, &store->access, store->row);
    g_string_append_printf(out, " %s e%d", store->adds_turns ? "+= each turn's" : assignments[store->mode],
                           store->value);
  }
  g_string_append_c(out, '\n');
}

static const char *phase_kind(SchedulePhase phase) {
  return phase.setup ? "setup" : phase.kind == PHASE_PARTITIONED ? "partitioned" : "concurrent";
}

static void schedule_as_text(GString *out, const Schedule *schedule) {
  for (int s = 0; s < schedule->stages.count; s++) {
    const Stage *stage = &schedule->stages.items[s];
    SchedulePhase phase = schedule->phases.items[stage->phase];
    if (s == 0 || stage->phase != stage[-1].phase)
      g_string_append_printf(out,
                             phase.parts > 1 ? "== phase %d: %s, %" PRId64 " parts\n" : "== phase %d: %s\n",
                             stage->phase, phase_kind(phase), phase.parts);
    bool begins_chain = stage->chain && (s == 0 || stage->chain != stage[-1].chain);
    if (begins_chain && schedule->target.dialect == DIALECT_C)
      g_string_append_printf(out, "-- chain to stage %d: %" PRId64 " bands\n",
                             schedule_chain_end(schedule, s) - 1, digits_parts(&stage->chain->parts));
    else if (begins_chain)
      g_string_append_printf(out,
                             "-- chain to stage %d: %" PRId64 " parts, %" PRId64 " to a block, %" PRId64
                             " bytes of shared memory\n",
                             schedule_chain_end(schedule, s) - 1, digits_parts(&stage->chain->parts),
                             digit_extent(&stage->chain->parts, stage->chain->turn_digit),
                             stage->chain->shared_floats * (int64_t)sizeof(float));
    g_string_append_printf(out, "stage %d: ", s);
    print_stage(out, schedule, stage);
  }
}

static void schedule_as_dot(GString *out, const Schedule *schedule) {
  g_string_append(out, "strict digraph {\n  node [shape=box, fontname=monospace];\n");
  for (int s = 0; s < schedule->stages.count; s++) {
    const Stage *stage = &schedule->stages.items[s];
    g_autoptr(GString) label = g_string_new(NULL);
    print_stage(label, schedule, stage);
    g_string_append_printf(out, "  s%d [label=", s);
    dump_dot_label(out, label->str);
    g_string_append(out, "];\n");
    for (int i = 0; i < stage_access_count(stage); i++) {
      RegionId region = stage_access(stage, i)->region;
      if (region == NO_REGION || region_buffer(schedule, region)->variable != NO_VARIABLE)
        continue;
      BufferId buffer = schedule->regions.items[region].buffer;
      g_string_append_printf(out, "  t%d [shape=oval];\n", buffer);
      g_string_append_printf(out, i < stage->exprs.count ? "  t%2$d -> s%1$d;\n" : "  s%1$d -> t%2$d;\n", s,
                             buffer);
    }
  }
  g_string_append(out, "}\n");
}

static void schedule_as_json(GString *out, const Schedule *schedule) {
  json_t *stages = json_array();
  for (int s = 0; s < schedule->stages.count; s++) {
    const Stage *stage = &schedule->stages.items[s];
    SchedulePhase phase = schedule->phases.items[stage->phase];
    g_autoptr(GString) text = g_string_new(NULL);
    print_stage(text, schedule, stage);
    g_autofree char *valid = g_utf8_make_valid(text->str, -1);
    json_array_append_new(stages, json_pack("{s:i, s:s, s:I, s:b, s:I, s:I, s:o, s:s}", "phase", stage->phase,
                                            "kind", phase_kind(phase), "parts", (json_int_t)phase.parts,
                                            "tiled", stage->tiled, "flops", (json_int_t)stage_flops(stage),
                                            "bytes", (json_int_t)stage_bytes(schedule, stage), "origin",
                                            json_from_origin(stage->origin), "text", valid));
  }
  dump_json(out, json_pack("{s:o}", "stages", stages));
}

void dump_schedule(GString *out, const Schedule *schedule, DumpFormat format) {
  (format == FORMAT_TEXT  ? schedule_as_text
   : format == FORMAT_DOT ? schedule_as_dot
                          : schedule_as_json)(out, schedule);
}

static json_int_t bytes(int64_t floats) {
  return floats * (json_int_t)sizeof(float);
}

void dump_memory(GString *out, const Schedule *schedule, DumpFormat format) {
  json_t *buffers = json_array();
  g_autoptr(GString) text = g_string_new(NULL);
  g_string_printf(text, "arena: %lld bytes\n%8s %12s %12s  lifetime\n", bytes(schedule->arena_floats),
                  "buffer", "offset", "bytes");
  for (BufferId id = 0; id < schedule->buffers.count; id++) {
    const Buffer *buffer = &schedule->buffers.items[id];
    if (buffer->variable != NO_VARIABLE || buffer->first_use < 0 || buffer->on_chip)
      continue;
    int last = MIN(buffer->last_use, buffer->per_worker ? INT_MAX : schedule->phases.count - 1);
    g_autofree char *name = g_strdup_printf("t%d", id);
    g_string_append_printf(text, "%8s %12lld %12lld  %s %d to %d\n", name, bytes(buffer->offset),
                           bytes(buffer->size), buffer->per_worker ? "for each worker, stages" : "phases",
                           buffer->first_use, last);
    json_array_append_new(buffers,
                          json_pack("{s:s, s:I, s:I, s:b, s:i, s:i}", "name", name, "offset",
                                    bytes(buffer->offset), "bytes", bytes(buffer->size), "per_worker",
                                    buffer->per_worker, "first", buffer->first_use, "last", last));
  }
  json_t *document =
      json_pack("{s:I, s:o}", "arena_bytes", bytes(schedule->arena_floats), "buffers", buffers);
  if (format == FORMAT_JSON) {
    dump_json(out, document);
  } else {
    g_string_append(out, text->str);
    json_decref(document);
  }
}
