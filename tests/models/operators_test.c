// DiTTO, FNO and POD, interpreted: their sizes, and their short cuts against the plain formulas.
#include "compiler/interpret/interpret.h"
#include "tests/support/modules.h"

#include <complex.h>
#include <math.h>

static Graph *graph_of(const char *text) {
  GError *error = NULL;
  g_autoptr(Module) module = open_source(text, NULL, &error);
  assert_no_error(error);
  Graph *graph = build_graphs(module, &error);
  assert_no_error(error);
  return graph;
}

// Element i of every input and parameter, so that layers of one shape are equal.
static double given(int64_t i) {
  return sin(1 + 0.9 * (double)i + 0.05 * (double)(i * i));
}

static const double **given_variables(const Graph *graph, Arena *arena) {
  const double **variables = ARENA_NEW(arena, const double *, graph->variables.count);
  for (int number = 0; number < graph->variables.count; number++) {
    const Variable *variable = &graph->variables.items[number];
    if (variable->role != ROLE_INPUT && variable->role != ROLE_PARAMETER)
      continue;
    double *values = ARENA_NEW(arena, double, shape_count(variable->shape));
    for (int64_t i = 0; i < shape_count(variable->shape); i++)
      values[i] = given(i);
    variables[number] = values;
  }
  return variables;
}

// ---- Sizes

static void parameter_counts_are_those_of_the_authors(void **state G_GNUC_UNUSED) {
  const struct {
    const char *model, *grid, *call;
    int64_t parameters;
  } cases[] = {
      {"DiTTO()", "128", "net(u, t)", 1127233},
      {"DiTTO(attention = false)", "128", "net(u, t)", 872417},
      {"DiTTO()", "64, 64", "net(u, t)", 2430433},
      {"DiTTO()", "32, 32, 32", "net(u, t)", 3014337},
      {"DiTTO(point = true)", "64, 64", "net(u, t)", 1152578},
      {"DiTTO(point = true)", "256, 256", "net(u, t)", 1521218},
      {"DiTTO(point = true)", "32, 32, 32", "net(u, t)", 1390274},
      {"DiTTO(point = true, gate = true)", "64, 64", "net(u, t)", 1152578 + 2179120},
      {"DiTTO(outputs = 1)", "128", "unet_frames(net, u, iota(50))", 2295713},
      {"DiTTO(outputs = 1)", "64, 64", "unet_frames(net, u, iota(50))", 2882481},
      // The paper's FNOs are known only roughly (1.3, 2.8 and 24 million), so these are counted by layer.
      {"FNO(32, 9, outputs = 1, coordinates = false)", "128", "net(space_time(u, iota(50)))",
       4 * 32 + 4 * (32 * 32 * 18 * 9 * 2 + 33 * 32) + 33 * 128 + 129},
      {"FNO(20, 6, outputs = 1, head_width = 256, coordinates = false)", "64, 64",
       "net(space_time(u, iota(50)))", 5 * 20 + 4 * (20 * 20 * 12 * 12 * 6 * 2 + 21 * 20) + 21 * 256 + 257},
      {"FNO(32, 9, outputs = 1, head_width = 256, coordinates = false)", "256, 256",
       "net(space_time(u, iota(50)))", 5 * 32 + 4 * (32 * 32 * 18 * 18 * 9 * 2 + 33 * 32) + 33 * 256 + 257},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autofree char *text =
        g_strdup_printf("import nn, ditto, fno\nmodel net = %s\nforward(u: [1, %s, 1], t: [1]) = %s",
                        cases[i].model, cases[i].grid, cases[i].call);
    g_autoptr(Graph) graph = graph_of(text);
    int64_t parameters = 0;
    for (int number = 0; number < graph->variables.count; number++)
      if (graph->variables.items[number].role == ROLE_PARAMETER)
        parameters += shape_count(graph->variables.items[number].shape);
    assert_int_equal(parameters, cases[i].parameters);
  }
}

// ---- Short cuts

static const char PLAIN_FORMS[] =
    "import nn, unet, field_attention, ditto\n"
    "fn no_softmax(q, k, v) = einsum(\"b i h d, b j h d, b j h e -> b i h e\", q, k, v) * "
    "rsqrt(shape(q)[-1])\n"
    "fn plain_axial(q: [_, n, _, width], k, v) {\n"
    "  scores = einsum(\"b i h d, b j h d -> b h i j\", rotate_pairs(q, n), rotate_pairs(k, n)) * "
    "rsqrt(width)\n"
    "  bias = permute(take(table, offset_buckets(n)), [2, 0, 1])\n"
    "  return einsum(\"b h i j, b j h e -> b i h e\", softmax(scores + bias), v)\n"
    "}\n"
    "fn Tiny(slices = true) = DiTTO(4, [1, 1, 2], none, 2, 1, 2, 2, axial_head_width = 2, slices = slices)\n"
    "const table = sin(reshape(iota(64), [32, 2]))\n";

static void short_cuts_equal_the_plain_forms(void **state G_GNUC_UNUSED) {
  const struct {
    const char *short_cut, *plain, *sizes, *plain_call;
  } cases[] = {
      {"UpsampleConv(2)", "Conv(2, 3)", "2, 3, 4, 3", "plain(upsample(x))"},
      {"UpsampleConv(2)", "Conv(2, 3)", "1, 2, 1, 3, 2", "plain(upsample(x))"},
      {"SpaceToDepthConv(3)", "Conv(3, 1)", "2, 4, 2, 6, 2",
       "plain(rearrange(x, \"b (z i) (y j) (x k) c -> b z y x (c i j k)\", i = 2, j = 2, k = 2))"},
      {"ResAttention(gram_attention, 2, 4)", "ResAttention(projected(no_softmax), 2, 4)", "2, 3, 4, 3",
       "plain(x)"},
      {"ResAttention(channel_attention, 2, 4)", "ResAttention(projected(linear_attention), 2, 4)", "2, 7, 3",
       "plain(x)"},
      // Many narrow lines, and then a few wide ones.
      {"ResAttention(axial_attention(table), 2, 4, over = [1])",
       "ResAttention(projected(plain_axial), 2, 4, over = [1])", "2, 9, 3, 3", "plain(x)"},
      {"ResAttention(axial_attention(table), 2, 4)", "ResAttention(projected(plain_axial), 2, 4)", "2, 9, 5",
       "plain(x)"},
      // A grid that the levels do not divide.
      {"Tiny()", "Tiny()", "1, 9, 2", "plain(pad(x, 1, 0, 3))[:, :9]"},
      {"Tiny()", "Tiny()", "1, 3, 4, 5, 1", "plain(pad(x, 3, 0, 3))[:, :, :, :5]"},
      {"Tiny(slices = false)", "Tiny(slices = false)", "1, 3, 4, 4, 1", "plain(pad(x, 1, 0, 1))[:, :3]"},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autofree char *text = g_strdup_printf(
        "%smodel short_cut = %s\nmodel plain = %s\nforward(x: [%s]) {\n  got, wanted = short_cut(x), %s\n"
        "  require(shape(got) == shape(wanted), \"the shapes differ\")\n"
        "  return norm(got - wanted) / norm(wanted)\n}",
        PLAIN_FORMS, cases[i].short_cut, cases[i].plain, cases[i].sizes, cases[i].plain_call);
    g_autoptr(Graph) graph = graph_of(text);
    g_autoptr(Arena) arena = arena_create();
    assert_close(cases[i].short_cut,
                 *new_value(graph, OUTPUT_PREDICTION, given_variables(graph, arena), arena), 0);
  }
}

// The place in the weight of a frequency's complex number, or -1 if it is not kept. The high end wins.
static int64_t mode_number(Shape grid, Shape modes, const int64_t *frequency) {
  int64_t number = 0;
  for (int axis = 0; axis < grid.rank; axis++) {
    int64_t k = frequency[axis], m = modes.size[axis], size = grid.size[axis];
    bool last = axis == grid.rank - 1, high = !last && k >= size - m;
    if ((!high && k >= m) || (last && 2 * k > size))
      return -1;
    number = number * (last ? m : 2 * m) + (high ? k - size + 2 * m : k);
  }
  return number;
}

static double complex wave(Shape grid, const int64_t *frequency, int64_t point) {
  int64_t index[MAX_RANK];
  shape_unravel(grid, point, index);
  double turns = 0;
  for (int axis = 0; axis < grid.rank; axis++)
    turns += (double)(frequency[axis] * index[axis]) / (double)grid.size[axis];
  return cexp(2 * G_PI * I * turns);
}

// A spectral convolution of one channel, at one point.
static double spectral_value(Shape grid, Shape modes, int64_t point) {
  double value = 0;
  for (int64_t position = 0; position < shape_count(grid); position++) {
    int64_t frequency[MAX_RANK];
    shape_unravel(grid, position, frequency);
    int64_t number = mode_number(grid, modes, frequency), last = frequency[grid.rank - 1];
    if (number < 0)
      continue;
    double complex amplitude = 0, weight = given(2 * number) + I * given(2 * number + 1);
    for (int64_t source = 0; source < shape_count(grid); source++)
      amplitude += given(source) * conj(wave(grid, frequency, source));
    bool own_mirror_image = last == 0 || 2 * last == grid.size[grid.rank - 1];
    value += (own_mirror_image ? 1 : 2) * creal(amplitude * weight * wave(grid, frequency, point));
  }
  return value / (double)shape_count(grid);
}

static void spectral_convolutions_equal_whole_transforms(void **state G_GNUC_UNUSED) {
  const struct {
    const char *grid_text, *modes_text;
    Shape grid, modes;
  } cases[] = {
      {"9", "3", SHAPE(9), SHAPE(3)},
      {"6", "5", SHAPE(6), SHAPE(5)},                         // the highest frequency, and one beyond it
      {"5, 4", "3, 2", SHAPE(5, 4), SHAPE(3, 2)},             // ends that overlap
      {"3, 7, 5", "2, 1, 2", SHAPE(3, 7, 5), SHAPE(2, 1, 2)}, // the second axis goes before the first
      {"7, 2, 4", "2, 3, 3", SHAPE(7, 2, 4), SHAPE(2, 3, 3)},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autofree char *text =
        g_strdup_printf("import fno\nmodel net = SpectralConv(1, [%s])\nforward(x: [1, %s, 1]) = net(x)",
                        cases[i].modes_text, cases[i].grid_text);
    g_autoptr(Graph) graph = graph_of(text);
    g_autoptr(Arena) arena = arena_create();
    const double *values = new_value(graph, OUTPUT_PREDICTION, given_variables(graph, arena), arena);
    for (int64_t point = 0; point < shape_count(cases[i].grid); point++)
      assert_close(cases[i].grid_text, values[point], spectral_value(cases[i].grid, cases[i].modes, point));
  }
}

// ---- POD

// The frames are a mean plus U S V', whose U and V are cosines, and so orthogonal: a known SVD. Its largest
// singular values belong to the waves 3, 1 and 4.
static const char POD_MODEL[] =
    "import pod\n"
    "fn waves(n) = cos((iota(5) + 1)[:, none] * (iota(n) + 0.5) * (pi / n))\n"
    "data runs = generate(\"noise\")\n"
    "model basis = POD(3, [16, 1])\n"
    "train(batch = 1, steps = 1) {\n"
    "  sample u0, t, u from runs.pairs()\n"
    "  frames = iota(16) + einsum(\"k b, k, k x -> b x\", waves(12), stack([5, 1, 9, 3, 2]), waves(16))\n"
    "  minimize basis.loss(frames[..., none]) with subspace_iteration(1)\n"
    "}\n";

static void pod_finds_the_leading_singular_vectors(void **state G_GNUC_UNUSED) {
  g_autoptr(Graph) graph = graph_of(POD_MODEL);
  g_autoptr(Arena) arena = arena_create();
  const double **variables = given_variables(graph, arena);
  for (int step = 0; step < 50; step++) {
    const double **next = interpret_run(graph, variables, arena);
    for (int i = 0; i < graph->variables.count; i++)
      variables[i] = next[i] ? next[i] : variables[i];
  }
  const double *centre = new_value(graph, "param.centre", variables, arena);
  const double *modes = new_value(graph, "param.modes", variables, arena), leading[] = {3, 1, 4};
  for (int x = 0; x < 16; x++) {
    assert_close("the centre", centre[x], x);
    for (int k = 0; k < 3; k++)
      assert_close("a mode", modes[16 * k + x] * copysign(1, modes[16 * k]),
                   cos(leading[k] * (x + 0.5) * G_PI / 16) / sqrt(8));
  }
  assert_close("the loss", *new_value(graph, OUTPUT_LOSS, variables, arena), (1 + 2 * 2) * 8 * 0.5 / 2);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(parameter_counts_are_those_of_the_authors),
      cmocka_unit_test(short_cuts_equal_the_plain_forms),
      cmocka_unit_test(spectral_convolutions_equal_whole_transforms),
      cmocka_unit_test(pod_finds_the_leading_singular_vectors),
  };
  return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
