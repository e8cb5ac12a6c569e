// Programs within the limits, at which a pass once took hours, overflowed or ran out of stack.
#include "runtime/device/cuda/cuda_device.h"
#include "tests/support/modules.h"

static const Target CPU = {DIALECT_C, .lanes = 8, .registers = 16, .workers = 2, .cache_bytes = 512 << 10};

static void divisors_are_found(G_GNUC_UNUSED void **state) {
  for (int64_t extent = 1; extent <= 100; extent++)
    for (int64_t wanted = 1; wanted <= extent; wanted++) {
      int64_t below = wanted, above = wanted;
      while (extent % below != 0)
        below--;
      while (extent % above != 0)
        above++;
      assert_int_equal(divisor_from(extent, wanted), above);
      assert_int_equal(divisor_up_to(extent, wanted), below);
      assert_int_equal(nearest_divisor(extent, wanted), above * below <= wanted * wanted ? above : below);
    }
  const int64_t prime = (INT64_C(1) << 40) - 87;
  assert_int_equal(divisor_from(prime, 2), prime);
  assert_int_equal(nearest_divisor(prime, 1000), 1);
}

static ProgramCost cost_of(const char *text, Target target) {
  g_autoptr(Graph) graph = forward_graph(text, ENTRY_OUTPUTS);
  g_autoptr(Program) program = compile_outline(graph, &(CompileOptions){.target = target});
  return program_cost(program);
}

static void a_huge_prime_batch_compiles(G_GNUC_UNUSED void **state) {
  const char *text = "forward(x: [2147483647]) = x * x";
  assert_int_equal(cost_of(text, CPU).flops, INT32_MAX);
  assert_int_equal(cost_of(text, CUDA_TARGET).flops, INT32_MAX);
}

// A stage is built by recursion through its views, and a piece is reached through every join around it.
static void long_chains_are_cut(G_GNUC_UNUSED void **state) {
  const char *views = "forward(x: [4, 4]) { for _ in range(500) { x = permute(x, [1, 0])[::-1] }; return x }";
  assert_true(cost_of(views, CPU).launches >= 1000 / 257);
  // In place throughout, each piece would be read and written once.
  const char *joins = "forward(y: [1]) { x = y; for _ in range(300) { x = concat([x, y], 0) }; return x }";
  assert_true(cost_of(joins, CPU).bytes >= (301 + 2 * 256) * (int64_t)sizeof(float));
}

static void costs_saturate(G_GNUC_UNUSED void **state) {
  ProgramCost total = {.bytes = INT64_MAX - 1};
  cost_add(&total, (ProgramCost){.launches = 2, .flops = INT64_C(1) << 50, .bytes = 1}, CLOCK_LIMIT);
  assert_int_equal(total.launches, 2 * CLOCK_LIMIT);
  assert_int_equal(total.flops, INT64_MAX);
  assert_int_equal(total.bytes, INT64_MAX);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(divisors_are_found),
                                     cmocka_unit_test(a_huge_prime_batch_compiles),
                                     cmocka_unit_test(long_chains_are_cut), cmocka_unit_test(costs_saturate)};
  return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
