#include "proctop/model/open_file.h"

#include "proctop/base/array.h"

/* Add only at the end. */
static const enum status states[] = { STATUS_OK,	 STATUS_STALE,	 STATUS_PARTIAL,
				      STATUS_PENDING,	 STATUS_BLOCKED, STATUS_DENIED,
				      STATUS_UNSUPPORTED };

unsigned status_to_state(enum status status)
{
	unsigned state = 0;

	while (state + 1 < ARRAY_SIZE(states) && states[state] != status)
		state++;
	return state;
}

enum status status_from_state(uint64_t state)
{
	return state < ARRAY_SIZE(states) ? states[state] : STATUS_UNSUPPORTED;
}
