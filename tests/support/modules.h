// Modules made from text, and the values of their graphs.
#pragma once

#include "compiler/frontend/module.h"
#include "tests/support/test.h"

// A group's or a test's set-up and tear-down: they move into a new, empty folder, and then remove it.
int enter_scratch_folder(void **state);
int leave_scratch_folder(void **state);

// The path is relative to the scratch folder; a negative length means up to the first zero byte.
void write_source(const char *path, const char *text, gssize length);

// Writes the text to "main.nsm" and opens it.
Module *open_source(const char *text, const char *const *defines, GError **error);

// Sixteen points and one channel if the module declares data; else NULL.
const DataFacts *small_facts(const Module *module);

// Builds every graph that the module describes, and gives the last: that of `forward` if it has one.
Graph *build_graphs(Module *module, GError **error);

// The graph of the `forward` of a text that declares no data.
Graph *forward_graph(const char *text, EntryMode mode);

// The new value of a variable. `variables` is as for `interpret`, or NULL for zeros throughout.
const double *new_value(const Graph *graph, const char *name, const double *const *variables, Arena *arena);

// The first element of OUTPUT_PREDICTION of the module's `forward`.
double forward_value(Module *module);

void assert_close(const char *what, double actual, double expected);
