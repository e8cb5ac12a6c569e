#include "compiler/schedule/gpu/library.h"

#include "compiler/schedule/cost.h"

// Below these, a launch is mostly latency, and staying in a chain saves more than the library's tiles do.
enum { SHORTEST_SIDE = 128, FEWEST_MULTIPLIES = 1 << 28 };

// The one loop of a set; NO_LOOP if it is empty. False if it has several.
static bool only_loop(Mask loops, int *loop) {
  *loop = loops ? __builtin_ctz(loops) : NO_LOOP;
  return __builtin_popcount(loops) <= 1;
}

// The library wants rows or columns that are contiguous and do not overlap, unlike a convolution's.
static bool as_matrix(const Stage *stage, const Access *access, int batch, int row, int column,
                      Matrix *matrix) {
  const int64_t *step = access->address.step, *extent = stage->loops.extent;
  *matrix = (Matrix){.offset = access->address.offset,
                     .batch_stride = batch == NO_LOOP ? 0 : step[batch],
                     .row_stride = step[row],
                     .column_stride = step[column]};
  return !access->row_count && matrix->batch_stride >= 0 &&
         ((step[column] == 1 && step[row] >= extent[column]) ||
          (step[row] == 1 && step[column] >= extent[row]));
}

// The stored value must be the sum, or the sum plus one row.
static bool match_epilogue(const Stage *stage, int column, LibraryMatch *match) {
  ExprId sum = stage_factors(stage).sum, value = stage->stores.items[0].value;
  const Expr *add = &stage->exprs.items[value];
  if (value == sum)
    return true;
  if (add->kind != EXPR_APPLY || add->op != SCALAR_ADD ||
      (add->operands[0] != sum && add->operands[1] != sum))
    return false;
  const Expr *bias = &stage->exprs.items[add->operands[add->operands[0] == sum]];
  match->bias = &bias->access;
  match->product.has_bias = true;
  match->product.bias = (Matrix){.offset = bias->access.address.offset, .column_stride = 1};
  return bias->kind == EXPR_LOAD && !bias->access.row_count && bias->access.address.step[column] == 1 &&
         affine_loops(&bias->access.address, &stage->loops) == mask_of(column);
}

bool match_library_product(const Schedule *schedule, const Stage *stage, LibraryMatch *match) {
  if (schedule->target.dialect != DIALECT_CUDA || !stage->tiled || stage->chain || stage->stores.count != 1)
    return false;
  const Loops *loops = &stage->loops;
  Mask rows = row_loops(stage), columns = column_loops(stage);
  int row, column, depth, batch;
  if (!only_loop(rows, &row) || !only_loop(columns, &column) || !only_loop(loops->reduced, &depth) ||
      !only_loop(loops_all(loops) & ~rows & ~columns & ~loops->reduced, &batch) || row == NO_LOOP ||
      column == NO_LOOP || depth == NO_LOOP)
    return false;
  Factors factors = stage_factors(stage);
  *match = (LibraryMatch){{loops_trips(loops, mask_or_none(batch)), loops->extent[row], loops->extent[column],
                           .depth = loops->extent[depth]},
                          factors.row,
                          factors.column,
                          &stage->stores.items[0].access,
                          NULL};
  LibraryProduct *product = &match->product;
  return MIN(MIN(product->rows, product->columns), product->depth) >= SHORTEST_SIDE &&
         loops_trips(loops, loops_all(loops)) >= FEWEST_MULTIPLIES &&
         as_matrix(stage, match->a, batch, row, depth, &product->a) &&
         as_matrix(stage, match->b, batch, depth, column, &product->b) &&
         as_matrix(stage, match->result, batch, row, column, &product->result) &&
         product->result.column_stride == 1 && match_epilogue(stage, column, match);
}
