// `nsmc call`, checked against values worked out here.
#include "runtime/files/safetensors.h"
#include "tests/support/command.h"
#include "tests/support/modules.h"

#include <string.h>

static void write_given(const char *weight, int64_t width, const char *extra) {
  g_autoptr(TensorSet) set = tensors_create();
  memcpy(tensors_add(set, "input.x", SHAPE(1, 2)), (float[]){3, 4}, sizeof(float[2]));
  if (weight)
    tensors_add(set, weight, SHAPE(1, width))[1] = 0.5F;
  if (extra)
    tensors_add(set, extra, SHAPE(1));
  assert_true(safetensors_write(set, "given", NULL));
}

#define CALL "call line.nsm --tensors given -o results"

static void call_takes_exactly_the_parameters_of_the_model(G_GNUC_UNUSED void **state) {
  g_file_set_contents("line.nsm",
                      "import nn\nmodel net = Linear(1, bias = false)\n"
                      "forward(x) { return {loss = sum(square(net(x)))} }\n",
                      -1, NULL);
  write_given("param.weight", 2, NULL);
  g_free(nsmc(CALL " --grad"));
  g_autoptr(TensorSet) results = safetensors_read("results", NULL);
  assert_true(tensors_find(results, "output.loss")->values[0] == 4);
  assert_memory_equal(tensors_find(results, "grad.weight")->values, ((float[]){12, 16}), sizeof(float[2]));
  assert_refused("call line.nsm --tensors given -o ./given", "would overwrite the input");

  write_given("param.weight", 3, NULL);
  assert_refused(CALL, "`param.weight` has the shape [1, 3]; the model needs [1, 2]");
  write_given("param.wieght", 2, NULL);
  assert_refused(CALL " --init", "`param.weight` is missing");
  write_given("param.weight", 2, "param.bias");
  assert_refused(CALL, "no use for `param.bias`");
  write_given(NULL, 0, NULL);
  assert_refused(CALL, "--init");
  g_free(nsmc(CALL " --init"));
  g_autoptr(TensorSet) initialized = safetensors_read("results", NULL);
  assert_true(tensors_find(initialized, "param.weight")->values[0] != 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(call_takes_exactly_the_parameters_of_the_model),

  };
  return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
