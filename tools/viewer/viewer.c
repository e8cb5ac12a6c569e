#include "tools/viewer/viewer.h"

#include "compiler/lower/lower.h"
#include "compiler/print/page.h"
#include "tools/viewer/contents.h"

extern const EmbeddedFile EMBEDDED_VIEWER[]; // tools/viewer/page/

static json_t *describe_files(const Module *module) {
  json_t *saved = module_save(module), *files = json_incref(json_object_get(saved, "files"));
  json_decref(saved);
  return files;
}

static json_t *describe_program(const Schedule *schedule, const Program *program) {
  json_t *kernels = json_array();
  for (int i = 0; i < program->kernels.count; i++)
    json_array_append_new(kernels, json_pack("{s:s, s:s}", "name", program->kernels.items[i].name, "source",
                                             program->kernels.items[i].source));
  ProgramCost cost = program_cost(program);
  // clang-format off
  return json_pack("{s:s, s:I, s:I, s:I, s:I, s:o, s:o}",
                   "language", program->target.dialect == DIALECT_CUDA ? "CUDA" : "C",
                   "launches", (json_int_t)cost.launches,
                   "flops", (json_int_t)cost.flops,
                   "bytes", (json_int_t)cost.bytes,
                   "arena", program->arena_floats * (json_int_t)sizeof(float),
                   "kernels", kernels,
                   "buffers", describe_buffers(schedule, program));
  // clang-format on
}

static const char *opening_view(DumpStage stage) {
  return stage <= DUMP_SIMPLIFIED ? "operations" : stage == DUMP_MEMORY ? "memory" : "launches";
}

GString *viewer_page(const Module *module, const Graph *graph, const CompileOptions *compilation,
                     ViewerOptions options, GError **error) {
  g_autoptr(Arena) arena = arena_create();
  g_autoptr(Graph) simplified = compile_simplified(graph, compilation);
  const Schedule *schedule = compile_schedule(simplified, compilation, arena);
  g_autoptr(Program) program = lower_schedule(schedule, compilation->switched_off, DETAIL_KERNELS);

  Origins origins = {json_array(), json_object()};
  Items operations = list_operations(arena, options.stage == DUMP_SIMPLIFIED ? simplified : graph, &origins);
  Items launches = list_launches(arena, schedule, program, &origins);
  json_decref(origins.numbers);
  g_autoptr(Sketchbook) book = sketchbook_create();
  // clang-format off
  json_t *data = json_pack("{s:o, s:s, s:s, s:i, s:o, s:o, s:o, s:o, s:o}",
                           "title", json_of_bytes(options.title),
                           "target", options.target,
                           "view", opening_view(options.stage),
                           "loops", graph->loops.count,
                           "files", describe_files(module),
                           "origins", origins.list,
                           "operations", diagram_describe(&operations, module, book),
                           "launches", diagram_describe(&launches, module, book),
                           "program", describe_program(schedule, program));
  // clang-format on
  json_t *layouts = sketchbook_lay_out(book, error);
  GString *page = NULL;
  if (layouts) {
    json_object_set_new(data, "layouts", layouts);
    page = page_assemble(options.title, EMBEDDED_VIEWER, data);
  }
  json_decref(data);
  return page;
}
