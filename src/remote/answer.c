#include "answer.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>

#include "launcher.h"
#include "proctop/base/clock.h"

enum {
	ANSWER_LIMIT = 1 << 24
};

static int await_answer(struct child *child, int64_t deadline_ns, struct answer *answer)
{
	struct pollfd fds[CHILD_FD_COUNT];
	char room[CHILD_READ_SIZE];

	while (clock_now_ns() < deadline_ns) {
		child_watch(child, false, fds);
		if (answer->lines.length >= ANSWER_LIMIT)
			fds[CHILD_OUTPUT].fd = -1;

		const bool is_open = fds[CHILD_OUTPUT].fd >= 0 || fds[CHILD_ERRORS].fd >= 0;
		if (!is_open && child_reap(child))
			return 0;
		poll(fds, CHILD_FD_COUNT, is_open ? clock_ms_until(deadline_ns) : 1);
		if (fds[CHILD_OUTPUT].revents)
			buffer_add_span(&answer->lines, child_read(child, CHILD_OUTPUT, room));
		if (fds[CHILD_ERRORS].revents)
			last_line_add(&answer->complaint, child_read(child, CHILD_ERRORS, room));
	}
	return -ETIMEDOUT;
}

int answer_get(const char *const *argv, int64_t timeout_ns, struct answer *answer)
{
	const char **environment = launcher_environment();
	struct child child = NO_CHILD;
	int result = environment ? child_start(&child, argv, environment) : -ENOMEM;

	free((void *)environment);
	if (result == 0)
		result = await_answer(&child, clock_now_ns() + timeout_ns, answer);
	child_stop(&child, SIGKILL);
	answer->wait_status = child.wait_status;
	return result == 0 && answer->lines.failed ? -ENOMEM : result;
}
