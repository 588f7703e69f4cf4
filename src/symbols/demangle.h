/* Readable C++ names, where the machine has a C++ runtime. */
#pragma once

#include <stdbool.h>

#include "proctop/base/buffer.h"

/* All zeros is a new one. The runtime is loaded for the first name that needs it, and stays. */
struct demangler {
	bool was_sought;
	char *(*demangle)(const char *name, char *buffer, size_t *length, int *status);
};

/* Adds the name to `out`: demangled if it can be, else as it is. */
void demangle(struct demangler *demangler, struct span name, struct buffer *out);
