#include "compiler/print/nest.h"
#include "compiler/print/source.h"

enum { SMALL_TILE = 8, LINE_FLOATS = 16 };

static bool is_strided(const Address *address) {
  return address->lane_stride != 1 && address->lanes > 1;
}

static const char *access_suffix(const Printer *printer, const Address *address) {
  return is_strided(address) ? "_strided" : address->lanes == printer->kernel->lanes ? "" : "_part";
}

static void print_access_details(Printer *printer, const Address *address) {
  if (is_strided(address))
    put(printer, ", %" PRId64, address->lane_stride);
  if (*access_suffix(printer, address))
    put(printer, ", %d", address->lanes);
}

static void print_load(Printer *printer, const Address *address) {
  put(printer, "load%s(", access_suffix(printer, address));
  print_pointer(printer, address);
  print_access_details(printer, address);
  put(printer, ")");
}

static void print_store_call(Printer *printer, const Instruction *store, bool opening) {
  if (opening)
    put(printer, "store%s(", access_suffix(printer, &store->address));
  else
    print_access_details(printer, &store->address);
}

static void print_loop(Printer *printer, LoopHead head) {
  g_assert(head.inner_counter == NO_LOOP);
  print_serial_loop(printer, head.counter, head.begin, head.end);
}

static void print_tile_step(Printer *printer, Value tile, const TileProduct *product, int vectors) {
  int lanes = printer->kernel->lanes;
  for (int vector = 0; vector < vectors; vector++) {
    Address column = product->column;
    column.offset.offset += (int64_t)vector * lanes;
    column.lanes = MIN(product->columns - vector * lanes, lanes);
    print_indent(printer);
    put(printer, "vec column%d = ", vector);
    print_load(printer, &column);
    put(printer, ";\n");
  }
  for (Address ahead = product->ahead; ahead.lanes > 0;
       ahead.lanes -= LINE_FLOATS, ahead.offset.offset += LINE_FLOATS) {
    print_indent(printer);
    put(printer, "__builtin_prefetch(");
    print_pointer(printer, &ahead);
    put(printer, ", 0, 2);\n");
  }
  for (int row = 0; row < product->rows; row++) {
    Address element = product->row;
    element.offset.offset += row * product->row_stride;
    print_indent(printer);
    put(printer, "vec row%d = ", row);
    print_splat(printer, &element);
    put(printer, ";");
    for (int vector = 0; vector < vectors; vector++)
      put(printer,
          product->paired ? " ADD_DOT(v%d_%d_%d, row%d, column%d);" : " v%d_%d_%d += row%d * column%d;", tile,
          row, vector, row, vector);
    put(printer, "\n");
  }
}

// The sums are variables of their own, which compilers keep in registers more surely than an array.
static void print_tile_product(Printer *printer, Value tile, const TileProduct *product) {
  int vectors = (int)divide_up(product->columns, printer->kernel->lanes), outside = printer->depth;
  for (int row = 0; row < product->rows; row++) {
    print_indent(printer);
    for (int vector = 0; vector < vectors; vector++)
      put(printer, "%s v%d_%d_%d = splat(0.0f)", vector ? "," : "vec", tile, row, vector);
    put(printer, ";\n");
  }
  for (int counter = 0; counter < product->sum.count; counter++) {
    // A small tile has too little in flight at one step to hide the latency of its loads.
    if (counter == product->sum.count - 1 && product->rows * vectors <= SMALL_TILE)
      put(printer, "#pragma GCC unroll 2\n");
    if (mask_has(product->sum.reduced, counter))
      print_serial_loop(printer, counter, 0, product->sum.extent[counter]);
  }
  print_tile_step(printer, tile, product, vectors);
  while (printer->depth > outside)
    close_block(printer);
  print_indent(printer);
  put(printer, "vec v%d[%d][%d] = {", tile, product->rows, vectors);
  for (int row = 0; row < product->rows; row++) {
    for (int vector = 0; vector < vectors; vector++)
      put(printer, "%sv%d_%d_%d", vector ? ", " : row ? ", {" : "{", tile, row, vector);
    put(printer, "}");
  }
  put(printer, "};\n");
}

static void print_tile_vector(Printer *printer, const Instruction *instruction) {
  put(printer, "v%d[", instruction->operands[0]);
  affine_print(printer->out, &instruction->address.offset);
  put(printer, "][%d]", instruction->vector);
}

void print_c_kernel(GString *out, const KernelIr *kernel) {
  static const Spelling spelling = {"i64",      print_load,         print_store_call,
                                    print_loop, print_tile_product, print_tile_vector};
  Printer printer = {out, kernel, &spelling, .depth = 1};
  put(&printer, "void " KERNEL_NAME_MARK "(const Word *arguments, i64 first_task, i64 end_task) {\n");
  for (int i = 0; i < kernel->arguments.count; i++) {
    const KernelArgument *argument = &kernel->arguments.items[i];
    if (argument_is_pointer(&argument->binding))
      put(&printer, "  %sfloat *RESTRICT a%d = arguments[%d].pointer;\n", argument->written ? "" : "const ",
          i, i);
    else
      put(&printer, "  i64 a%d = arguments[%d].integer;\n", i, i);
  }
  if (kernel->digits.count) {
    put(&printer, "  for (i64 task = first_task; task < end_task; task++) {\n");
    printer.depth++;
  }
  print_nest(&printer);
}
