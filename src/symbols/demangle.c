#include "demangle.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "proctop/base/array.h"

enum {
	/* The runtime's use of the stack grows with the name. */
	LONGEST_MANGLED_NAME = 1024,
	/* Real names stay far below their estimates; of LLVM's, one in 10,000 is above this. */
	LARGEST_ESTIMATE = 1 << 28,
};

/* The length of the reference to an earlier part that starts here, as "S_" or "T1_"; or 0. */
static size_t reference_at(const char *at)
{
	if (*at != 'S' && *at != 'T')
		return 0;

	const size_t length = 1 + strspn(at + 1, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ");
	return at[length] == '_' ? length + 1 : 0;
}

/* Each reference can double the result, and the runtime would fill all memory with it. */
static bool may_explode(const char *mangled)
{
	double estimate = (double)strlen(mangled);

	for (const char *at = mangled; *at; at++) {
		const size_t length = reference_at(at);
		double uses = 1;

		if (!length)
			continue;
		for (const char *earlier = mangled; earlier < at; earlier++)
			uses += !strncmp(earlier, at, length);
		estimate *= (uses + 1) / uses;
	}
	return estimate > LARGEST_ESTIMATE;
}

/* `make static` links this in, since a static program can load no library. */
char *linked_demangler(const char *name, char *buffer, size_t *length,
		       int *status) __asm__("__cxa_demangle") __attribute__((weak));

static void load_runtime(struct demangler *demangler)
{
	static const char *const runtimes[] = { "libstdc++.so.6", "libc++abi.so.1" };

	demangler->was_sought = true;
	demangler->demangle = linked_demangler;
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

	if (span_copy(stem, mangled, sizeof mangled) && !strncmp(mangled, "_Z", 2) &&
	    !may_explode(mangled)) {
		if (!demangler->was_sought)
			load_runtime(demangler);
		if (demangler->demangle)
			readable = demangler->demangle(mangled, NULL, NULL, &status);
	}
	buffer_add_span(out, readable ? span_of(readable) : stem);
	buffer_add_span(out, span_after(name, stem.length));
	free(readable);
}
