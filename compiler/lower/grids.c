// Makes a GPU's kernels. A chain, or a stage on its own, is a range of blocks. Ranges too small to fill the
// GPU, such as an optimiser's update of each weight, share a grid: they are independent, and a launch is
// dear.
#include "compiler/lower/linker.h"
#include "compiler/print/source.h"
#include "compiler/schedule/gpu/library.h"

#include <string.h>

enum {
  MOST_PARAMETERS = 500, // of 8 bytes, under the 4 KiB that every driver allows
  MOST_NESTS = 128,
};

typedef struct {
  GridKernel kernel;
  Launch launch;
  int64_t shared_floats;
  int nests;
} Grid;

static int parameter_for(Arena *arena, GridKernel *kernel, Argument binding) {
  for (int i = 0; i < kernel->parameters.count; i++)
    if (memcmp(&kernel->parameters.items[i], &binding, sizeof binding) == 0)
      return i;
  return VECTOR_PUSH(arena, kernel->parameters, binding);
}

static BlockRange lower_range(Linker *linker, int first, int end, int *arguments) {
  const Stage *stages = linker->schedule->stages.items;
  g_assert(first < end);
  const Chain *chain = stages[first].chain;
  BlockRange range = {chain ? chain->parts : (Digits){0}, .turn_digit = chain ? chain->turn_digit : NO_DIGIT};
  *arguments = 0;
  for (int s = first; s < end; s++) {
    NestCall call = {lower_stage(linker->schedule, &stages[s], linker->scratch), NULL};
    VECTOR_PUSH(linker->scratch, range.calls, call);
    *arguments += call.nest.arguments.count;
  }
  range.blocks = digits_parts(&range.parts) / digit_extent(&range.parts, range.turn_digit) *
                 range.calls.items[0].nest.blocks;
  return range;
}

static void add_range(Linker *linker, Grid *grid, BlockRange range, const Stage *stages) {
  for (int c = 0; c < range.calls.count; c++) {
    const KernelIr *nest = &range.calls.items[c].nest;
    int *parameters = ARENA_NEW(linker->scratch, int, nest->arguments.count);
    for (int i = 0; i < nest->arguments.count; i++)
      if (!nest->arguments.items[i].on_chip)
        parameters[i] = parameter_for(linker->scratch, &grid->kernel, nest->arguments.items[i].binding);
    range.calls.items[c].parameters = parameters;
    grid->shared_floats =
        MAX(grid->shared_floats, stages->chain ? stages->chain->shared_floats : nest->scratch_floats);
    link_stage(linker, &stages[c], &grid->launch);
  }
  VECTOR_PUSH(linker->scratch, grid->kernel.ranges, range);
  grid->launch.tasks += range.blocks;
  grid->nests += range.calls.count;
}

static void finish_grid(Linker *linker, Grid *grid) {
  if (grid->nests == 0)
    return;
  g_assert(grid->kernel.parameters.count <= MOST_PARAMETERS); // merging and chaining limit a range's accesses
  g_autoptr(GString) text = g_string_new(NULL);
  print_cuda_kernel(text, &grid->kernel, linker->schedule->target.precision);
  grid->launch.argument_count = grid->kernel.parameters.count;
  link_launch(linker, grid->launch, text, grid->shared_floats, grid->kernel.parameters.items);
  *grid = (Grid){0};
}

static int parameter_of(Linker *linker, Grid *grid, const Access *access) {
  const Buffer *buffer = region_buffer(linker->schedule, access->region);
  ArgumentKind kind = buffer->variable == NO_VARIABLE ? ARGUMENT_ARENA : ARGUMENT_VARIABLE;
  return parameter_for(linker->scratch, &grid->kernel,
                       (Argument){kind, buffer->variable, .offset = buffer->offset});
}

static const LibraryProduct *bind_product(Linker *linker, Grid *grid, LibraryMatch match) {
  match.product.a.argument = parameter_of(linker, grid, match.a);
  match.product.b.argument = parameter_of(linker, grid, match.b);
  match.product.result.argument = parameter_of(linker, grid, match.result);
  if (match.product.has_bias)
    match.product.bias.argument = parameter_of(linker, grid, match.bias);
  return arena_copy(linker->program->arena, &match.product, 1, sizeof match.product);
}

void link_grids(Linker *linker, int first, int end, SwitchOff switched_off) {
  const Schedule *schedule = linker->schedule;
  Grid shared = {0};
  for (int next; first < end; first = next) {
    const Stage *stage = &schedule->stages.items[first];
    next = schedule_chain_end(schedule, first);
    int arguments;
    BlockRange range = lower_range(linker, first, next, &arguments);
    LibraryMatch match;
    bool for_library = match_library_product(schedule, stage, &match);
    if (for_library || range.blocks > schedule->target.workers || (switched_off & SWITCH_OFF_CHAINING)) {
      Grid own = {0};
      add_range(linker, &own, range, stage);
      own.launch.product = for_library ? bind_product(linker, &own, match) : NULL;
      finish_grid(linker, &own);
      continue;
    }
    if (shared.kernel.parameters.count + arguments > MOST_PARAMETERS ||
        shared.nests + range.calls.count > MOST_NESTS)
      finish_grid(linker, &shared);
    add_range(linker, &shared, range, stage);
  }
  finish_grid(linker, &shared);
}
