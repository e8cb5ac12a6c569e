#include "compiler/print/cuda_nest.h"

#include "compiler/print/cuda_tile.h"
#include "compiler/schedule/gpu/blocks.h"

static bool is_wide(const Printer *printer, const Address *address) {
  return address->lane_stride == 1 && address->lanes % FLOATS_PER_THREAD == 0 &&
         address_is_aligned(printer->kernel, address);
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
  print_indent(printer);
  printer->depth++;
  if (head.sharing == TRIPS_AMONG_MEMBERS) {
    put(printer, "for (int i%d = member; i%d < %" PRId64 "; i%d += %d) {\n", head.counter, head.counter,
        head.end, head.counter, printer->kernel->members);
    return;
  }
  put(printer, "for (unsigned row = threadIdx.x / %d; row < %" PRId64 "; row += %d) {\n", threads,
      head.end * head.inner_extent, CUDA_BLOCK_THREADS / threads);
  print_indent(printer);
  put(printer, "[[maybe_unused]] int i%d = ", head.counter);
  print_digit(printer, "row", head.inner_extent, head.end, true);
  if (head.inner_counter != NO_LOOP)
    put(printer, ", i%d = row %% %" PRId64, head.inner_counter, head.inner_extent);
  put(printer, ";\n");
}

// ---- Tiles

typedef struct {
  Printer base;
  const char **tiles; // the name of each instruction that is a tile product
} NestPrinter;

static void print_tile_product(Printer *printer, Value tile, const TileProduct *product) {
  print_tile_call(printer, ((NestPrinter *)printer)->tiles[tile], product);
}

static void print_tile_vector(Printer *printer, const Instruction *instruction) {
  int columns = printer->kernel->instructions.items[instruction->operands[0]].product->columns;
  put(printer, "load%s(shared_memory() + %" PRId64 "*row, %" PRId64 ")", printer->width, tile_pitch(columns),
      round_up(columns, FLOATS_PER_THREAD));
}

// ---- The function

// RESTRICT would let the compiler move a load of what another thread overwrites past the barrier between
// them.
static const char *qualifier_of_results(const KernelIr *kernel) {
  for (Value value = 0; value < kernel->instructions.count; value++)
    if (kernel->instructions.items[value].opcode == OPCODE_SYNC_TEAM)
      return "";
  return "RESTRICT ";
}

static void print_parameters(Printer *printer) {
  const KernelIr *kernel = printer->kernel;
  for (int i = 0; i < kernel->arguments.count; i++) {
    const KernelArgument *argument = &kernel->arguments.items[i];
    if (argument->on_chip)
      put(printer, "int offset%d, ", i);
    else if (argument->written)
      put(printer, "float *%sa%d, ", qualifier_of_results(kernel), i);
    else if (argument_is_pointer(&argument->binding))
      put(printer, "const float *RESTRICT a%d, ", i);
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

const char *define_nest(Definitions *definitions, const KernelIr *nest, const char *inlining) {
  static const Spelling spelling = {"int",      print_load,         print_store_call,
                                    print_loop, print_tile_product, print_tile_vector};
  g_autofree const char **tiles = g_new0(const char *, nest->instructions.count);
  for (Value value = 0; value < nest->instructions.count; value++)
    if (nest->instructions.items[value].opcode == OPCODE_TILE_PRODUCT)
      tiles[value] = define_tile(definitions, nest, nest->instructions.items[value].product, inlining);
  g_autoptr(GString) text = g_string_new(NULL);
  NestPrinter whole = {{text, nest, &spelling, .depth = 1}, tiles};
  Printer *printer = &whole.base;
  g_snprintf(printer->width, sizeof printer->width, "<%d>", nest->lanes);
  put(printer, "static __device__ %s void run(", inlining);
  print_parameters(printer);
  open_task_loop(printer);
  print_nest(printer);
  return define_once(definitions, "nest", text);
}
