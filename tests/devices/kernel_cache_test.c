#include "runtime/device/cpu/c_toolchain.h"
#include "tests/devices/programs.h"
#include "tests/devices/scratch.h"

#include <glib/gstdio.h>
#include <unistd.h>

enum { KERNELS = 12, FAILED = -1 };

// Kernel i returns first + i + OFFSET, which the prelude defines. The padding earns them several shards.
static Program *numbered_kernels(Arena *arena, int first, int offset) {
  Program *program = ARENA_NEW(arena, Program, 1);
  *program = (Program){.arena = arena, .prelude = arena_printf(arena, "#define OFFSET %d\n", offset)};
  for (int number = first; number < first + KERNELS; number++)
    add_source(
        program, arena_printf(arena, "number_%d", number),
        arena_printf(arena, "int number_%d(void) { return %d + OFFSET; }%30000s\n", number, number, ""));
  return program;
}

static void record_progress(void *context, int done, G_GNUC_UNUSED int total) {
  *(int *)context = done;
}

// Loads and calls the kernels as a new process would. Gives the number that had to be compiled.
static int load_numbers(int first, int offset, GError **error) {
  g_autoptr(Arena) arena = arena_create();
  int compiled = 0;
  KernelCache *cache = kernel_cache_create(
      &C_TOOLCHAIN, NULL, &(EngineOptions){.on_compile = record_progress, .context = &compiled});
  void *functions[KERNELS];
  bool ok = kernel_cache_load(cache, numbered_kernels(arena, first, offset), functions, error);
  for (int i = 0; ok && i < KERNELS; i++)
    ok = ((int (*)(void))functions[i])() == first + i + offset;
  kernel_cache_destroy(cache);
  return ok ? compiled : FAILED;
}

static void assert_compiles(int expected, int first, int offset) {
  g_autoptr(GError) error = NULL;
  int compiled = load_numbers(first, offset, &error);
  assert_no_error(error);
  assert_int_equal(compiled, expected);
}

static void assert_fails(const char *text) {
  GError *error = NULL;
  assert_int_equal(load_numbers(0, 0, &error), FAILED);
  assert_error_says(&error, text);
}

static int use_empty_cache(void **state) {
  if (make_scratch(state) != 0)
    return -1;
  g_setenv("NSM_CACHE_DIR", *state, TRUE);
  g_unsetenv("NSM_CC");
  return 0;
}

static void use_compiler_script(const char *folder, const char *commands) {
  g_autofree char *script = g_strdup_printf("#!/bin/sh\n%s\n", commands);
  write_file(folder, "my cc", script);
  g_autofree char *path = g_build_filename(folder, "my cc", NULL);
  g_setenv("NSM_CC", path, TRUE);
}

static void only_new_kernels_are_compiled(G_GNUC_UNUSED void **state) {
  assert_compiles(KERNELS, 0, 0);
  assert_compiles(0, 0, 0);
  assert_compiles(2, 2, 0);
  assert_compiles(0, 1, 0);
}

static void the_key_covers_the_prelude_and_the_compiler(void **state) {
  use_compiler_script(*state, "[ \"$1\" = --version ] && echo 1 || exec cc \"$@\"");
  assert_compiles(KERNELS, 0, 0);
  assert_compiles(KERNELS, 0, 100);
  assert_compiles(0, 0, 0);
  use_compiler_script(*state, "[ \"$1\" = --version ] && echo 2 || exec cc \"$@\"");
  assert_compiles(KERNELS, 0, 0);
}

// The path of some entry of a subfolder.
static char *any_entry(const char *folder, const char *subfolder) {
  g_autofree char *path = g_build_filename(folder, subfolder, NULL);
  g_autoptr(GDir) entries = g_dir_open(path, 0, NULL);
  return g_build_filename(path, g_dir_read_name(entries), NULL);
}

static void assert_heals(void) {
  assert_in_range(load_numbers(0, 0, NULL), 1, KERNELS - 1);
  assert_compiles(0, 0, 0);
}

static void a_truncated_shard_is_replaced(void **state) {
  assert_compiles(KERNELS, 0, 0);
  g_autofree char *shard = any_entry(*state, "shards");
  assert_int_equal(truncate(shard, 5000), 0);
  assert_heals();
}

static void a_deleted_shard_is_replaced(void **state) {
  assert_compiles(KERNELS, 0, 0);
  g_autofree char *shard = any_entry(*state, "shards");
  assert_int_equal(g_remove(shard), 0);
  assert_heals();
}

static void a_broken_link_is_replaced(void **state) {
  assert_compiles(KERNELS, 0, 0);
  g_autofree char *link = any_entry(*state, "kernels");
  assert_true(g_file_set_contents(link, "not a link", -1, NULL));
  assert_heals();
}

static void *load_in_thread(void *first) {
  return GINT_TO_POINTER(load_numbers(GPOINTER_TO_INT(first), 0, NULL));
}

static void concurrent_runs_share_a_folder(G_GNUC_UNUSED void **state) {
  GThread *runs[4];
  for (int i = 0; i < 4; i++)
    runs[i] = g_thread_new("run", load_in_thread, GINT_TO_POINTER(i / 2));
  for (int i = 0; i < 4; i++)
    assert_int_not_equal(GPOINTER_TO_INT(g_thread_join(runs[i])), FAILED);
  assert_compiles(0, 0, 0);
  assert_compiles(0, 1, 0);
}

static void the_folder_is_private(void **state) {
  g_autofree char *folder = g_build_filename(*state, "new", "caché", NULL);
  g_setenv("NSM_CACHE_DIR", folder, TRUE);
  assert_compiles(KERNELS, 0, 0);
  GStatBuf status;
  assert_int_equal(g_stat(folder, &status), 0);
  assert_int_equal(status.st_mode & 0777, 0700);
  g_chmod(folder, 0770);
  assert_fails("other users can write to the kernel cache");
}

static void the_way_to_the_folder_is_private(void **state) {
  g_autofree char *folder = g_build_filename(*state, "a", "b", NULL);
  g_setenv("NSM_CACHE_DIR", folder, TRUE);
  g_chmod(*state, 0777);
  assert_fails("and so replace the kernel cache");
  g_chmod(*state, 01777);
  assert_compiles(KERNELS, 0, 0);
  g_autofree char *shards = g_build_filename(folder, "shards", NULL);
  g_chmod(shards, 0702);
  assert_fails("other users can write to the kernel cache");
}

static void a_file_is_no_folder(void **state) {
  write_file(*state, "shards", "");
  assert_fails("cannot make the kernel cache");
}

static void compiler_trouble_is_explained(void **state) {
  g_autofree char *missing = g_build_filename(*state, "no-such-compiler", NULL);
  g_setenv("NSM_CC", missing, TRUE);
  assert_fails("install gcc or clang");
  use_compiler_script(*state, "[ \"$1\" = --version ] || { echo 'out of cheese' >&2; exit 1; }");
  assert_fails("out of cheese");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, use_empty_cache, remove_scratch)

int main(void) {
  const struct CMUnitTest tests[] = {
      TEST(only_new_kernels_are_compiled), TEST(the_key_covers_the_prelude_and_the_compiler),
      TEST(a_truncated_shard_is_replaced), TEST(a_deleted_shard_is_replaced),
      TEST(a_broken_link_is_replaced),     TEST(concurrent_runs_share_a_folder),
      TEST(the_folder_is_private),         TEST(the_way_to_the_folder_is_private),
      TEST(a_file_is_no_folder),           TEST(compiler_trouble_is_explained),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
