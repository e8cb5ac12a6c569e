// A CUDA kernel is its distinct nests, each a function, and an entry point that sends each range of blocks
// through its own.
#include "compiler/print/cuda_nest.h"
#include "compiler/print/nest.h"
#include "compiler/print/source.h"

// Two blocks on a multiprocessor hide each other's barriers. It limits a thread to 128 registers.
enum { BLOCKS_AT_ONCE = 2 };

// Gives the name of the nest of every call, in order.
static GPtrArray *define_nests(Definitions *definitions, const GridKernel *kernel) {
  // Calls keep a long kernel quick to compile.
  bool alone = kernel->ranges.count == 1 && kernel->ranges.items[0].calls.count == 1;
  GPtrArray *names = g_ptr_array_new();
  for (int r = 0; r < kernel->ranges.count; r++)
    for (int c = 0; c < kernel->ranges.items[r].calls.count; c++)
      g_ptr_array_add(names, (char *)define_nest(definitions, &kernel->ranges.items[r].calls.items[c].nest,
                                                 alone ? "__forceinline__" : "__noinline__"));
  return names;
}

static void print_call(Printer *printer, const NestCall *call, const char *name, const Digits *parts) {
  print_indent(printer);
  put(printer, "%s::run(", name);
  for (int i = 0; i < call->nest.arguments.count; i++) {
    const KernelArgument *argument = &call->nest.arguments.items[i];
    if (argument->on_chip)
      put(printer, "%" PRId64, argument->binding.offset);
    else
      put(printer, "p%d", call->parameters[i]);
    for (int digit = 0; digit < parts->count; digit++)
      if (argument->block_stride[digit])
        put(printer, " + %" PRId64 "*d%d", argument->block_stride[digit], digit);
    put(printer, ", ");
  }
  put(printer, "%s);\n", call->nest.blocks > 1 ? "block" : "0");
}

static void print_range(Printer *printer, const BlockRange *range, int64_t first_block, char *const *names) {
  if (range->blocks > 1)
    put(printer, "    unsigned block = blockIdx.x - %" PRId64 ";\n", first_block);
  int64_t below = range->blocks;
  for (int digit = 0; digit < range->parts.count; digit++) {
    if (digit == range->turn_digit)
      continue;
    bool leading = below == range->blocks;
    below /= range->parts.extent[digit];
    put(printer, "    int d%d = ", digit);
    print_digit(printer, "block", below, range->parts.extent[digit], leading);
    put(printer, ";\n");
  }
  bool takes_turns = range->turn_digit != NO_DIGIT;
  if (takes_turns)
    put(printer, "#pragma unroll 1\n    for (int d%1$d = 0; d%1$d < %2$" PRId64 "; d%1$d++) {\n",
        range->turn_digit, range->parts.extent[range->turn_digit]);
  printer->depth = 2 + takes_turns;
  for (int c = 0; c < range->calls.count; c++) {
    print_call(printer, &range->calls.items[c], names[c], &range->parts);
    if (takes_turns || c + 1 < range->calls.count) {
      print_indent(printer);
      put(printer, "__syncthreads();\n");
    }
  }
  if (takes_turns)
    close_block(printer);
}

void print_cuda_kernel(GString *out, const GridKernel *kernel, Precision precision) {
  g_autoptr(GHashTable) defined = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  g_autoptr(GPtrArray) names = define_nests(&(Definitions){out, defined, precision}, kernel);
  Printer printer = {.out = out};
  put(&printer, "extern \"C\" __global__ void __launch_bounds__(%d, %d) " KERNEL_NAME_MARK "(",
      CUDA_BLOCK_THREADS, BLOCKS_AT_ONCE);
  for (int i = 0; i < kernel->parameters.count; i++)
    put(&printer, "%s%s%sp%d", i ? "," : "", i % 8 ? " " : "\n    ",
        argument_is_pointer(&kernel->parameters.items[i]) ? "float *" : "i64 ", i);
  put(&printer, ") {\n  ");
  int64_t first_block = 0;
  for (int r = 0, call = 0; r < kernel->ranges.count; r++) {
    const BlockRange *range = &kernel->ranges.items[r];
    if (r + 1 < kernel->ranges.count)
      put(&printer, "if (blockIdx.x < %" PRId64 ") ", first_block + range->blocks);
    put(&printer, "{\n");
    print_range(&printer, range, first_block, (char **)names->pdata + call);
    put(&printer, "%s", r + 1 < kernel->ranges.count ? "  } else " : "  }\n}\n");
    first_block += range->blocks;
    call += range->calls.count;
  }
}
