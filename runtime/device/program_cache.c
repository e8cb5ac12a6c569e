#include "runtime/device/program_cache.h"

#include "compiler/ir/primitive.h"
#include "runtime/device/cache_folder.h"

#include <string.h>

enum { NODES_WORTH_KEEPING = 1000 };

// ---- The key

static void hash_bytes(GChecksum *checksum, const void *bytes, size_t count) {
  g_checksum_update(checksum, bytes, (gssize)count);
}

static void hash_text(GChecksum *checksum, const char *text) {
  hash_bytes(checksum, text ? text : "", text ? strlen(text) + 1 : 1);
}

#define HASH_NUMBERS(checksum, ...)                                                                          \
  hash_bytes(checksum, ((int64_t[]){__VA_ARGS__}), sizeof((int64_t[]){__VA_ARGS__}))

static void hash_origin(GChecksum *checksum, Origin origin) {
  hash_bytes(checksum, (int[]){origin.line, origin.caller_line, origin.pass}, 3 * sizeof(int));
  for (int i = 0; i < ORIGIN_TEXTS; i++)
    hash_text(checksum, *origin_text(&origin, i));
}

static char *key_for(const Graph *graph, const CompileOptions *options) {
  g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
  g_autofree char *build = cache_folder_build_identity();
  hash_text(checksum, build);
  Target target = options->target;
  HASH_NUMBERS(checksum, target.dialect, target.lanes, target.registers, target.workers, target.cache_bytes,
               target.precision, options->switched_off, graph->variables.count);
  for (int i = 0; i < graph->variables.count; i++) {
    const Variable *variable = &graph->variables.items[i];
    hash_text(checksum, variable->name);
    HASH_NUMBERS(checksum, variable->role, variable->node, variable->next, variable_varies(variable),
                 variable->shape.rank);
    hash_bytes(checksum, variable->shape.size, variable->shape.rank * sizeof(int64_t));
  }
  for (NodeId id = 0; id < graph->nodes.count; id++) {
    const Node *node = graph_node(graph, id);
    hash_text(checksum, node->op->name);
    HASH_NUMBERS(checksum, node->operand_count, (int64_t)node->attribute_bytes);
    hash_bytes(checksum, node->operands, node->operand_count * sizeof(NodeId));
    hash_bytes(checksum, node->attributes, node->attribute_bytes);
    hash_origin(checksum, node->origin);
  }
  return g_strdup(g_checksum_get_string(checksum));
}

// ---- The bytes

// One walk over a program serves to write it and to read it. Structs go as they lie in memory, since only the
// build that wrote them reads them; a pointer that comes back tells only whether it was NULL.
typedef struct {
  GByteArray *out; // NULL when reading
  const char *in;  // NULL when writing
  Arena *arena;
} Transfer;

static void *transfer(Transfer *transfer, const void *items, size_t count, size_t size) {
  if (!items)
    return NULL;
  if (transfer->out) {
    g_byte_array_append(transfer->out, items, count * size);
    return (void *)items;
  }
  transfer->in += count * size;
  return arena_copy(transfer->arena, transfer->in - count * size, count, size);
}

#define TRANSFER(walk, items, count) ((items) = transfer(walk, items, count, sizeof *(items)))

static void transfer_text(Transfer *walk, const char **text) {
  const char *source = *text && walk->in ? walk->in : *text;
  if (source)
    TRANSFER(walk, *text, strlen(source) + 1);
}

static void transfer_origin(Transfer *walk, Origin *origin) {
  for (int i = 0; i < ORIGIN_TEXTS; i++)
    transfer_text(walk, origin_text(origin, i));
}

static void transfer_phase(Transfer *walk, Phase *phase) {
  TRANSFER(walk, phase->launches, phase->launch_count);
  for (int i = 0; i < phase->launch_count; i++) {
    Launch *launch = (Launch *)&phase->launches[i];
    TRANSFER(walk, launch->arguments, launch->argument_count);
    TRANSFER(walk, launch->product, 1);
    TRANSFER(walk, launch->stages.items, launch->stages.count);
    TRANSFER(walk, launch->origins.items, launch->origins.count);
    transfer_origin(walk, &launch->origin);
    for (int o = 0; o < launch->origins.count; o++)
      transfer_origin(walk, &launch->origins.items[o]);
  }
}

static Program *transfer_program(Transfer *walk, Program *program) {
  TRANSFER(walk, program, 1);
  program->arena = walk->arena;
  transfer_text(walk, &program->prelude);
  TRANSFER(walk, program->kernels.items, program->kernels.count);
  for (int i = 0; i < program->kernels.count; i++) {
    transfer_text(walk, &program->kernels.items[i].name);
    transfer_text(walk, &program->kernels.items[i].source);
  }
  TRANSFER(walk, program->variables.items, program->variables.count);
  for (int i = 0; i < program->variables.count; i++)
    transfer_text(walk, &program->variables.items[i].name);
  TRANSFER(walk, program->phases.items, program->phases.count);
  for (int i = 0; i < program->phases.count; i++)
    transfer_phase(walk, &program->phases.items[i]);
  return program;
}

// ---- The folder

static Program *find(const char *folder, const char *key) {
  g_autofree char *shard = cache_folder_find(folder, key);
  g_autoptr(GBytes) bytes = shard ? cache_folder_read(folder, shard) : NULL;
  size_t size = 0;
  const char *in = bytes ? g_bytes_get_data(bytes, &size) : NULL;
  // A shard's hash shows that it is whole, and the key at its start that the link has led to the right one.
  if (!in || size < strlen(key) || memcmp(in, key, strlen(key)) != 0)
    return NULL;
  Program unread;
  return transfer_program(&(Transfer){.in = in + strlen(key), arena_create()}, &unread);
}

static void keep(const char *folder, const char *key, Program *program) {
  Transfer walk = {g_byte_array_new(), .arena = program->arena};
  transfer(&walk, key, strlen(key), 1);
  transfer_program(&walk, program);
  g_autoptr(GBytes) bytes = g_byte_array_free_to_bytes(walk.out);
  g_autofree char *shard = cache_folder_write(folder, bytes, NULL);
  if (shard)
    cache_folder_link(folder, key, shard, NULL);
}

Program *compile_cached(const Graph *graph, const CompileOptions *options) {
  g_autofree char *folder = graph->nodes.count >= NODES_WORTH_KEEPING ? cache_folder_prepare(NULL) : NULL;
  if (!folder)
    return compile(graph, options);
  g_autofree char *key = key_for(graph, options);
  Program *program = find(folder, key);
  if (!program) {
    program = compile(graph, options);
    keep(folder, key, program);
  }
  return program;
}
