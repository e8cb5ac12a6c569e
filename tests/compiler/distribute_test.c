// The ranks' graphs, interpreted, against the graph that they divide.
#include "compiler/distribute/distribute.h"
#include "compiler/interpret/interpret.h"
#include "tests/support/examples.h"
#include "tests/support/modules.h"
#include "tests/support/random_graph.h"

#include <math.h>

enum { MOST_RANKS = 3 };

typedef struct {
  GPtrArray *graphs;
  const double **variables, **next;
} Rank;

static int64_t batch_of(const Graph *graph) {
  for (int i = 0;; i++)
    if (graph->variables.items[i].role == ROLE_INPUT)
      return graph->variables.items[i].shape.size[0];
}

static const double **draw_variables(const Graph *graph, Arena *arena) {
  g_autoptr(GRand) random = g_rand_new_with_seed(1);
  const double **variables = ARENA_NEW(arena, const double *, graph->variables.count);
  for (int i = 0; i < graph->variables.count; i++) {
    const Variable *variable = &graph->variables.items[i];
    double *values = ARENA_NEW(arena, double, shape_count(variable->shape));
    bool is_whole = g_str_has_prefix(variable->name, "clock.") || g_str_equal(variable->name, CASE_INDEX);
    for (int64_t j = 0; j < shape_count(variable->shape); j++)
      values[j] = is_whole ? g_rand_int_range(random, 1, 5) : g_rand_double_range(random, 0.1, 1);
    variables[i] = values;
  }
  return variables;
}

static Rank start_rank(const Graph *graph, const double *const *variables, BatchShare share, Arena *arena) {
  Rank rank = {.graphs = distribute(graph, share)};
  rank.variables = ARENA_NEW(arena, const double *, ((Graph *)rank.graphs->pdata[0])->variables.count);
  for (int i = 0; i < graph->variables.count; i++) {
    const Variable *variable = &graph->variables.items[i];
    int64_t skipped =
        variable->role == ROLE_INPUT ? shape_count(variable->shape) / share.batch * share.first : 0;
    rank.variables[i] = variables[i] + skipped;
  }
  return rank;
}

static void add_up(Rank *ranks, int count, const Graph *graph, Arena *arena) {
  for (int i = 0; i < graph->variables.count; i++) {
    int64_t size = shape_count(graph->variables.items[i].shape);
    double *sum = ranks[0].next[i] ? ARENA_NEW(arena, double, size) : NULL;
    for (Rank *rank = ranks; rank < ranks + count; rank++) {
      g_assert(!rank->next[i] == !sum);
      for (int64_t j = 0; sum && j < size; j++)
        sum[j] += rank->next[i][j];
      rank->variables[i] = sum ? sum : rank->variables[i];
    }
  }
}

// Gives the number of rounds of sums.
static int assert_divides(const Graph *graph, int count) {
  g_autoptr(Arena) arena = arena_create();
  g_assert(graph && graph->variables.count > 0);
  const double **variables = draw_variables(graph, arena), **wanted = interpret_run(graph, variables, arena);
  Rank ranks[MOST_RANKS];
  for (int r = 0; r < count; r++) {
    ranks[r] = start_rank(graph, variables, batch_share(batch_of(graph), r, count), arena);
    assert_int_equal(ranks[r].graphs->len, ranks[0].graphs->len);
  }
  int last = (int)ranks[0].graphs->len - 1;
  g_assert(last >= 0);
  for (int round = 0; round <= last; round++) {
    for (Rank *rank = ranks; rank < ranks + count; rank++)
      rank->next = interpret_run(rank->graphs->pdata[round], rank->variables, arena);
    if (round < last)
      add_up(ranks, count, ranks[0].graphs->pdata[round], arena);
  }
  for (Rank *rank = ranks; rank < ranks + count; rank++) {
    for (int i = 0; i < graph->variables.count; i++)
      for (int64_t j = 0; wanted[i] && j < shape_count(graph->variables.items[i].shape); j++)
        if (!(fabs(rank->next[i][j] - wanted[i][j]) <= 1e-9 * (1 + fabs(wanted[i][j]))))
          fail_msg("%s is %g, not %g", graph->variables.items[i].name, rank->next[i][j], wanted[i][j]);
    g_ptr_array_unref(rank->graphs);
  }
  return last;
}

static void random_steps_give_the_same_values(void **state G_GNUC_UNUSED) {
  int divided = 0;
  for (uint32_t seed = 0; seed < 60; seed++) {
    g_autoptr(Graph) graph = random_graph(seed);
    int ranks = 2 + (int)(seed % 2);
    divided += batch_of(graph) >= ranks && assert_divides(graph, ranks) > 0;
  }
  assert_true(divided > 30);
}

static void each_kind_of_loss_takes_the_rounds_that_it_needs(void **state G_GNUC_UNUSED) {
  static const struct {
    const char *loss;
    int rounds;
  } cases[] = {
      {"mse(net(u), u)", 1},
      {"sum(square(net(u + random_normal(shape(u)))))", 1},
      {"mse(net(u) * other(sin(net(iota(16)[none, :, none]))), u)", 1}, // a branch that all samples share
      {"mean(net(reshape(permute(u, [1, 0, 2]), [-1, 1])) * other(reshape(u[:, 0], [-1, 1]))[0])", 2},
      {"mean(take(net(iota(5)[:, none]), case.index) * u[:, 0])", 1},
      {"mean(square(scatter_add(net(u), case.index, 5)))", 2},
      {"sqrt(mse(net(u), u))", 2},
      {"mean(square(other(normalize(net(u), axes = 0)) - u))", 4},
      {"mse(net(u) / amax(u), u[::-1])", 2},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autofree char *text = g_strdup_printf("import nn, losses, optimizers\n"
                                            "data runs = generate(\"noise\")\n"
                                            "model net = Mlp(3)\n"
                                            "model other = Mlp(2)\n"
                                            "train(batch = 5, steps = 9, average = 0.9) {\n"
                                            "  sample u, case from runs.frames()\n"
                                            "  minimize %s with clip_norm(adam(), 0.1)\n"
                                            "}\n",
                                            cases[i].loss);
    GError *error = NULL;
    g_autoptr(Module) module = open_source(text, NULL, &error);
    g_autoptr(Graph) graph =
        module ? module_training_step(module, small_facts(module), 0, NULL, &error) : NULL;
    assert_no_error(error);
    int rounds = assert_divides(graph, MOST_RANKS);
    if (rounds != cases[i].rounds)
      fail_msg("%s takes %d rounds", cases[i].loss, rounds);
  }
}

static int64_t count_flops(const Graph *graph) {
  CompileOptions options = engine_compile_options(&(EngineOptions){.device = DEVICE_CPU, .threads = 1});
  g_autoptr(Program) program = compile_outline(graph, &options);
  return program_cost(program).flops;
}

static void a_rank_does_its_share_of_a_model_and_sends_only_gradients(void **state G_GNUC_UNUSED) {
  const char *names[] = {"aroma-vae-burgers", "aroma-dit-ns", "ditto-1d", "fno-2d"};
  for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
    g_autofree char *path = g_strdup_printf(NSM_SOURCE_DIR "/examples/bench/%s.nsm", names[i]);
    g_autoptr(Graph) graph = example_graph(path, NULL, NULL);
    g_autoptr(GPtrArray) graphs = distribute(graph, batch_share(batch_of(graph), 1, 2));
    assert_int_equal(graphs->len, 2);
    const Graph *backward = graphs->pdata[0];
    int64_t sent = 0;
    for (int v = 0; v < backward->variables.count; v++)
      sent +=
          backward->variables.items[v].next == NO_NODE ? 0 : shape_count(backward->variables.items[v].shape);
    assert_true(sent <= count_parameters(graph) + 1);
    g_autofree char *half = g_strdup_printf("batch=%d", (int)batch_of(graph) / 2);
    g_autoptr(Graph) smaller = example_graph(path, (const char *[]){half, NULL}, NULL);
    assert_in_range(count_flops(backward) + count_flops(graphs->pdata[1]), 0,
                    count_flops(smaller) / 100 * 101);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(random_steps_give_the_same_values),
      cmocka_unit_test_setup_teardown(each_kind_of_loss_takes_the_rounds_that_it_needs, enter_scratch_folder,
                                      leave_scratch_folder),
      cmocka_unit_test(a_rank_does_its_share_of_a_model_and_sends_only_gradients),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
