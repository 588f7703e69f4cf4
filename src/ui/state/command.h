/* Finds the program and the script in a command line, and keeps them in sight in little room. */
#pragma once

#include "proctop/base/utf8.h"

/* In the order of the line. Any of them can be empty. */
enum command_part {
	COMMAND_FOLDER,
	COMMAND_PROGRAM,
	COMMAND_OPTIONS, /* of an interpreter, with the blanks around them */
	COMMAND_SCRIPT_FOLDER,
	COMMAND_SCRIPT,
	COMMAND_ARGUMENTS,
	COMMAND_PART_COUNT,
};

struct command {
	struct span parts[COMMAND_PART_COUNT];
	bool has_gap; /* an ellipsis and a blank stand for the rest of the options */
};

/* The parts add up to the line. `name` is the task's own, which helps where a path has blanks. */
struct command command_split(struct span line, const char *name);
/*
 * Leaves out the folders, and then the options, as far as `cells` require. The arguments are left
 * to be cut at the edge. Returns whether anything was left out.
 */
bool command_shorten(struct command *command, int cells, enum charset charset);
