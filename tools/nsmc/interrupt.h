// SIGINT, SIGTERM and SIGUSR1, held back until the work in hand is safe.
#pragma once

#include <stdbool.h>

// A second signal of the same kind, over two seconds later, still ends the process at once.
void interrupts_defer(void);
void interrupts_allow(void);

bool interrupt_is_pending(void);

// Ends the process by the signal that was held back, if any, so that its parent sees why it stopped.
void interrupt_deliver(void);
