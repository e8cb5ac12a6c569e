#include "runtime/selftest/selftest.h"

#include "runtime/device/cache_folder.h"
#include "runtime/selftest/comparison.h"
#include "runtime/selftest/layer_cases.h"
#include "runtime/selftest/op_cases.h"

// A GPU's functions and orders of summing differ from the CPU's, which needs 1e-6. Faults miss by more.
static const double TOLERANCE = 1e-4;

// Rounding to n bits of fraction moves a number by up to 2^-(n + 1) of itself, and a product rounds two.
static const double TOLERANCE_PER_PRODUCT[] = {
    [PRECISION_F32] = 0, [PRECISION_TF32] = 0x1p-10, [PRECISION_BF16] = 0x1p-7};

typedef struct {
  Engine *engine;
  SelftestObserver observer; // may be NULL
  void *context;
} Examination;

static bool check_part(const Examination *examination, const char *part, const Graph *graph,
                       const Graph *reference, GError **error) {
  Precision precision = engine_compilation(examination->engine)->target.precision;
  Comparison comparison = {graph, reference, TOLERANCE, TOLERANCE_PER_PRODUCT[precision]};
  double worst;
  bool agrees = compare_with_interpreter(examination->engine, &comparison, &worst, error);
  engine_drop(examination->engine, "");
  if (!agrees)
    g_prefix_error(error, "%s failed: ", part);
  else if (examination->observer)
    examination->observer(examination->context, part, worst);
  return agrees;
}

static bool check_layers(const Examination *examination, Passes passes, GError **error) {
  g_autoptr(Graph) fused = fused_layers_graph();
  g_autoptr(Graph) product = large_product_graph(MATRICES_FIRST, passes);
  g_autoptr(Graph) reference = large_product_graph(VECTOR_FIRST, passes);
  return check_part(examination, "fused layers", fused, fused, error) &&
         check_part(examination, "a large product", product, reference, error);
}

// ---- Remembering a pass

static char *pass_key(const Engine *engine) {
  g_autofree char *device = engine_identity(engine), *build = cache_folder_build_identity();
  g_autofree char *both = g_strjoin("\n", device, build, NULL);
  return g_compute_checksum_for_string(G_CHECKSUM_SHA256, both, -1);
}

bool selftest(Engine *engine, SelftestObserver observer, void *context, GError **error) {
  Examination examination = {engine, observer, context};
  g_autoptr(Graph) primitives = op_cases_graph();
  g_autofree char *key = pass_key(engine), *folder = cache_folder_prepare(error);
  if (!folder)
    return false;
  // A failure must not leave an earlier pass standing.
  cache_folder_forget_pass(folder, key);
  return check_part(&examination, "every primitive", primitives, primitives, error) &&
         check_layers(&examination, WITH_GRADIENTS, error) && cache_folder_note_pass(folder, key, error);
}

bool selftest_once(Engine *engine, GError **error) {
  g_autofree char *key = pass_key(engine), *folder = cache_folder_prepare(error);
  if (!folder)
    return false;
  return cache_folder_has_pass(folder, key) ||
         (check_layers(&(Examination){.engine = engine}, FORWARD_ONLY, error) &&
          cache_folder_note_pass(folder, key, error));
}
