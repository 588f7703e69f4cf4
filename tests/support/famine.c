#include "famine.h"

#include <errno.h>
#include <stddef.h>

_Atomic int famine_allocations;
_Atomic int famine_doomed = -1;
_Atomic bool famine_lasts;

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *old, size_t size);
char *__real_strdup(const char *text);
char *__real_strndup(const char *text, size_t most);

bool famine_strikes(void)
{
	const int number = famine_allocations++;
	const int doomed = famine_doomed;

	if (doomed < 0 || number < doomed || (number > doomed && !famine_lasts))
		return false;
	errno = ENOMEM;
	return true;
}

void *__wrap_malloc(size_t size)
{
	return famine_strikes() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
	return famine_strikes() ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *old, size_t size)
{
	return famine_strikes() ? NULL : __real_realloc(old, size);
}

char *__wrap_strdup(const char *text)
{
	return famine_strikes() ? NULL : __real_strdup(text);
}

char *__wrap_strndup(const char *text, size_t most)
{
	return famine_strikes() ? NULL : __real_strndup(text, most);
}
