// Time budgets, on a clock that the test drives.
#include "ops/ops.h"
#include "runtime/training/budget.h"
#include "tests/support/test.h"

#include <math.h>

static Graph *step_of_width(int64_t width) {
  Graph *graph = graph_create();
  NodeId x = op_variable(graph, INPUT_START, ROLE_INPUT, SHAPE(width));
  graph_output(graph, OUTPUT_LOSS, op_einsum(graph, x, (int[]){0}, x, (int[]){0}, NULL, 0));
  return graph;
}

typedef struct {
  double end;
  double largest_jump; // of the share of the stage that seems to be done
  int fits;
} Story;

// Steps become so many times slower half way.
static Story train_on_budget(const TrainingPlan *plan, int stage, double now, double slowing) {
  Budget budget = budget_begin(plan, (Snapshot){{stage, 0}, .steps = CLOCK_LIMIT - 1, .seconds = now}, 600);
  double half_way = (now + budget.deadline) / 2;
  Story story = {0};
  for (int64_t step = 1, steps = CLOCK_LIMIT - 1; step <= steps; step++) {
    now += now < half_way ? 0.01 : 0.01 * slowing;
    if (step == steps || !budget_is_due(&budget, now))
      continue;
    double before = (double)step / (double)steps;
    steps = budget_fit(&budget, step, now);
    story.largest_jump = fmax(story.largest_jump, fabs((double)step / (double)steps - before));
    story.fits++;
  }
  story.end = now;
  return story;
}

static void stages_end_on_time_and_their_schedules_move_smoothly(void **state G_GNUC_UNUSED) {
  g_autoptr(Graph) small = step_of_width(100000000);
  g_autoptr(Graph) large = step_of_width(600000000);
  PlannedStage stages[] = {{.step = small, .steps = 200}, {.step = large, .steps = 100}};
  TrainingPlan plan = {.stages = stages, .stage_count = 2};
  const double slowings[] = {1, 2, 0.5};
  for (size_t i = 0; i < G_N_ELEMENTS(slowings); i++) {
    Story first = train_on_budget(&plan, 0, 3, slowings[i]);
    Story second = train_on_budget(&plan, 1, first.end + 10, slowings[i]);
    assert_true(fabs(first.end - (3 + 597.0 / 4)) < 0.1 && fabs(second.end - 600) < 0.1);
    assert_true(first.largest_jump < 0.05 && second.largest_jump < 0.05); // a tenth of the half that is left
    assert_in_range(second.fits, 10, 150);
  }
}

static void a_stage_that_begins_too_late_takes_one_step(void **state G_GNUC_UNUSED) {
  g_autoptr(Graph) step = step_of_width(1);
  TrainingPlan plan = {.stages = &(PlannedStage){.step = step, .steps = 9}, .stage_count = 1};
  assert_true(train_on_budget(&plan, 0, 700, 1).end == 700 + 0.01);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(stages_end_on_time_and_their_schedules_move_smoothly),
      cmocka_unit_test(a_stage_that_begins_too_late_takes_one_step),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
