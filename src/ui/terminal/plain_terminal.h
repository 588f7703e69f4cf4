/* A description of what every common terminal understands, for nodes that have no terminfo. */
#pragma once

#define PLAIN_TERMINAL "proctop-ansi"

/* Makes ncurses find PLAIN_TERMINAL, through the environment. */
void plain_terminal_offer(void);
