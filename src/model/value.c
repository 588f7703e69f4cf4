#include "proctop/model/value.h"

#include <errno.h>

const char *status_name(enum status status)
{
	static const char *const names[] = {
		[STATUS_OK] = "",
		[STATUS_STALE] = "stale",
		[STATUS_USER_ONLY] = "user_only",
		[STATUS_PARTIAL] = "partial",
		[STATUS_PENDING] = "pending",
		[STATUS_BLOCKED] = "pending",
		[STATUS_DENIED] = "denied",
		[STATUS_UNSUPPORTED] = "unsupported",
		[STATUS_UNRECORDED] = "unrecorded",
		[STATUS_NONE] = "unsupported",
	};

	return names[status];
}

enum status status_of_errno(int error)
{
	switch (-error) {
	case 0:
		return STATUS_OK;
	case EACCES:
	case EPERM:
		return STATUS_DENIED;
	case EWOULDBLOCK:
		return STATUS_BLOCKED;
	case ESRCH: /* on its way out: the next sample drops it */
	case ENOMEM:
	case EMFILE:
	case ENFILE:
		return STATUS_PENDING;
	default:
		return STATUS_UNSUPPORTED;
	}
}
