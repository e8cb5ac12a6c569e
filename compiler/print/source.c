#include "compiler/print/source.h"

#include "compiler/ir/embedded.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct {
  GString *out;
  const KernelIr *kernel;
  const Target *target;
  int depth;
} Printer;

static G_GNUC_PRINTF(2, 3) void put(Printer *printer, const char *format, ...) {
  char text[128];
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  g_assert(length < (int)sizeof text);
  g_string_append_len(printer->out, text, length);
}

static void indent(Printer *printer) {
  for (int i = 0; i < printer->depth; i++)
    g_string_append(printer->out, "  ");
}

void print_float(GString *out, double value) {
  float single = (float)value;
  if (!isfinite(single)) {
    g_string_append(out, isnan(single) ? "NOT_A_NUMBER" : single < 0 ? "-INF" : "INF");
    return;
  }
  char text[G_ASCII_DTOSTR_BUF_SIZE];
  g_string_append(out, g_ascii_formatd(text, sizeof text, "%.9g", single));
  g_string_append(out, strpbrk(text, ".e") ? "f" : ".0f");
}

// ---- Memory

static void print_sum(Printer *printer, const Address *address) {
  static const Affine zero = {0};
  put(printer, "a%d", address->argument);
  if (affine_equal(&address->offset, &zero))
    return;
  put(printer, " + (");
  affine_print(printer->out, &address->offset);
  put(printer, ")");
}

static void print_load(Printer *printer, const Address *address) {
  if (address->lane_stride == 0) {
    put(printer, "splat(a%d[", address->argument);
    affine_print(printer->out, &address->offset);
    put(printer, "])");
    return;
  }
  bool whole = address->lanes == printer->target->lanes;
  put(printer, address->lane_stride != 1 ? "load_strided(" : whole ? "load(" : "load_part(");
  print_sum(printer, address);
  if (address->lane_stride != 1)
    put(printer, ", %" PRId64, address->lane_stride);
  if (address->lane_stride != 1 || !whole)
    put(printer, ", %d", address->lanes);
  put(printer, ")");
}

static void print_indexed_load(Printer *printer, const Address *address, Value row) {
  put(printer, "load_indexed(");
  print_sum(printer, address);
  put(printer, ", %" PRId64 ", %d, v%d, %" PRId64 ", %" PRId64 ")", address->lane_stride, address->lanes, row,
      address->row_stride, address->row_count);
}

static void print_store(Printer *printer, const Instruction *instruction) {
  const Address *address = &instruction->address;
  bool strided = address->lane_stride != 1 && address->lanes > 1,
       whole = address->lanes == printer->target->lanes;
  put(printer, strided ? "store_strided(" : whole ? "store(" : "store_part(");
  print_sum(printer, address);
  if (address->row_count)
    put(printer, " + %" PRId64 "*row_of(v%d, %" PRId64 ")", address->row_stride, instruction->operands[1],
        address->row_count);
  if (strided)
    put(printer, ", %" PRId64, address->lane_stride);
  if (strided || !whole)
    put(printer, ", %d", address->lanes);
  put(printer, ", v%d);\n", instruction->operands[0]);
}

// ---- Control

static void open_for(Printer *printer, int counter, int64_t begin, int64_t end) {
  indent(printer);
  put(printer, "for (i64 i%d = %" PRId64 "; i%d < %" PRId64 "; i%d++) {\n", counter, begin, counter, end,
      counter);
  printer->depth++;
}

static void close_block(Printer *printer) {
  printer->depth--;
  indent(printer);
  put(printer, "}\n");
}

static int64_t task_extent(const KernelIr *kernel, int counter) {
  for (int i = 0; i < kernel->digits.count; i++)
    if (kernel->digits.items[i].counter == counter)
      return kernel->digits.items[i].extent;
  return 0;
}

static void print_loop(Printer *printer, const Instruction *instruction) {
  int counter = instruction->loop.counter;
  int64_t begin = instruction->loop.begin, end = instruction->loop.end;
  int64_t extent = task_extent(printer->kernel, counter);
  if (extent == 0) {
    open_for(printer, counter, begin, end);
    return;
  }
  indent(printer);
  if (begin > 0 || end < extent)
    put(printer, begin ? "if (i%d >= %" PRId64 ") " : "if (i%d < %" PRId64 ") ", counter,
        begin ? begin : end);
  put(printer, "{\n");
  printer->depth++;
}

// ---- Tiles

static void print_tile_step(Printer *printer, Value tile, const TileProduct *product) {
  for (int vector = 0; vector < product->vectors; vector++) {
    Address column = product->column;
    column.offset.offset += (int64_t)vector * printer->target->lanes;
    column.lanes = vector == product->vectors - 1 ? column.lanes : printer->target->lanes;
    indent(printer);
    put(printer, "vec column%d = ", vector);
    print_load(printer, &column);
    put(printer, ";\n");
  }
  for (int row = 0; row < product->rows; row++) {
    Address element = product->row;
    element.offset.offset += row * product->row_stride;
    indent(printer);
    put(printer, "vec row%d = ", row);
    print_load(printer, &element);
    put(printer, ";");
    for (int vector = 0; vector < product->vectors; vector++)
      put(printer, " v%d_%d_%d += row%d * column%d;", tile, row, vector, row, vector);
    put(printer, "\n");
  }
}

// The sums are variables of their own, which compilers keep in registers more surely than an array.
static void print_tile_product(Printer *printer, Value tile, const TileProduct *product) {
  for (int row = 0; row < product->rows; row++) {
    indent(printer);
    for (int vector = 0; vector < product->vectors; vector++)
      put(printer, "%s v%d_%d_%d = splat(0.0f)", vector ? "," : "vec", tile, row, vector);
    put(printer, ";\n");
  }
  int outside = printer->depth;
  for (int counter = 0; counter < product->sum.count; counter++)
    if (mask_has(product->sum.reduced, counter))
      open_for(printer, counter, 0, product->sum.extent[counter]);
  print_tile_step(printer, tile, product);
  while (printer->depth > outside)
    close_block(printer);
  indent(printer);
  put(printer, "vec v%d[%d][%d] = {", tile, product->rows, product->vectors);
  for (int row = 0; row < product->rows; row++) {
    for (int vector = 0; vector < product->vectors; vector++)
      put(printer, "%sv%d_%d_%d", vector ? ", " : row ? ", {" : "{", tile, row, vector);
    put(printer, "}");
  }
  put(printer, "};\n");
}

// ---- Values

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
    put(printer, instruction->opcode == OPCODE_KEEP ? "keep(v%d, %d, " : "splat(", operands[0],
        address->lanes);
    print_float(printer->out, instruction->constant);
    put(printer, ")");
    return;
  case OPCODE_LOAD:
    if (address->row_count)
      print_indexed_load(printer, address, operands[0]);
    else
      print_load(printer, address);
    return;
  case OPCODE_RAMP:
  case OPCODE_RANDOM:
    put(printer, instruction->opcode == OPCODE_RANDOM ? "uniform(v%d, v%d, " : "ramp(", operands[0],
        operands[1]);
    print_sum(printer, address);
    put(printer, ", %" PRId64 ")", address->lane_stride);
    return;
  case OPCODE_APPLY:
  case OPCODE_ACCUMULATE:
    print_apply(printer, instruction);
    return;
  case OPCODE_FOLD:
    put(printer, "fold_%s(v%d)", COMBINER_INFO[instruction->combiner].name, operands[0]);
    return;
  case OPCODE_CONTINUE:
    put(printer, "a%d ? v%d + ", instruction->flag, operands[0]);
    print_load(printer, address);
    put(printer, " : v%d", operands[0]);
    return;
  case OPCODE_TILE_VECTOR:
    put(printer, "v%d[", operands[0]);
    affine_print(printer->out, &address->offset);
    put(printer, "][%d]", instruction->vector);
    return;
  case OPCODE_LOOP:
  case OPCODE_END:
  case OPCODE_STORE:
  case OPCODE_TILE_PRODUCT:
    break;
  }
  g_assert_not_reached();
}

static void print_instruction(Printer *printer, Value value) {
  const Instruction *instruction = &printer->kernel->instructions.items[value];
  if (instruction->opcode == OPCODE_LOOP) {
    print_loop(printer, instruction);
  } else if (instruction->opcode == OPCODE_END) {
    close_block(printer);
  } else if (instruction->opcode == OPCODE_TILE_PRODUCT) {
    print_tile_product(printer, value, instruction->product);
  } else if (instruction->opcode == OPCODE_STORE) {
    indent(printer);
    print_store(printer, instruction);
  } else {
    bool defines = instruction->opcode != OPCODE_ACCUMULATE;
    indent(printer);
    put(printer, defines ? "vec v%d = " : "v%d = ", defines ? value : instruction->operands[0]);
    print_expression(printer, instruction);
    put(printer, ";\n");
  }
}

// ---- Kernels

static bool is_pointer(const KernelArgument *argument) {
  return argument->binding.kind == ARGUMENT_ARENA || argument->binding.kind == ARGUMENT_VARIABLE;
}

static void declare_argument(Printer *printer, int number) {
  const KernelArgument *argument = &printer->kernel->arguments.items[number];
  const char *type = !is_pointer(argument) ? "i64"
                     : argument->written   ? "float *RESTRICT"
                                           : "const float *RESTRICT";
  put(printer, "%s a%d", type, number);
}

static void open_c_kernel(Printer *printer, const char *name) {
  const KernelIr *kernel = printer->kernel;
  put(printer, "void %s(const Word *arguments, i64 first_task, i64 end_task) {\n", name);
  for (int i = 0; i < kernel->arguments.count; i++) {
    put(printer, "  ");
    declare_argument(printer, i);
    put(printer, " = arguments[%d].%s;\n", i,
        is_pointer(&kernel->arguments.items[i]) ? "pointer" : "integer");
  }
  if (kernel->digits.count) {
    put(printer, "  for (i64 task = first_task; task < end_task; task++) {\n");
    printer->depth++;
  }
}

static void open_cuda_kernel(Printer *printer, const char *name) {
  int threads = CUDA_BLOCK_THREADS;
  put(printer, "extern \"C\" __global__ void __launch_bounds__(%d, 1) %s(", threads, name);
  for (int i = 0; i < printer->kernel->arguments.count; i++) {
    put(printer, i ? ",\n    " : "\n    ");
    declare_argument(printer, i);
  }
  put(printer, ") {\n  i64 task = (i64)blockIdx.x * %d + threadIdx.x / LANES;\n",
      threads / printer->target->lanes);
  put(printer, "  if (task >= %" PRId64 ") return;\n", kernel_task_count(printer->kernel));
}

static void print_task_digits(Printer *printer) {
  const KernelIr *kernel = printer->kernel;
  int64_t below = kernel_task_count(kernel);
  for (int i = 0; i < kernel->digits.count; i++) {
    TaskDigit digit = kernel->digits.items[i];
    below /= digit.extent;
    indent(printer);
    put(printer, "i64 i%d = %s", digit.counter, kernel->digits.count > 1 ? "(unsigned)task" : "task");
    if (below > 1)
      put(printer, " / %" PRId64, below);
    if (i > 0)
      put(printer, " %% %" PRId64, digit.extent);
    put(printer, ";\n");
  }
}

void print_kernel(GString *out, const KernelIr *kernel, const Target *target, const char *name) {
  Printer printer = {out, kernel, target, 1};
  (target->dialect == DIALECT_C ? open_c_kernel : open_cuda_kernel)(&printer, name);
  print_task_digits(&printer);
  for (Value value = 0; value < kernel->instructions.count; value++)
    print_instruction(&printer, value);
  while (printer.depth > 0)
    close_block(&printer);
}

const char *print_prelude(Arena *arena, const Target *target) {
  const char *vectors = embedded_text(EMBEDDED_PRELUDES, target->dialect == DIALECT_C ? "cpu.h" : "cuda.h");
  return arena_printf(arena, "#define LANES %d\n%s\n%s", target->lanes, vectors,
                      embedded_text(EMBEDDED_PRELUDES, "math.h"));
}

static void print_harmless(GString *out, const char *text) {
  for (; *text; text++)
    g_string_append_c(out, g_ascii_iscntrl(*text) || strchr("\\?\"", *text) ? '_' : *text);
}

void print_origin(GString *out, Origin origin) {
  print_harmless(out, origin.file ? origin.file : "(no source)");
  if (origin.file)
    g_string_append_printf(out, ":%d", origin.line);
  if (origin.scope && *origin.scope) {
    g_string_append(out, " (");
    print_harmless(out, origin.scope);
    g_string_append_c(out, ')');
  }
}

void print_program(GString *out, const Program *program) {
  g_string_append(out, program->prelude);
  for (int kernel = 0; kernel < program->kernels.count; kernel++) {
    g_string_append_c(out, '\n');
    for (int p = 0; p < program->phases.count; p++) {
      const Phase *phase = &program->phases.items[p];
      for (int i = 0; i < phase->launch_count; i++) {
        if (phase->launches[i].kernel != kernel)
          continue;
        g_string_append(out, "// ");
        print_origin(out, phase->launches[i].origin);
        g_string_append_c(out, '\n');
      }
    }
    g_string_append(out, program->kernels.items[kernel].source);
  }
}
