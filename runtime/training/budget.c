#include "runtime/training/budget.h"

#include "ops/ops.h"

#include <math.h>

// Of the time that is left, between two fits. So errors in the pace shrink as the end comes near.
static const double SHARE_BETWEEN_FITS = 0.1;

// What an element of a result, and a step that does nothing, cost beside the FLOPs of products. Only the
// stages' shares depend on them.
static const double FLOPS_FOR_AN_ELEMENT = 10, FLOPS_FOR_A_STEP = 1e5;

static double declared_work(const PlannedStage *stage) {
  g_autoptr(Arena) arena = arena_create();
  const int *uses = graph_count_uses(stage->step, arena);
  double flops = FLOPS_FOR_A_STEP;
  for (NodeId id = 0; id < stage->step->nodes.count; id++) {
    const Node *node = graph_node(stage->step, id);
    if (uses[id])
      flops += (double)op_product_flops(node) + FLOPS_FOR_AN_ELEMENT * (double)shape_count(node->shape);
  }
  return flops * (double)stage->steps;
}

Budget budget_begin(const TrainingPlan *plan, Snapshot now, double seconds) {
  if (seconds == 0)
    return (Budget){0};
  Position position = now.position;
  double own = declared_work(&plan->stages[position.stage]) * (1 - (double)position.step / (double)now.steps);
  double all = own;
  for (int i = position.stage + 1; i < plan->stage_count; i++)
    all += declared_work(&plan->stages[i]);
  double deadline = fmin(now.seconds + (seconds - now.seconds) * own / all, seconds);
  return (Budget){deadline, now.seconds, now.seconds, position.step};
}

bool budget_is_due(const Budget *budget, double now) {
  return budget->deadline > 0 && now >= budget->next_fit;
}

int64_t budget_fit(Budget *budget, int64_t steps_done, double now) {
  double spent = now - budget->began, left = fmax(budget->deadline - now, 0);
  budget->next_fit = now + fmin(spent, SHARE_BETWEEN_FITS * left);
  double steps_left = left * (double)(steps_done - budget->first_step) / spent;
  return (int64_t)fmin((double)steps_done + round(steps_left), CLOCK_LIMIT - 1);
}
