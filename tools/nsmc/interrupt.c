#include "tools/nsmc/interrupt.h"

#include <glib.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

static const int SIGNALS[] = {SIGINT, SIGTERM, SIGUSR1};
static atomic_int pending;
static atomic_llong pending_since; // seconds

// `timeout` and launchers signal a process and then its group, which is one request.
static void note(int number) {
  enum { ECHO_SECONDS = 1 };
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  if (atomic_exchange(&pending, number) != number) {
    pending_since = now.tv_sec;
  } else if (pending_since && now.tv_sec > pending_since + ECHO_SECONDS) {
    signal(number, SIG_DFL);
    raise(number);
  }
}

// One that is ignored, as in a shell's background job, stays so.
static void handle_with(void (*handler)(int)) {
  for (size_t i = 0; i < G_N_ELEMENTS(SIGNALS); i++) {
    struct sigaction old, action = {.sa_handler = handler, .sa_flags = SA_RESTART};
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
