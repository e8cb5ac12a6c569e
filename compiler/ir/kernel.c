#include "compiler/ir/kernel.h"

#include <assert.h>

int64_t kernel_task_count(const KernelIr *kernel) {
  int64_t tasks = 1;
  for (int i = 0; i < kernel->digits.count; i++)
    tasks *= kernel->digits.items[i].extent;
  return tasks;
}

int64_t kernel_task_extent(const KernelIr *kernel, int counter) {
  for (int i = 0; i < kernel->digits.count; i++)
    if (kernel->digits.items[i].counter == counter)
      return kernel->digits.items[i].extent;
  return 0;
}

bool argument_is_pointer(const Argument *argument) {
  return argument->kind == ARGUMENT_ARENA || argument->kind == ARGUMENT_VARIABLE;
}

static Mask counters_of(LoopHead loop) {
  return mask_of(loop.counter) | mask_or_none(loop.inner_counter);
}

static void verify_counters(const Address *address, Mask open) {
  for (int counter = 0; counter <= MAX_LOOPS; counter++)
    assert(address->offset.step[counter] == 0 || mask_has(open, counter));
}

void kernel_verify(const KernelIr *kernel) {
  g_autofree bool *visible = g_new0(bool, kernel->instructions.count);
  Value loops[MAX_LOOPS + 1];
  int depth = 0;
  Mask open = 0;
  for (Value value = 0; value < kernel->instructions.count; value++) {
    const Instruction *instruction = &kernel->instructions.items[value];
    for (int i = 0; i < instruction->operand_count; i++)
      assert(instruction->operands[i] >= 0 && visible[instruction->operands[i]]);
    verify_counters(&instruction->address, open);
    visible[value] = true;
    if (instruction->opcode == OPCODE_TILE_PRODUCT) {
      verify_counters(&instruction->product->row, open | instruction->product->sum.reduced);
      verify_counters(&instruction->product->column, open | instruction->product->sum.reduced);
    } else if (instruction->opcode == OPCODE_LOOP) {
      assert(!(open & counters_of(instruction->loop)) && instruction->loop.begin < instruction->loop.end);
      open |= counters_of(instruction->loop);
      loops[depth++] = value;
    } else if (instruction->opcode == OPCODE_END) {
      assert(depth > 0);
      open &= ~counters_of(kernel->instructions.items[loops[--depth]].loop);
      for (Value inside = loops[depth]; inside <= value; inside++)
        visible[inside] = false;
    }
  }
  assert(depth == 0);
}
