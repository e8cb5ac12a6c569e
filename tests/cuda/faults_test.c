// The doubles are only worth what they catch. Each scenario here has a sound form, which must always
// pass, and a form with a planted fault, which must not. They run in child processes, since a sanitizer that
// sees the fault first ends the process.
#include "tests/cuda/doubles/select.h"
#include "tests/cuda/doubles/support/rig.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 64, BLOCKS = 2, COUNT = THREADS * BLOCKS, SHARED_BYTES = 2 * THREADS * sizeof(float) };

// Each kernel sets out[i] = in[i] + 1 in a roundabout way.
static const char KERNELS[] =
    "#define PARAMETERS float *out, const float *in, long long planted\n"
    "#define BEGIN int t = threadIdx.x, i = blockIdx.x * 64 + t; float *shared = shared_memory();\n"
    "extern \"C\" __global__ void missing_barrier(PARAMETERS) { BEGIN\n"
    "  shared[63 - t] = in[i - t + 63 - t];\n"
    "  if (!planted) __syncthreads();\n"
    "  out[i] = shared[t] + 1;\n"
    "}\n"
    "extern \"C\" __global__ void missing_barrier_before_reuse(PARAMETERS) { BEGIN\n"
    "  shared[t] = 1;\n"
    "  __syncthreads();\n"
    "  out[i] = in[i] + shared[0];\n"
    "  if (!planted) __syncthreads();\n"
    "  shared[t] = 7;\n"
    "}\n"
    "extern \"C\" __global__ void missing_warp_sync(PARAMETERS) { BEGIN\n"
    "  shared[t ^ 1] = in[i ^ 1];\n"
    "  if (!planted) __syncwarp(3u << (t & 30));\n"
    "  out[i] = shared[t] + 1;\n"
    "}\n"
    "extern \"C\" __global__ void shared_memory_of_another_block(PARAMETERS) { BEGIN\n"
    "  if (!planted || blockIdx.x == 0) shared[t] = 1;\n"
    "  out[i] = in[i] + shared[t];\n"
    "}\n"
    "extern \"C\" __global__ void race_between_blocks(PARAMETERS) { BEGIN\n"
    "  out[i] = planted && blockIdx.x > 0 ? out[i - 64] + 64 : in[i] + 1;\n"
    "}\n"
    "extern \"C\" __global__ void unwritten_memory(PARAMETERS) { BEGIN\n"
    "  out[i] = (planted ? out[i] : 0) + in[i] + 1;\n"
    "}\n"
    "extern \"C\" __global__ void global_write_overrun(PARAMETERS) { BEGIN\n"
    "  out[i] = in[i] + 1;\n"
    "  if (planted && i == 127) out[128] += 1;\n"
    "}\n"
    "extern \"C\" __global__ void global_read_overrun(PARAMETERS) { BEGIN\n"
    "  out[i] = in[i] + 1 + 0 * in[i - planted];\n"
    "}\n"
    "extern \"C\" __global__ void shared_overrun(PARAMETERS) { BEGIN\n"
    "  shared[t + 64 + planted] = 1;\n"
    "  out[i] = in[i] + 1;\n"
    "}\n"
    "extern \"C\" __global__ void wrong_copy_wait(PARAMETERS) { BEGIN\n"
    "  shared[t] = in[i];\n"
    "  copy_async_4(shared + t, in + i, true);\n"
    "  copy_commit();\n"
    "  copy_async_4(shared + 64 + t, in, true);\n"
    "  copy_commit();\n"
    "  if (planted) copy_wait<2>(); else copy_wait<1>();\n"
    "  out[i] = shared[t] + 1;\n"
    "}\n"
    "extern \"C\" __global__ void misaligned_copy(PARAMETERS) { BEGIN\n"
    "  if (t == 0) copy_async_16(shared, in + 2 * planted, true);\n"
    "  out[i] = in[i] + 1;\n"
    "}\n"
    "extern \"C\" __global__ void misaligned_load(PARAMETERS) { BEGIN\n"
    "  float4 v = *(const float4 *)(in + 2 * planted);\n"
    "  out[i] = in[i] + v.y - v.x;\n"
    "}\n"
    "extern \"C\" __global__ void misaligned_store(PARAMETERS) { BEGIN\n"
    "  if (t == 0) *(float4 *)(shared + planted) = make_float4(1, 2, 3, 4);\n"
    "  out[i] = in[i] + 1;\n"
    "}\n"
    "extern \"C\" __global__ void barrier_that_some_skip(PARAMETERS) { BEGIN\n"
    "  out[i] = in[i] + 1;\n"
    "  if (!planted || t < 32) __syncthreads();\n"
    "}\n"
    "extern \"C\" __global__ void barriers_in_two_branches(PARAMETERS) { BEGIN\n"
    "  if (planted && t < 32) __syncthreads();\n"
    "  else __syncthreads();\n"
    "  out[i] = in[i] + 1;\n"
    "}\n"
    "extern \"C\" __global__ void half_warp_shuffle(PARAMETERS) { BEGIN\n"
    "  out[i] = in[i] + (t % 32 < 16 ? __shfl_xor_sync(planted ? ~0u : 0xffffu, 1.0f, 1) : 1.0f);\n"
    "}\n"
    "extern \"C\" __global__ void shuffle_beyond_its_mask(PARAMETERS) { BEGIN\n"
    "  out[i] = in[i] + __shfl_xor_sync(0xffu << (t & 24), 1.0f, planted ? 8 : 4);\n"
    "}\n"
    "extern \"C\" __global__ void add(float *out, const float *in, long long amount) { BEGIN\n"
    "  out[i] = in[i] + amount;\n"
    "}\n"
    "extern \"C\" __global__ void add_scalar(float *out, const float *in, const float *amount) { BEGIN\n"
    "  out[i] = in[i] + *amount;\n"
    "}\n";

static GBytes *cubin;

typedef struct {
  Rig *rig;
  const char *name;
  int64_t out, in;
  bool planted;
} Trial;

static void launch(const Trial *trial, CudaStream *stream, const char *kernel, int64_t out, int64_t in,
                   int64_t third) {
  assert_success(
      rig_launch(trial->rig, stream, (RigLaunch){kernel, BLOCKS, THREADS, SHARED_BYTES, {out, in, third}}));
}

static void run_kernel(const Trial *trial) {
  launch(trial, trial->rig->stream, trial->name, trial->out, trial->in, trial->planted);
}

static void replay_once(const Rig *rig, CudaGraphExecutable *graph) {
  assert_success(rig->driver.cuGraphLaunch(graph, rig->stream));
  assert_success(rig->driver.cuGraphExecDestroy(graph));
}

// The amount becomes 1 after the capture, on the host and on the device alike.
static void freeze_scalar(const Trial *trial) {
  Rig *rig = trial->rig;
  int64_t out = trial->out, in = trial->in, by_value = 0;
  CudaAddress in_memory = rig_allocate(rig, &(float){0}, sizeof(float));
  void *parameters[] = {&out, &in, trial->planted ? (void *)&by_value : &in_memory};
  rig_begin_capture(rig);
  assert_success(rig->driver.cuLaunchKernel(rig_function(rig, trial->planted ? "add" : "add_scalar"), BLOCKS,
                                            1, 1, THREADS, 1, 1, 0, rig->stream, parameters, NULL));
  CudaGraphExecutable *graph = rig_end_capture(rig);
  by_value = 1;
  assert_success(rig->driver.cuMemcpyHtoDAsync_v2(in_memory, &(float){1}, sizeof(float), rig->stream));
  replay_once(rig, graph);
}

static void run_branches(const Trial *trial, int64_t between) {
  const Rig *rig = trial->rig;
  rig_order(rig, rig->stream, rig->side);
  launch(trial, rig->side, "add", between, trial->in, 3);
  if (!trial->planted)
    rig_order(rig, rig->side, rig->stream);
  launch(trial, rig->stream, "add", trial->out, between, -2);
  rig_order(rig, rig->side, rig->stream);
}

static void run_streams(const Trial *trial) {
  run_branches(trial, (int64_t)rig_allocate(trial->rig, NULL, sizeof(float[COUNT])));
}

static void replay_branches(const Trial *trial) {
  int64_t between = (int64_t)rig_allocate(trial->rig, NULL, sizeof(float[COUNT]));
  rig_begin_capture(trial->rig);
  run_branches(trial, between);
  replay_once(trial->rig, rig_end_capture(trial->rig));
}

static void reuse_pinned_memory(const Trial *trial) {
  Rig *rig = trial->rig;
  CudaAddress amount = rig_allocate(rig, NULL, sizeof(float));
  float *pinned = NULL;
  assert_success(rig->driver.cuMemAllocHost_v2((void **)&pinned, sizeof(float)));
  *pinned = 1;
  assert_success(rig->driver.cuMemcpyHtoDAsync_v2(amount, pinned, sizeof(float), rig->stream));
  assert_success(rig->driver.cuEventRecord(rig->event, rig->stream));
  launch(trial, rig->stream, "add_scalar", trial->out, trial->in, (int64_t)amount);
  if (!trial->planted)
    assert_success(rig->driver.cuEventSynchronize(rig->event));
  *pinned = 2;
  assert_success(rig->driver.cuMemFreeHost(pinned));
}

static void free_what_a_graph_uses(const Trial *trial) {
  Rig *rig = trial->rig;
  CudaAddress amount = rig_allocate(rig, &(float){1}, sizeof(float));
  rig_begin_capture(rig);
  launch(trial, rig->stream, "add_scalar", trial->out, trial->in, (int64_t)amount);
  CudaGraphExecutable *graph = rig_end_capture(rig);
  if (trial->planted)
    assert_success(rig->driver.cuMemFree_v2(amount));
  replay_once(rig, graph);
}

#define WRONG "wrong result"

typedef struct {
  const char *name;
  void (*run)(const Trial *trial);
  const char *symptom; // a pattern for the standard error
} Scenario;

static const Scenario SCENARIOS[] = {
    {"missing_barrier", run_kernel, WRONG},
    {"missing_barrier_before_reuse", run_kernel, WRONG},
    {"missing_warp_sync", run_kernel, WRONG},
    {"shared_memory_of_another_block", run_kernel, WRONG},
    {"race_between_blocks", run_kernel, WRONG},
    {"unwritten_memory", run_kernel, WRONG},
    {"global_write_overrun", run_kernel, "write beyond an allocation|AddressSanitizer: use-after-poison"},
    {"global_read_overrun", run_kernel, WRONG "|AddressSanitizer: use-after-poison"},
    {"shared_overrun", run_kernel, "beyond the 512 bytes of shared|AddressSanitizer: use-after-poison"},
    {"wrong_copy_wait", run_kernel, WRONG},
    {"misaligned_copy", run_kernel, "misaligned cp.async of 16 bytes\n.*copy_async_16\\(shared"},
    {"misaligned_load", run_kernel, "misaligned (access|address)"},
    {"misaligned_store", run_kernel, "misaligned (access|address)"},
    {"barrier_that_some_skip", run_kernel, "divergent barrier: 32 threads wait at it and 32 have ended"},
    {"barriers_in_two_branches", run_kernel, "divergent barrier: other threads wait"},
    {"half_warp_shuffle", run_kernel, "divergent shuffle"},
    {"shuffle_beyond_its_mask", run_kernel, "not in the mask"},
    {"scalar_frozen_by_capture", freeze_scalar, WRONG},
    {"missing_wait_between_streams", run_streams, WRONG},
    {"missing_dependence_between_branches", replay_branches, WRONG},
    {"pinned_memory_reused_too_soon", reuse_pinned_memory, WRONG},
    {"memory_freed_under_a_graph", free_what_a_graph_uses, "memory that has been freed"},
};

static void try_scenario(const Scenario *scenario, bool planted) {
  g_autoptr(Rig) rig = rig_create();
  rig_load(rig, cubin);
  float values[COUNT];
  for (int i = 0; i < COUNT; i++)
    values[i] = (float)i;
  Trial trial = {rig, scenario->name, (int64_t)rig_allocate(rig, NULL, sizeof values),
                 (int64_t)rig_allocate(rig, values, sizeof values), planted};
  scenario->run(&trial);
  if (rig_read(rig, trial.out, values, sizeof values) != 0)
    return;
  for (int i = 0; i < COUNT; i++)
    if (values[i] != (float)i + 1)
      fprintf(stderr, WRONG " at %d\n", i);
}

// What the child says on its standard error, for the caller to free.
static char *try_in_child(const Scenario *scenario, bool planted, const char *order) {
  int ends[2], status = 0;
  assert_int_equal(pipe(ends), 0);
  pid_t child = fork();
  if (child == 0) {
    dup2(ends[1], STDERR_FILENO);
    g_setenv("CMOCKA_TEST_ABORT", "1", TRUE); // or a failure would go on to the next test
    pretend("ORDER", order);
    try_scenario(scenario, planted);
    _exit(0);
  }
  close(ends[1]);
  GString *messages = g_string_new(NULL);
  char piece[512];
  for (ssize_t bytes; (bytes = read(ends[0], piece, sizeof piece)) > 0;)
    g_string_append_len(messages, piece, bytes);
  close(ends[0]);
  assert_int_equal(waitpid(child, &status, 0), child);
  if (status != 0)
    g_string_append_printf(messages, "status %d\n", status);
  return g_string_free(messages, FALSE);
}

static bool is_caught(const Scenario *scenario, const char *order) {
  g_autofree char *sound = try_in_child(scenario, false, order),
                  *faulty = try_in_child(scenario, true, order);
  assert_string_equal(sound, "");
  bool caught = g_regex_match_simple(scenario->symptom, faulty, 0, 0);
  if (*faulty && !caught)
    fail_msg("another symptom than expected:\n%s", faulty);
  return caught;
}

// A race may hide from any one order, but not from both fixed ones, nor from a few shuffles.
static void only_the_planted_fault_is_caught(void **state) {
  bool forward = is_caught(*state, "forward"), reversed = is_caught(*state, "reversed");
  assert_true(forward || reversed);
  const char *seeds[] = {"1", "2", "3", "4", "5", "6"};
  for (size_t i = 0; i < G_N_ELEMENTS(seeds); i++)
    if (is_caught(*state, seeds[i]))
      return;
  fail_msg("no shuffle shows it");
}

int main(void) {
  if (!select_doubles())
    return SKIPPED;
  cubin = rig_compile(KERNELS, 90);
  struct CMUnitTest tests[G_N_ELEMENTS(SCENARIOS)];
  for (size_t i = 0; i < G_N_ELEMENTS(SCENARIOS); i++)
    tests[i] = (struct CMUnitTest){SCENARIOS[i].name, only_the_planted_fault_is_caught,
                                   .initial_state = (void *)&SCENARIOS[i]};
  int failures = cmocka_run_group_tests(tests, NULL, NULL);
  g_bytes_unref(cubin);
  return failures;
}
