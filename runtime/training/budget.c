#include "runtime/training/budget.h"

#include "ops/ops.h"

#include <math.h>

// Of the time that is left, between two fits. So errors in the pace shrink as the end comes near.
static const double SHARE_BETWEEN_FITS = 0.1;

static double declared_work(const PlannedStage *stage) {
  g_autoptr(Arena) arena = arena_create();
  const int *uses = graph_count_uses(stage->step, arena);
  double flops = 1;
  for (NodeId id = 0; id < stage->step->nodes.count; id++)
    flops += uses[id] ? (double)op_product_flops(graph_node(stage->step, id)) : 0;
  return flops * (double)stage->steps;
}

Budget budget_begin(const TrainingPlan *plan, int stage, double seconds, int64_t steps_done, double now) {
  if (seconds == 0)
    return (Budget){0};
  double so_far = 0, total = 0;
  for (int i = 0; i < plan->stage_count; i++) {
    total += declared_work(&plan->stages[i]);
    so_far = i <= stage ? total : so_far;
  }
  return (Budget){seconds * so_far / total, now, now, steps_done};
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
