// The library's models with --device cuda, against the outputs and gradients of their authors' code.
#include "tests/cuda/doubles/select.h"
#include "tests/devices/scratch.h"
#include "tests/support/parity.h"

static void models_equal_the_code_of_their_authors(void **state) {
  assert_parity(*state, "cuda");
}

int main(void) {
  if (!select_gpu())
    return SKIPPED;
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_setup_teardown(models_equal_the_code_of_their_authors, make_scratch, remove_scratch)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
