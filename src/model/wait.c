#include "proctop/model/wait.h"

_Static_assert(FIELD_TIME_UNKNOWN - FIELD_TIME_RUNNING == WAIT_KIND_COUNT - 1,
	       "each kind of wait has a field of time");

const char *wait_kind_name(enum wait_kind kind)
{
	static const char *const names[] = {
#define AS_NAME(id, name) name,
		WAIT_KINDS(AS_NAME)
#undef AS_NAME
	};

	return names[kind];
}

enum wait_kind task_wait_kind(const struct task *task)
{
	const int64_t kind = task_field(task, FIELD_WAIT_KIND);

	if (!status_is_known(task_status(task, FIELD_WAIT_KIND)))
		return WAIT_UNKNOWN;
	return kind >= 0 && kind < WAIT_KIND_COUNT ? (enum wait_kind)kind : WAIT_OTHER;
}

bool task_wait_is(const struct task *task, unsigned flags)
{
	return status_is_known(task->status[FROM_WAIT]) &&
	       task_field(task, FIELD_WAIT_FLAGS) & flags;
}

enum wait_concern wait_concern_of(enum wait_kind kind, unsigned flags)
{
	static const enum wait_concern concerns[WAIT_KIND_COUNT] = {
		[WAIT_NONE] = CONCERN_RUNNING,	     [WAIT_CPU] = CONCERN_RUNNING,
		[WAIT_LOCK] = CONCERN_RESOURCE,	     [WAIT_PIPE] = CONCERN_PEER,
		[WAIT_SOCKET] = CONCERN_PEER,	     [WAIT_FUTEX] = CONCERN_FUTEX,
		[WAIT_CHILD] = CONCERN_CHILD,	     [WAIT_DISK] = CONCERN_RESOURCE,
		[WAIT_NETFS] = CONCERN_RESOURCE,     [WAIT_STOPPED] = CONCERN_RESOURCE,
		[WAIT_THROTTLED] = CONCERN_RESOURCE, [WAIT_OTHER] = CONCERN_FUTEX,
	};

	if (flags & WAIT_IS_DEADLOCK)
		return CONCERN_DEADLOCK;
	if (flags & WAIT_MAY_BE_DEADLOCK)
		return CONCERN_PEER;
	return flags & WAIT_IS_FOR_WORK ? CONCERN_IDLE : concerns[kind];
}
