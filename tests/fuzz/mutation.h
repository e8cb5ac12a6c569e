// Changes to an input that keep enough of its form to get past the parsers.
#pragma once

#include <glib.h>
#include <stdint.h>

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed);

// One at which sizes, counts and indices tend to go wrong.
int64_t awkward_number(GRand *random);

// Changes a token or a line of .nsm text, or lets libFuzzer change its bytes.
void mutate_text(GString *text, GRand *random);

// Gives the new size of `bytes`, which get as much of the text as there is room for.
size_t hand_back(const GString *text, uint8_t *bytes, size_t room);
