#include "compiler/print/dump.h"
#include "compiler/print/source.h"

#include <inttypes.h>

static void print_address(GString *out, const Address *address) {
  g_string_append_printf(out, " a%d[", address->argument);
  affine_print(out, &address->offset);
  g_string_append_printf(out, " : %d lanes by %" PRId64 "]", address->lanes, address->lane_stride);
  if (address->row_count)
    g_string_append_printf(out, " in one of %" PRId64 " rows by %" PRId64, address->row_count,
                           address->row_stride);
}

static void print_tile_product(GString *out, const TileProduct *product) {
  g_string_append_printf(out, " %d rows by %" PRId64, product->rows / product->inner_rows,
                         product->row_stride);
  if (product->inner_rows > 1)
    g_string_append_printf(out, " of %d by %" PRId64, product->inner_rows, product->inner_row_stride);
  g_string_append_printf(out, " x %d columns,", product->columns);
  for (int counter = 0; counter < product->sum.count; counter++)
    if (mask_has(product->sum.reduced, counter))
      g_string_append_printf(out, " i%d<%" PRId64, counter, product->sum.extent[counter]);
  print_address(out, &product->row);
  print_address(out, &product->column);
}

static void print_details(GString *out, const Instruction *instruction) {
  switch (instruction->opcode) {
  case OPCODE_LOOP:
    g_string_append_printf(out, " %" PRId64 " <= i%d < %" PRId64, instruction->loop.begin,
                           instruction->loop.counter, instruction->loop.end);
    if (instruction->loop.inner_counter != NO_LOOP)
      g_string_append_printf(out, ", i%d < %" PRId64, instruction->loop.inner_counter,
                             instruction->loop.inner_extent);
    g_string_append(out, instruction->loop.sharing == TRIPS_AMONG_MEMBERS ? " among members" : "");
    return;
  case OPCODE_END:
  case OPCODE_SYNC_TEAM:
    return;
  case OPCODE_KEEP:
    g_string_append_printf(out, " %d lanes, else", instruction->address.lanes);
    G_GNUC_FALLTHROUGH;
  case OPCODE_CONSTANT:
  case OPCODE_ACCUMULATOR:
    print_float(g_string_append_c(out, ' '), instruction->constant);
    return;
  case OPCODE_APPLY:
  case OPCODE_ACCUMULATE:
    g_string_append_printf(out, " %s", SCALAR_INFO[instruction->op].name);
    return;
  case OPCODE_FOLD:
  case OPCODE_FOLD_TEAM:
    g_string_append_printf(out, " %s", COMBINER_INFO[instruction->combiner].name);
    return;
  case OPCODE_TILE_LOAD:
    g_string_append_printf(out, " %d rows of", instruction->rows);
    G_GNUC_FALLTHROUGH;
  case OPCODE_LOAD:
  case OPCODE_RAMP:
  case OPCODE_RANDOM:
  case OPCODE_CONTINUE:
  case OPCODE_STORE:
  case OPCODE_PREFETCH:
    print_address(out, &instruction->address);
    return;
  case OPCODE_TILE_PRODUCT:
    print_tile_product(out, instruction->product);
    return;
  case OPCODE_TILE_VECTOR:
    affine_print(g_string_append(out, " ["), &instruction->address.offset);
    g_string_append_printf(out, ", %d]", instruction->vector);
    return;
  }
}

void dump_kernel(GString *out, const KernelIr *kernel) {
  static const char *const names[] = {[OPCODE_LOOP] = "loop",
                                      [OPCODE_END] = "end",
                                      [OPCODE_CONSTANT] = "constant",
                                      [OPCODE_LOAD] = "load",
                                      [OPCODE_RAMP] = "ramp",
                                      [OPCODE_RANDOM] = "random",
                                      [OPCODE_APPLY] = "apply",
                                      [OPCODE_KEEP] = "keep",
                                      [OPCODE_ACCUMULATOR] = "accumulator",
                                      [OPCODE_ACCUMULATE] = "accumulate",
                                      [OPCODE_FOLD] = "fold",
                                      [OPCODE_FOLD_TEAM] = "fold_team",
                                      [OPCODE_SYNC_TEAM] = "sync_team",
                                      [OPCODE_CONTINUE] = "continue",
                                      [OPCODE_STORE] = "store",
                                      [OPCODE_PREFETCH] = "prefetch",
                                      [OPCODE_TILE_PRODUCT] = "tile_product",
                                      [OPCODE_TILE_LOAD] = "tile_load",
                                      [OPCODE_TILE_VECTOR] = "tile_vector"};
  for (int i = 0; i < kernel->digits.count; i++)
    g_string_append_printf(out, "       tasks i%d<%" PRId64 "\n", kernel->digits.items[i].counter,
                           kernel->digits.items[i].extent);
  int depth = 0;
  for (Value value = 0; value < kernel->instructions.count; value++) {
    const Instruction *instruction = &kernel->instructions.items[value];
    depth -= instruction->opcode == OPCODE_END;
    g_string_append_printf(out, "%5d: %*s%s", value, 2 * depth, "", names[instruction->opcode]);
    print_details(out, instruction);
    for (int i = 0; i < instruction->operand_count; i++)
      g_string_append_printf(out, " %%%d", instruction->operands[i]);
    g_string_append_c(out, '\n');
    depth += instruction->opcode == OPCODE_LOOP;
  }
}
