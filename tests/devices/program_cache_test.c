#include "compiler/print/source.h"
#include "runtime/device/cache_folder.h"
#include "runtime/device/cuda/cuda_device.h"
#include "runtime/device/program_cache.h"
#include "tests/support/modules.h"

static const Target CPU = {DIALECT_C, .lanes = 8, .registers = 16, .workers = 2, .cache_bytes = 512 << 10};

static Graph *deep_graph(int factor) {
  g_autofree char *source = g_strdup_printf("import nn\nmodel layers = [Mlp(512) for _ in range(50)]\n"
                                            "forward(x: [4, 1024, 512]) {\n  for layer in layers { x = "
                                            "layer(x) }\n  return {loss = %d * mean(square(x))}\n}",
                                            factor);
  return forward_graph(source, ENTRY_OUTPUTS_AND_GRADIENTS);
}

static void assert_launches_equal(const Launch *a, const Launch *b) {
  assert_int_equal(a->tasks, b->tasks);
  assert_int_equal(a->argument_count, b->argument_count);
  assert_memory_equal(a->arguments, b->arguments, a->argument_count * sizeof(Argument));
  assert_memory_equal(a->stages.items, b->stages.items, a->stages.count * sizeof(int));
  assert_int_equal(a->origins.count, b->origins.count);
  for (int o = 0; o < a->origins.count; o++)
    for (int i = 0; i < ORIGIN_TEXTS; i++)
      assert_int_equal(
          g_strcmp0(*origin_text(&a->origins.items[o], i), *origin_text(&b->origins.items[o], i)), 0);
  assert_int_equal(a->product ? a->product->depth : 0, b->product ? b->product->depth : 0);
}

static void assert_cached_as_compiled(const Graph *graph, CompileOptions options) {
  g_autoptr(Program) fresh = compile(graph, &options);
  g_autoptr(Program) cached = compile_cached(graph, &options);
  g_autoptr(GString) wanted = g_string_new(NULL);
  g_autoptr(GString) got = g_string_new(NULL);
  print_program(wanted, fresh);
  print_program(got, cached);
  assert_true(g_string_equal(wanted, got));
  assert_int_equal(cached->arena_floats, fresh->arena_floats);
  for (int i = 0; i < fresh->variables.count; i++)
    assert_string_equal(cached->variables.items[i].name, fresh->variables.items[i].name);
  for (int p = 0; p < fresh->phases.count; p++)
    for (int i = 0; i < fresh->phases.items[p].launch_count; i++)
      assert_launches_equal(&cached->phases.items[p].launches[i], &fresh->phases.items[p].launches[i]);
}

// Gives how many there were.
static int visit_shards(bool damage) {
  g_autoptr(GDir) folder = g_dir_open("cache/shards", 0, NULL);
  int count = 0;
  for (const char *name; (name = g_dir_read_name(folder)); count++) {
    g_autofree char *path = g_build_filename("cache/shards", name, NULL);
    if (damage)
      assert_true(g_file_set_contents_full(path, "rubbish", -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
  }
  return count;
}

static void a_program_is_kept_for_its_graph_and_options(G_GNUC_UNUSED void **state) {
  g_setenv("NSM_CACHE_DIR", "cache", TRUE);
  g_autoptr(Graph) graph = deep_graph(2);
  g_autoptr(Graph) other = deep_graph(3);
  for (int round = 0; round < 2; round++) {
    assert_cached_as_compiled(graph, (CompileOptions){.target = CPU});
    assert_cached_as_compiled(other, (CompileOptions){.target = CPU});
    assert_cached_as_compiled(graph, (CompileOptions){CPU, SWITCH_OFF_MERGING});
    assert_cached_as_compiled(graph, (CompileOptions){CUDA_TARGET, SWITCH_OFF_CHAINING});
    assert_int_equal(visit_shards(round == 1), 4);
  }
  assert_cached_as_compiled(graph, (CompileOptions){.target = CPU});
}

static void a_link_to_another_shard_is_not_followed(G_GNUC_UNUSED void **state) {
  g_setenv("NSM_CACHE_DIR", "crossed", TRUE);
  g_autoptr(Graph) graph = deep_graph(2);
  assert_cached_as_compiled(graph, (CompileOptions){.target = CPU});
  g_autoptr(GBytes) foreign = g_bytes_new_take(g_strnfill(4096, 'x'), 4096);
  g_autofree char *shard = cache_folder_write("crossed", foreign, NULL);
  g_autoptr(GDir) keys = g_dir_open("crossed/kernels", 0, NULL);
  assert_true(cache_folder_link("crossed", g_dir_read_name(keys), shard, NULL));
  assert_cached_as_compiled(graph, (CompileOptions){.target = CPU});
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_program_is_kept_for_its_graph_and_options),
                                     cmocka_unit_test(a_link_to_another_shard_is_not_followed)};
  return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
