#include "runtime/embedding/export.h"

#include "compiler/ir/embedded.h"
#include "compiler/ir/kernel.h"
#include "runtime/embedding/standalone/tables.h"
#include "runtime/embedding/wiring.h"

#include <inttypes.h>

extern const EmbeddedFile EMBEDDED_STANDALONE[];

enum { FILE_WEIGHTS, FILE_HEADER, FILE_CALLS, FILE_KERNELS, FILE_MAKEFILE, FILE_FORTRAN };
const char *const EXPORTED_NAMES[EXPORTED_FILES] = {WEIGHTS_NAME,    "nsm.h",    "nsm.c",
                                                    "nsm_kernels.c", "Makefile", "nsm.f90"};

#define BANNER "Written by `nsmc export`, version " NSM_VERSION ". Export again rather than edit it.\n"

typedef struct {
  const Design *design;
  int64_t floats;                      // of the block so far
  GHashTable *places;                  // from a variable's name to where it is in the block
  GHashTable *kernels, *read_by_setup; // sets of names
  GString *source, *arguments, *calls, *parts;
  int64_t argument_count, call_count, part_count;
} Exporter;

// ---- The block

static int64_t reserve(Exporter *self, int64_t floats) {
  int64_t place = self->floats;
  self->floats += round_up(floats, BUFFER_ALIGNMENT / sizeof(float));
  return place;
}

static int64_t place_of(Exporter *self, const char *name, int64_t floats) {
  if (!g_hash_table_contains(self->places, name))
    g_hash_table_insert(self->places, g_strdup(name), GSIZE_TO_POINTER(reserve(self, floats)));
  return (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(self->places, name));
}

static void append_reserved(const Exporter *self, GString *file, const void *values, size_t bytes) {
  g_string_append_len(file, values, (gssize)bytes);
  while (file->len < self->floats * sizeof(float))
    g_string_append_c(file, '\0');
}

// The tensors that have values, as they lie in the engine's memory.
static void write_weights(Exporter *self, GString *file) {
  Engine *engine = self->design->engine;
  reserve(self, divide_up(sizeof(Blueprint), sizeof(float)));
  append_reserved(self, file, &self->design->blueprint, sizeof(Blueprint));
  g_auto(GStrv) names = engine_names(engine, "");
  for (char **name = names; *name; name++) {
    Shape shape;
    engine_shape(engine, *name, &shape);
    Tensor *tensor = engine_hold(engine, *name, shape, NULL);
    if (tensor->written_at) {
      place_of(self, *name, tensor->memory.floats);
      append_reserved(self, file, tensor->memory.address.pointer, tensor->memory.floats * sizeof(float));
    }
    tensor_let_go(tensor);
  }
}

// ---- Programs

static void add_call(Exporter *self, const Program *program, const Launch *launch, const Bindings *bindings,
                     Turn turn) {
  g_string_append_printf(self->calls, "  {(void (*)(void))%s, %" PRId64 ", %" PRId64 "},\n",
                         program->kernels.items[launch->kernel].name, self->argument_count, launch->tasks);
  g_string_append_c(self->arguments, ' ');
  for (int i = 0; i < launch->argument_count; i++) {
    bool is_address = argument_is_pointer(&launch->arguments[i]);
    int64_t value = argument_value(&launch->arguments[i], bindings, turn).integer;
    g_string_append_printf(self->arguments, " {%" PRId64 ", %d},",
                           is_address ? value / (int64_t)sizeof(float) : value, is_address);
  }
  g_string_append_c(self->arguments, '\n');
  self->argument_count += launch->argument_count;
  self->call_count++;
}

static void add_phase(Exporter *self, const Program *program, const Phase *phase, const Bindings *bindings) {
  const Launch *end = phase->launches + phase->launch_count;
  for (int64_t part = 0; part < phase->parts; part++)
    for (const Launch *chain = phase->launches; chain < end; chain += MAX(chain->chained, 1))
      for (int band = 0; band < MAX(chain->bands, 1); band++)
        for (int link = 0; link < MAX(chain->chained, 1); link++)
          add_call(self, program, chain + link, bindings, (Turn){.part = part, .band = band});
}

static void add_kernels(Exporter *self, const Program *program) {
  if (g_hash_table_size(self->kernels) == 0 && program->kernels.count > 0)
    g_string_append(self->source, program->prelude);
  for (int i = 0; i < program->kernels.count; i++)
    if (g_hash_table_add(self->kernels, g_strdup(program->kernels.items[i].name)))
      g_string_append_printf(self->source, "\nstatic %s", program->kernels.items[i].source);
}

static Word address_of(int64_t place) {
  return (Word){.integer = place * (int64_t)sizeof(float)};
}

static void add_part(Exporter *self, const Graph *graph, ExportedPart part) {
  g_autoptr(Program) program = compile(graph, engine_compilation(self->design->engine));
  add_kernels(self, program);
  g_autofree Word *variables = g_new(Word, program->variables.count);
  for (int i = 0; i < program->variables.count; i++) {
    const ProgramVariable *variable = &program->variables.items[i];
    variables[i] = address_of(place_of(self, variable->name, shape_count(variable->shape)));
    if (variable->read_by_setup)
      g_hash_table_add(self->read_by_setup, g_strdup(variable->name));
  }
  Bindings bindings = {address_of(reserve(self, program->arena_floats)), variables};
  part.first_call = part.end_of_setup = self->call_count;
  for (int i = 0; i < program->phases.count; i++) {
    add_phase(self, program, &program->phases.items[i], &bindings);
    if (i < program->setup_phases)
      part.end_of_setup = self->call_count;
  }
  g_string_append_printf(self->parts, "  {%u, %u, %" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 "},\n",
                         part.map, part.pass, part.times, part.first_call, part.end_of_setup,
                         self->call_count);
  self->part_count++;
}

static void add_graph(Exporter *self, Map map, Pass pass) {
  const Graph *graph = self->design->graphs[map][pass];
  for (int i = 0; i < graph->loops.count; i++) {
    const Repetition *loop = &graph->loops.items[i];
    g_autoptr(Graph) start = compile_loop_part(graph, loop, LOOP_START);
    g_autoptr(Graph) trip = compile_loop_part(graph, loop, LOOP_TRIP);
    add_part(self, start, (ExportedPart){map, pass, .times = 1});
    add_part(self, trip, (ExportedPart){map, pass, .times = loop->trips});
  }
  add_part(self, graph, (ExportedPart){map, pass, .times = 1});
}

// ---- Files

// Without the lines that would look for another of the project's files.
static void append_own_source(GString *out, const char *name) {
  g_auto(GStrv) lines = g_strsplit(embedded_text(EMBEDDED_STANDALONE, name), "\n", -1);
  for (char **line = lines; *line; line++)
    if (!g_str_has_prefix(*line, "#include \"") && !g_str_equal(*line, "#pragma once"))
      g_string_append_printf(out, "%s\n", *line);
}

static void write_calls(GString *file) {
  static const char *const HEADERS[] = {"exact_math.h", "pace.h",   "blueprint.h",
                                        "handle.h",     "tables.h", "denormals.h"};
  g_string_append(
      file, "// " BANNER
            "#undef _GNU_SOURCE\n#define _GNU_SOURCE 1 // for aligned_alloc and madvise, under any -std\n\n"
            "#include \"nsm.h\"\n\n#define IS_EXPORT\n\n");
  for (size_t i = 0; i < G_N_ELEMENTS(HEADERS); i++)
    append_own_source(file, HEADERS[i]);
  for (const EmbeddedFile *source = EMBEDDED_STANDALONE; source->name; source++)
    if (g_str_has_suffix(source->name, ".c"))
      append_own_source(file, source->name);
}

// Each array ends with a spare item, since C has no empty ones.
static void append_tables(Exporter *self, const GString *weights) {
  GString *out = self->source;
  g_string_append(out, "\nstatic const ExportedBuffer BUFFERS[] = {\n");
  for (Buffer buffer = 0; buffer < BUFFER_COUNT; buffer++) {
    const char *name = buffer_name(buffer);
    g_string_append_printf(out, "  {%" PRId64 ", %d}, // %s\n",
                           place_of(self, name, self->design->blueprint.floats[buffer]),
                           g_hash_table_contains(self->read_by_setup, name), name);
  }
  g_string_append_printf(out,
                         "};\n\nstatic const ExportedPart PARTS[] = {\n%s  {0}};\n\n"
                         "static const ExportedCall CALLS[] = {\n%s  {0}};\n\n"
                         "static const ExportedArgument ARGUMENTS[] = {\n%s  {0}};\n\n",
                         self->parts->str, self->calls->str, self->arguments->str);
  int64_t stored = (int64_t)(weights->len / sizeof(float));
  g_string_append_printf(out,
                         "const ExportedModel nsm_exported_model = {\n  %" PRId64 ", %" PRId64 ", %#" PRIx64
                         "U, %" PRId64 ", %" PRId64 ", BUFFERS, PARTS, CALLS, ARGUMENTS};\n",
                         self->floats, stored, checksum_of((const float *)weights->str, stored),
                         self->part_count, self->argument_count);
}

static GHashTable *table_by_name(void) {
  return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

void export_design(const Design *design, GString *files[EXPORTED_FILES]) {
  Target target = engine_compilation(design->engine)->target;
  g_assert(target.dialect == DIALECT_C && target.workers == 1);
  for (int i = 0; i < EXPORTED_FILES; i++)
    files[i] = g_string_new(NULL);
  const int copied[] = {FILE_HEADER, FILE_MAKEFILE, FILE_FORTRAN};
  for (size_t i = 0; i < G_N_ELEMENTS(copied); i++)
    g_string_append(files[copied[i]], embedded_text(EMBEDDED_STANDALONE, EXPORTED_NAMES[copied[i]]));
  write_calls(files[FILE_CALLS]);

  g_autoptr(GHashTable) places = table_by_name(), kernels = table_by_name(), read_by_setup = table_by_name();
  g_autoptr(GString) arguments = g_string_new(NULL), calls = g_string_new(NULL), parts = g_string_new(NULL);
  Exporter exporter = {.design = design,
                       .places = places,
                       .kernels = kernels,
                       .read_by_setup = read_by_setup,
                       .source = files[FILE_KERNELS],
                       .arguments = arguments,
                       .calls = calls,
                       .parts = parts};
  write_weights(&exporter, files[FILE_WEIGHTS]);
  g_string_append(exporter.source, "// " BANNER "\n#pragma GCC diagnostic ignored \"-Wunused-parameter\"\n"
                                   "#pragma GCC diagnostic ignored \"-Wunused-variable\"\n\n");
  append_own_source(exporter.source, "exact_math.h");
  append_own_source(exporter.source, "tables.h");
  for (Map map = 0; map < MAP_COUNT; map++)
    for (Pass pass = 0; pass < PASS_COUNT; pass++)
      if (design->graphs[map][pass])
        add_graph(&exporter, map, pass);
  append_tables(&exporter, files[FILE_WEIGHTS]);
}
