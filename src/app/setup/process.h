/* The program as a process: how it begins, and how it ends. */
#pragma once

#include <signal.h>

#include "proctop/base/error.h"

/* Makes descriptors and signals safe to work with. Notes the signals that it found ignored. */
void process_begin(sigset_t *ignored);
/* Gives the signals back their dispositions, before an exec. */
void process_restore_signals(const sigset_t *ignored);

void process_say(const struct error *error);
/* Takes the signal's default action, even where it is blocked: we end, or stop until continued. */
void process_raise(int signal_number);
_Noreturn void process_end(int status);
