/* A row of the table of keys, which also gives the help page. */
#pragma once

#include "ui/state/state.h"

struct binding {
	int keys[3];
	const char *names; /* NULL where the row above speaks for this one too */
	const char *help;
	void (*act)(struct ui *ui);
	void (*act_with)(struct ui *ui, int argument); /* in place of `act` */
	int argument;
	bool (*has_help)(const struct ui *ui); /* NULL for always */
	const char *heading;		       /* of the part of the help page that begins here */
};

/* NULL past the last. */
const struct binding *binding_at(size_t index);
