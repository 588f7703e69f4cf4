/* Takes the terminal, and gives it back on every way out. */
#pragma once

#include <curses.h>
#include <stdbool.h>
#include <stdio.h>

#include "proctop/base/error.h"

struct terminal {
	SCREEN *screen;
	FILE *input;
	int input_fd; /* -1 where there is no keyboard */
	int signal_fd;
};

int terminal_open(struct terminal *terminal, struct error *error);
void terminal_close(struct terminal *terminal);

/* Before closing: keeps the text of the last frame in sight, but for its line of keys. */
void terminal_leave_frame(void);

/* Handles resizing and suspension. Returns a signal that asks us to end, or 0. */
int terminal_handle_signals(struct terminal *terminal);

/* Shows what has been drawn, taking the terminal again after a suspension. */
void terminal_refresh(void);
