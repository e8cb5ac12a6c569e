#include "compiler/print/nest.h"

#include "compiler/print/source.h"

#include <stdio.h>

void put(Printer *printer, const char *format, ...) {
  char text[256];
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  g_assert(length < (int)sizeof text);
  g_string_append_len(printer->out, text, length);
}

void print_indent(Printer *printer) {
  for (int i = 0; i < printer->depth; i++)
    g_string_append(printer->out, "  ");
}

void close_block(Printer *printer) {
  printer->depth--;
  print_indent(printer);
  put(printer, "}\n");
}

void print_pointer(Printer *printer, const Address *address) {
  static const Affine zero = {0};
  put(printer, "a%d", address->argument);
  if (affine_equal(&address->offset, &zero))
    return;
  put(printer, " + (");
  affine_print(printer->out, &address->offset);
  put(printer, ")");
}

void print_splat(Printer *printer, const Address *address) {
  put(printer, "splat(a%d[", address->argument);
  affine_print(printer->out, &address->offset);
  put(printer, "])");
}

void print_serial_loop(Printer *printer, int counter, int64_t begin, int64_t end) {
  print_indent(printer);
  put(printer, "for (%s i%d = %" PRId64 "; i%d < %" PRId64 "; i%d++) {\n", printer->spelling->integer,
      counter, begin, counter, end, counter);
  printer->depth++;
}

static void print_loop(Printer *printer, LoopHead head) {
  int64_t extent = kernel_task_extent(printer->kernel, head.counter);
  if (extent == 0) {
    printer->spelling->loop(printer, head);
    return;
  }
  print_indent(printer);
  if (head.begin > 0)
    put(printer, "if (i%d >= %" PRId64 ") ", head.counter, head.begin);
  else if (head.end < extent)
    put(printer, "if (i%d < %" PRId64 ") ", head.counter, head.end);
  put(printer, "{\n");
  printer->depth++;
}

static void print_load(Printer *printer, const Address *address, Value row) {
  if (address->row_count) {
    put(printer, "load_indexed%s(", printer->width);
    print_pointer(printer, address);
    put(printer, ", %" PRId64 ", %d, v%d, %" PRId64 ", %" PRId64 ")", address->lane_stride, address->lanes,
        row, address->row_stride, address->row_count);
  } else if (address->lane_stride == 0) {
    print_splat(printer, address);
  } else {
    printer->spelling->load(printer, address);
  }
}

static void print_store(Printer *printer, const Instruction *store) {
  const Address *address = &store->address;
  put(printer, "%s", store->leader_only ? "if (member == 0) " : "");
  printer->spelling->store_call(printer, store, true);
  print_pointer(printer, address);
  if (address->row_count)
    put(printer, " + %" PRId64 "*row_of(v%d, %" PRId64 ")", address->row_stride, store->operands[1],
        address->row_count);
  printer->spelling->store_call(printer, store, false);
  put(printer, ", v%d)", store->operands[0]);
}

static void print_apply(Printer *printer, const Instruction *instruction) {
  static const char infix[SCALAR_OP_COUNT] = {
      [SCALAR_ADD] = '+', [SCALAR_SUB] = '-', [SCALAR_MUL] = '*', [SCALAR_DIV] = '/'};
  if (infix[instruction->op]) {
    put(printer, "v%d %c v%d", instruction->operands[0], infix[instruction->op], instruction->operands[1]);
    return;
  }
  put(printer, "op_%s", SCALAR_INFO[instruction->op].name);
  for (int i = 0; i < instruction->operand_count; i++)
    put(printer, "%sv%d", i ? ", " : "(", instruction->operands[i]);
  put(printer, ")");
}

static void print_expression(Printer *printer, const Instruction *instruction) {
  const Address *address = &instruction->address;
  const Value *operands = instruction->operands;
  switch (instruction->opcode) {
  case OPCODE_CONSTANT:
  case OPCODE_ACCUMULATOR:
  case OPCODE_KEEP:
    if (instruction->opcode == OPCODE_KEEP)
      put(printer, "keep%s(v%d, %d, ", printer->width, operands[0], address->lanes);
    else
      put(printer, "splat(");
    print_float(printer->out, instruction->constant);
    put(printer, ")");
    return;
  case OPCODE_LOAD:
    print_load(printer, address, operands[0]);
    return;
  case OPCODE_RAMP:
  case OPCODE_RANDOM:
    if (instruction->opcode == OPCODE_RANDOM)
      put(printer, "uniform%s(v%d, v%d, ", printer->width, operands[0], operands[1]);
    else
      put(printer, "ramp%s(", printer->width);
    print_pointer(printer, address);
    put(printer, ", %" PRId64 ")", address->lane_stride);
    return;
  case OPCODE_APPLY:
  case OPCODE_ACCUMULATE:
    print_apply(printer, instruction);
    return;
  case OPCODE_FOLD:
    put(printer, "fold_%s%s(v%d)", COMBINER_INFO[instruction->combiner].name, printer->width, operands[0]);
    return;
  case OPCODE_FOLD_TEAM:
    put(printer, "team_%s<%d, %d>(v%d)", COMBINER_INFO[instruction->combiner].name, printer->kernel->lanes,
        printer->kernel->members, operands[0]);
    return;
  case OPCODE_SYNC_TEAM:
    put(printer, "sync_team<%d>()", printer->kernel->task_threads);
    return;
  case OPCODE_CONTINUE:
    put(printer, "a%d ? ", instruction->flag);
    print_load(printer, address, NO_VALUE);
    put(printer, " : splat(");
    print_float(printer->out, instruction->constant);
    put(printer, ")");
    return;
  case OPCODE_STORE:
    print_store(printer, instruction);
    return;
  case OPCODE_PREFETCH:
    put(printer, "__builtin_prefetch(");
    print_pointer(printer, address);
    put(printer, ")");
    return;
  case OPCODE_TILE_VECTOR:
    printer->spelling->tile_vector(printer, instruction);
    return;
  case OPCODE_LOOP:
  case OPCODE_END:
  case OPCODE_TILE_PRODUCT:
  case OPCODE_TILE_LOAD:
    break;
  }
  g_assert_not_reached();
}

static void print_tile_load(Printer *printer, Value tile, const Instruction *load) {
  print_indent(printer);
  put(printer, "vec v%d[LANES][1];\n", tile);
  print_indent(printer);
  put(printer, "load_transposed(v%d, %d, ", tile, load->rows);
  print_pointer(printer, &load->address);
  put(printer, ", %" PRId64 ", %d);\n", load->address.lane_stride, load->address.lanes);
}

static void print_instruction(Printer *printer, Value value) {
  const Instruction *instruction = &printer->kernel->instructions.items[value];
  Opcode opcode = instruction->opcode;
  if (opcode == OPCODE_LOOP) {
    print_loop(printer, instruction->loop);
  } else if (opcode == OPCODE_END) {
    close_block(printer);
  } else if (opcode == OPCODE_TILE_PRODUCT) {
    printer->spelling->tile_product(printer, value, instruction->product);
  } else if (opcode == OPCODE_TILE_LOAD) {
    print_tile_load(printer, value, instruction);
  } else {
    print_indent(printer);
    if (opcode == OPCODE_ACCUMULATE)
      put(printer, "v%d = ", instruction->operands[0]);
    else if (opcode != OPCODE_STORE && opcode != OPCODE_PREFETCH && opcode != OPCODE_SYNC_TEAM)
      put(printer, "vec v%d = ", value);
    print_expression(printer, instruction);
    put(printer, ";\n");
  }
}

void print_digit(Printer *printer, const char *number, int64_t below, int64_t extent, bool leading) {
  put(printer, "%s", number);
  if (below > 1)
    put(printer, " / %" PRId64, below);
  if (!leading)
    put(printer, " %% %" PRId64, extent);
}

void print_nest(Printer *printer) {
  const KernelIr *kernel = printer->kernel;
  int64_t below = kernel_task_count(kernel);
  for (int i = 0; i < kernel->digits.count; i++) {
    TaskDigit digit = kernel->digits.items[i];
    below /= digit.extent;
    print_indent(printer);
    put(printer, "%s i%d = ", printer->spelling->integer, digit.counter);
    print_digit(printer, kernel->digits.count > 1 ? "(unsigned)task" : "task", below, digit.extent, i == 0);
    put(printer, ";\n");
  }
  for (Value value = 0; value < kernel->instructions.count; value++)
    print_instruction(printer, value);
  while (printer->depth > 0)
    close_block(printer);
}
