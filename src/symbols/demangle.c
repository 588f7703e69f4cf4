#include "demangle.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "proctop/base/array.h"

enum {
	/* The runtime's use of the stack grows with the name. */
	LONGEST_MANGLED_NAME = 1024
};

static void load_runtime(struct demangler *demangler)
{
	static const char *const runtimes[] = { "libstdc++.so.6", "libc++abi.so.1" };

	demangler->was_sought = true;
	for (size_t i = 0; !demangler->demangle && i < ARRAY_SIZE(runtimes); i++) {
		void *runtime = dlopen(runtimes[i], RTLD_LAZY | RTLD_LOCAL);
		const void *function = runtime ? dlsym(runtime, "__cxa_demangle") : NULL;

		/* C has no cast from a pointer to data to a pointer to code. */
		memcpy(&demangler->demangle, &function, sizeof function);
	}
}

void demangle(struct demangler *demangler, struct span name, struct buffer *out)
{
	struct span rest = name;
	const struct span stem = span_cut(&rest, '@'); /* before "@plt" or a version */
	char mangled[LONGEST_MANGLED_NAME];
	char *readable = NULL;
	int status;

	if (span_copy(stem, mangled, sizeof mangled) && !strncmp(mangled, "_Z", 2)) {
		if (!demangler->was_sought)
			load_runtime(demangler);
		if (demangler->demangle)
			readable = demangler->demangle(mangled, NULL, NULL, &status);
	}
	buffer_add_span(out, readable ? span_of(readable) : stem);
	buffer_add_span(out, (struct span){ name.at + stem.length, name.length - stem.length });
	free(readable);
}
