#include "alloc_fail.h"

#include <errno.h>
#include <stddef.h>

_Atomic int alloc_fail_allocations;
_Atomic int alloc_fail_doomed = -1;
_Atomic bool alloc_fail_lasts;

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *old, size_t size);
char *__real_strdup(const char *text);
char *__real_strndup(const char *text, size_t most);

bool alloc_fail_strikes(void)
{
	const int number = alloc_fail_allocations++;
	const int doomed = alloc_fail_doomed;

	if (doomed < 0 || number < doomed || (number > doomed && !alloc_fail_lasts))
		return false;
	errno = ENOMEM;
	return true;
}

void *__wrap_malloc(size_t size)
{
	return alloc_fail_strikes() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
	return alloc_fail_strikes() ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *old, size_t size)
{
	return alloc_fail_strikes() ? NULL : __real_realloc(old, size);
}

char *__wrap_strdup(const char *text)
{
	return alloc_fail_strikes() ? NULL : __real_strdup(text);
}

char *__wrap_strndup(const char *text, size_t most)
{
	return alloc_fail_strikes() ? NULL : __real_strndup(text, most);
}
