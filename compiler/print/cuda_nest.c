#include "compiler/print/cuda_nest.h"

#include "compiler/print/nest.h"
#include "compiler/schedule/gpu/blocks.h"

// Whether a 16-byte access could start at the address, whatever the counters.
static bool is_aligned(const KernelIr *kernel, const Address *address) {
  int64_t bits = address->offset.offset | address->row_stride;
  for (int counter = 0; counter <= MAX_LOOPS; counter++)
    bits |= address->offset.step[counter];
  for (int digit = 0; digit < MAX_DIGITS; digit++)
    bits |= kernel->arguments.items[address->argument].block_stride[digit];
  return bits % FLOATS_PER_THREAD == 0;
}

static bool is_wide(const Printer *printer, const Address *address) {
  return address->lane_stride == 1 && address->lanes % FLOATS_PER_THREAD == 0 &&
         is_aligned(printer->kernel, address);
}

static void print_access_name(Printer *printer, const char *verb, const Address *address) {
  put(printer, "%s%s%s(", verb, is_wide(printer, address) ? "" : "_strided", printer->width);
}

static void print_access_details(Printer *printer, const Address *address) {
  if (!is_wide(printer, address))
    put(printer, ", %" PRId64, address->lane_stride);
  put(printer, ", %d", address->lanes);
}

static void print_load(Printer *printer, const Address *address) {
  print_access_name(printer, "load", address);
  print_pointer(printer, address);
  print_access_details(printer, address);
  put(printer, ")");
}

static void print_store_call(Printer *printer, const Instruction *store, bool opening) {
  if (opening)
    print_access_name(printer, "store", &store->address);
  else
    print_access_details(printer, &store->address);
}

// A few trips at once keep several loads in flight; more only lengthen compilation.
static void print_loop(Printer *printer, LoopHead head) {
  int threads = printer->kernel->lanes / FLOATS_PER_THREAD;
  put(printer, "#pragma unroll %d\n", head.sharing == TRIPS_AMONG_VECTORS || printer->depth > 3 ? 1 : 2);
  if (head.sharing == TRIPS_SERIAL) {
    print_serial_loop(printer, head.counter, head.begin, head.end);
    return;
  }
  indent(printer);
  printer->depth++;
  if (head.sharing == TRIPS_AMONG_MEMBERS) {
    put(printer, "for (int i%d = member; i%d < %" PRId64 "; i%d += %d) {\n", head.counter, head.counter,
        head.end, head.counter, printer->kernel->members);
    return;
  }
  put(printer, "for (unsigned row = threadIdx.x / %d; row < %" PRId64 "; row += %d) {\n", threads,
      head.end * head.inner_extent, CUDA_BLOCK_THREADS / threads);
  indent(printer);
  put(printer, "[[maybe_unused]] int i%d = ", head.counter);
  print_digit(printer, "row", head.inner_extent, head.end, true);
  if (head.inner_counter != NO_LOOP)
    put(printer, ", i%d = row %% %" PRId64, head.inner_counter, head.inner_extent);
  put(printer, ";\n");
}

// ---- Tiles

// An operand's elements along its rows or columns, or along the sum: digits, most significant first.
typedef struct {
  int count;
  int64_t extent[MAX_LOOPS], step[MAX_LOOPS];
} Walk;

static void extend(Walk *walk, int64_t extent, int64_t step) {
  if (extent == 1)
    return;
  // Digits that continue one another are one, which spares a division.
  bool continues = walk->count > 0 && walk->step[walk->count - 1] == step * extent;
  walk->count += !continues;
  walk->extent[walk->count - 1] = extent * (continues ? walk->extent[walk->count - 1] : 1);
  walk->step[walk->count - 1] = step;
}

typedef struct {
  Address base; // without the counters of the sum
  Walk outer, depth;
} Operand;

static Operand operand_of(const TileProduct *product, const Address *address) {
  Operand operand = {.base = *address};
  for (int counter = 0; counter < product->sum.count; counter++) {
    if (mask_has(product->sum.reduced, counter)) {
      extend(&operand.depth, product->sum.extent[counter], address->offset.step[counter]);
      operand.base.offset.step[counter] = 0;
    }
  }
  if (address == &product->column) {
    extend(&operand.outer, product->columns, address->lane_stride);
  } else {
    extend(&operand.outer, product->rows / product->inner_rows, product->row_stride);
    extend(&operand.outer, product->inner_rows, product->inner_row_stride);
  }
  return operand;
}

static bool keeps_alignment(const Walk *walk, int digits) {
  for (int i = 0; i < digits; i++)
    if (walk->step[i] % FLOATS_PER_THREAD != 0)
      return false;
  return true;
}

static bool runs_along(const Walk *along, const Walk *across) {
  int last = along->count - 1;
  return last >= 0 && along->step[last] == 1 && along->extent[last] % FLOATS_PER_THREAD == 0 &&
         keeps_alignment(along, last) && keeps_alignment(across, across->count);
}

static int64_t last_step(const Walk *walk) {
  return walk->count ? ABS(walk->step[walk->count - 1]) : INT64_MAX;
}

static void print_walk(Printer *printer, char name, const char *along, const Walk *walk) {
  put(printer, "  static __device__ int %c_%s(unsigned i) { return ", name, along);
  int64_t below = 1;
  for (int i = walk->count - 1; i >= 0; i--) {
    put(printer, "%sint(", i < walk->count - 1 ? " + " : "");
    print_digit(printer, "i", below, walk->extent[i], i == 0);
    put(printer, ") * %" PRId64, walk->step[i]);
    below *= walk->extent[i];
  }
  put(printer, "%s; }\n", walk->count ? "" : "0");
}

static void describe_operand(Printer *printer, char name, const char *outer_name, const Operand *operand) {
  bool aligned = is_aligned(printer->kernel, &operand->base);
  const char *run = aligned && runs_along(&operand->depth, &operand->outer)   ? "ALONG_DEPTH"
                    : aligned && runs_along(&operand->outer, &operand->depth) ? "ALONG_OUTER"
                                                                              : "SCATTERED";
  put(printer, "  static constexpr Run %c_run = %s;\n", name, run);
  put(printer, "  static constexpr bool %c_depth_first = %s, %c_shared = %s;\n", name,
      last_step(&operand->depth) <= last_step(&operand->outer) ? "true" : "false", name,
      printer->kernel->arguments.items[operand->base.argument].on_chip ? "true" : "false");
  print_walk(printer, name, outer_name, &operand->outer);
  print_walk(printer, name, "depth", &operand->depth);
}

static void describe_tile(Printer *printer, Value tile, const TileProduct *product, Precision precision) {
  static const char *const precisions[] = {
      [PRECISION_F32] = "F32", [PRECISION_TF32] = "TF32", [PRECISION_BF16] = "BF16"};
  Operand rows = operand_of(product, &product->row), columns = operand_of(product, &product->column);
  put(printer, "struct Tile%d {\n  static constexpr Precision precision = %s;\n", tile,
      precisions[precision]);
  put(printer,
      "  static constexpr int rows = %d, columns = %d, depth = %" PRId64 ", pitch = %" PRId64
      ", scratch_floats = %" PRId64 ";\n",
      product->rows, product->columns, loops_trips(&product->sum, product->sum.reduced),
      tile_pitch(product->columns), printer->kernel->scratch_floats);
  describe_operand(printer, 'a', "row", &rows);
  describe_operand(printer, 'b', "column", &columns);
  put(printer, "};\n");
}

static void print_tile_product(Printer *printer, Value tile, const TileProduct *product) {
  Operand rows = operand_of(product, &product->row), columns = operand_of(product, &product->column);
  indent(printer);
  put(printer, "tile_product<Tile%d>(", tile);
  print_pointer(printer, &rows.base);
  put(printer, ", ");
  print_pointer(printer, &columns.base);
  put(printer, ", shared_memory());\n");
}

static void print_tile_vector(Printer *printer, const Instruction *instruction) {
  int columns = printer->kernel->instructions.items[instruction->operands[0]].product->columns;
  put(printer, "load%s(shared_memory() + %" PRId64 "*row, %" PRId64 ")", printer->width, tile_pitch(columns),
      round_up(columns, FLOATS_PER_THREAD));
}

// ---- The function

static void print_parameters(Printer *printer) {
  const KernelIr *kernel = printer->kernel;
  for (int i = 0; i < kernel->arguments.count; i++) {
    const KernelArgument *argument = &kernel->arguments.items[i];
    if (argument->on_chip)
      put(printer, "int offset%d, ", i);
    else if (argument_is_pointer(&argument->binding))
      put(printer, "%sfloat *RESTRICT a%d, ", argument->written ? "" : "const ", i);
    else
      put(printer, "i64 a%d, ", i);
  }
  put(printer, "int block) {\n");
  // An offset, unlike a pointer, tells the compiler that the accesses are to shared memory.
  for (int i = 0; i < kernel->arguments.count; i++)
    if (kernel->arguments.items[i].on_chip)
      put(printer, "  float *RESTRICT a%d = shared_memory() + offset%d;\n", i, i);
}

static void open_task_loop(Printer *printer) {
  const KernelIr *kernel = printer->kernel;
  int teams = CUDA_BLOCK_THREADS / kernel->task_threads;
  if (kernel->members > 1)
    put(printer, "  int member = threadIdx.x / %d %% %d;\n", kernel->lanes / FLOATS_PER_THREAD,
        kernel->members);
  put(printer, "#pragma unroll 1\n  for (int task = block");
  if (teams > 1)
    put(printer, " * %d + threadIdx.x / %d", teams, kernel->task_threads);
  put(printer, "; task < %" PRId64 "; task += %" PRId64 ") {\n", kernel_task_count(kernel),
      kernel->blocks * teams);
  printer->depth++;
}

void print_cuda_nest(GString *out, const KernelIr *nest, Precision precision, const char *inlining) {
  static const Spelling spelling = {"int",      print_load,         print_store_call,
                                    print_loop, print_tile_product, print_tile_vector};
  Printer printer = {out, nest, &spelling, .depth = 1};
  g_snprintf(printer.width, sizeof printer.width, "<%d>", nest->lanes);
  for (Value value = 0; value < nest->instructions.count; value++)
    if (nest->instructions.items[value].opcode == OPCODE_TILE_PRODUCT)
      describe_tile(&printer, value, nest->instructions.items[value].product, precision);
  put(&printer, "static __device__ %s void run(", inlining);
  print_parameters(&printer);
  open_task_loop(&printer);
  print_nest(&printer);
}
