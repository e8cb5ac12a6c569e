#include "tools/nsmc/interrupt.h"

#include <glib.h>
#include <signal.h>
#include <stdatomic.h>

static const int SIGNALS[] = {SIGINT, SIGTERM};
static atomic_int pending;

static void note(int number) {
  pending = number;
}

// One that is ignored, as in a shell's background job, stays so.
static void handle_with(void (*handler)(int)) {
  for (size_t i = 0; i < G_N_ELEMENTS(SIGNALS); i++) {
    struct sigaction old, action = {.sa_handler = handler, .sa_flags = SA_RESTART | SA_RESETHAND};
    if (sigaction(SIGNALS[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
      sigaction(SIGNALS[i], &action, NULL);
  }
}

void interrupts_defer(void) {
  handle_with(note);
}

void interrupts_allow(void) {
  handle_with(SIG_DFL);
}

bool interrupt_is_pending(void) {
  return pending;
}

void interrupt_deliver(void) {
  if (pending)
    raise(pending);
}
