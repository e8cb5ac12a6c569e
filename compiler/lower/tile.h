#pragma once

#include "compiler/lower/emitter.h"

// The parallel loops of a tiled stage.
Order order_tile_loops(const Emitter *emitter);

// At one point of those.
void emit_tile(Emitter *emitter);

// Of a stage that is no product, but has rows.
void emit_transposed_tile(Emitter *emitter);
