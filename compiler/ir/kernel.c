#include "compiler/ir/kernel.h"

#include <assert.h>

int64_t kernel_task_count(const KernelIr *kernel) {
  int64_t tasks = 1;
  for (int i = 0; i < kernel->digits.count; i++)
    tasks *= kernel->digits.items[i].extent;
  return tasks;
}

bool kernel_is_task_counter(const KernelIr *kernel, int counter) {
  for (int i = 0; i < kernel->digits.count; i++)
    if (kernel->digits.items[i].counter == counter)
      return true;
  return false;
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
      assert(!mask_has(open, instruction->loop.counter) && instruction->loop.begin < instruction->loop.end);
      open |= mask_of(instruction->loop.counter);
      loops[depth++] = value;
    } else if (instruction->opcode == OPCODE_END) {
      assert(depth > 0);
      open &= ~mask_of(kernel->instructions.items[loops[--depth]].loop.counter);
      for (Value inside = loops[depth]; inside <= value; inside++)
        visible[inside] = false;
    }
  }
  assert(depth == 0);
}
