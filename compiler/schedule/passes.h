// The passes that turn a simplified graph into a schedule, in the order in which compile.c runs them.
#pragma once

#include "compiler/compile.h"
#include "compiler/ir/stage.h"

// One stage for each value that is stored; all else is computed inside its readers. Chooses layouts.
Schedule *build_stages(const Graph *graph, const CompileOptions *options, Arena *arena);

// Sorts the stages into phases: setup, then global and partitioned ones in turn. Normalizes their loops.
void partition_batch(Schedule *schedule, SwitchOff switched_off);

// For a CPU: strings stages into chains that work through a large field band by band.
void form_bands(Schedule *schedule);

// Cuts up the reductions that are too long to be accurate, or have too few results to keep workers busy.
void split_reductions(Schedule *schedule);

// Joins stages that walk the same loops.
void merge_stages(Schedule *schedule);

// Makes a value again for its late readers, where that is cheaper than keeping it.
void recompute_cheap_values(Schedule *schedule);

// Drops the stores that no one reads, and the work that only they needed. Several passes end with it.
void drop_unread_stores(Schedule *schedule);

// Lets new values overwrite their variables, directly where that is safe and by a final copy elsewhere.
void update_in_place(Schedule *schedule);

// Cuts each global phase into phases of independent stages.
void order_by_level(Schedule *schedule);

// For a GPU, in place of split_reductions and order_by_level: strings stages into chains, each a single
// kernel, and cuts each global phase into phases of independent chains and stages.
void form_chains(Schedule *schedule, SwitchOff switched_off);

// Moves into shared memory, as far as it reaches, what only one chain reads.
void keep_on_chip(Schedule *schedule);

// For a CPU: puts gaps between rows that would crowd the caches.
void space_rows(Schedule *schedule);

// Gives every temporary its place in the arena.
void plan_memory(Schedule *schedule);

// Asserts what every pass must keep: accesses in bounds, and nothing read before it is written.
void schedule_verify(const Schedule *schedule);
