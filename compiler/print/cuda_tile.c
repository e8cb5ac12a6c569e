#include "compiler/print/cuda_tile.h"

#include "compiler/schedule/gpu/blocks.h"

bool address_is_aligned(const KernelIr *kernel, const Address *address) {
  int64_t bits = address->offset.offset | address->row_stride;
  for (int counter = 0; counter <= MAX_LOOPS; counter++)
    bits |= address->offset.step[counter];
  for (int digit = 0; digit < MAX_DIGITS; digit++)
    bits |= kernel->arguments.items[address->argument].block_stride[digit];
  return bits % FLOATS_PER_THREAD == 0;
}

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

static bool is_on_chip(const Printer *printer, const Operand *operand) {
  return printer->kernel->arguments.items[operand->base.argument].on_chip;
}

static void describe_operand(Printer *printer, char name, const char *outer_name, const Operand *operand) {
  bool aligned = address_is_aligned(printer->kernel, &operand->base);
  const char *run = aligned && runs_along(&operand->depth, &operand->outer)   ? "ALONG_DEPTH"
                    : aligned && runs_along(&operand->outer, &operand->depth) ? "ALONG_OUTER"
                                                                              : "SCATTERED";
  put(printer, "  static constexpr Run %c_run = %s;\n", name, run);
  put(printer, "  static constexpr bool %c_depth_first = %s, %c_shared = %s;\n", name,
      last_step(&operand->depth) <= last_step(&operand->outer) ? "true" : "false", name,
      is_on_chip(printer, operand) ? "true" : "false");
  print_walk(printer, name, outer_name, &operand->outer);
  print_walk(printer, name, "depth", &operand->depth);
}

static void describe_tile(Printer *printer, const TileProduct *product, Precision precision) {
  static const char *const precisions[] = {
      [PRECISION_F32] = "F32", [PRECISION_TF32] = "TF32", [PRECISION_BF16] = "BF16"};
  Operand rows = operand_of(product, &product->row), columns = operand_of(product, &product->column);
  put(printer, "struct Tile {\n  static constexpr Precision precision = %s;\n", precisions[precision]);
  put(printer,
      "  static constexpr int rows = %d, columns = %d, depth = %" PRId64 ", pitch = %" PRId64
      ", scratch_floats = %" PRId64 ";\n",
      product->rows, product->columns, loops_trips(&product->sum, product->sum.reduced),
      tile_pitch(product->columns), printer->kernel->scratch_floats);
  describe_operand(printer, 'a', "row", &rows);
  describe_operand(printer, 'b', "column", &columns);
  put(printer, "};\n");
}

// An operand on chip is passed as its offset, which tells the compiler that the accesses are to shared
// memory.
const char *define_tile(Definitions *definitions, const KernelIr *nest, const TileProduct *product,
                        const char *inlining) {
  g_autoptr(GString) text = g_string_new(NULL);
  Printer printer = {.out = text, .kernel = nest};
  describe_tile(&printer, product, definitions->precision);
  bool a = nest->arguments.items[product->row.argument].on_chip,
       b = nest->arguments.items[product->column.argument].on_chip;
  put(&printer, "static __device__ %s void run(%s a, %s b) {\n", inlining,
      a ? "int" : "const float *RESTRICT", b ? "int" : "const float *RESTRICT");
  put(&printer, "  tile_product<Tile>(%sa, %sb, shared_memory());\n}\n", a ? "shared_memory() + " : "",
      b ? "shared_memory() + " : "");
  return define_once(definitions, "tile", text);
}

static void print_operand(Printer *printer, Operand operand) {
  print_pointer(printer, &operand.base);
  put(printer, "%s", is_on_chip(printer, &operand) ? " - shared_memory()" : "");
}

void print_tile_call(Printer *printer, const char *name, const TileProduct *product) {
  print_indent(printer);
  put(printer, "%s::run(", name);
  print_operand(printer, operand_of(product, &product->row));
  put(printer, ", ");
  print_operand(printer, operand_of(product, &product->column));
  put(printer, ");\n");
}
