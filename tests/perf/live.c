#include "live.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

int live_setup(void **state)
{
	struct live *live = calloc(1, sizeof *live);

	assert_non_null(live);
	live->host = perf_host_new();
	*state = live;
	return live->host ? 0 : -1;
}

int live_teardown(void **state)
{
	struct live *live = *state;

	if (live->child.pid) {
		kill(live->child.pid, SIGKILL);
		waitpid(live->child.pid, NULL, 0);
		close(live->child.socket);
	}
	perf_host_free(live->host);
	free(live);
	return 0;
}

void live_need(const struct live *live, enum access_subject subject)
{
	const enum refusal refusal = perf_access_check(live->host).refusals[subject];

	if (!refusal)
		return;
	print_message("%s: %s\n", access_subject_name(subject), refusal_text(refusal));
	skip();
}

void live_need_root(void)
{
	if (geteuid() != 0)
		skip();
}

static void await_report(int socket)
{
	char byte;

	assert_true(read(socket, &byte, 1) >= 0);
}

pid_t child_begin(struct live *live, void (*run)(int socket))
{
	int sockets[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets), 0);
	const pid_t pid = fork();
	assert_true(pid >= 0);
	if (!pid) {
		close(sockets[0]);
		run(sockets[1]);
		_exit(0);
	}
	close(sockets[1]);
	live->child = (struct child){ pid, sockets[0] };
	await_report(sockets[0]);
	return pid;
}

void child_pause(int socket)
{
	char byte = 0;

	if (write(socket, &byte, 1) != 1 || read(socket, &byte, 1) != 1)
		_exit(1);
}

void child_resume(const struct live *live)
{
	assert_int_equal(send(live->child.socket, "", 1, MSG_NOSIGNAL), 1);
	await_report(live->child.socket);
}

void child_await_end(const struct live *live)
{
	siginfo_t about;

	assert_int_equal(waitid(P_PID, (id_t)live->child.pid, &about, WEXITED | WNOWAIT), 0);
}

/* One page again and again: it needs no memory, and no huge page can cover two touches. */
void touch_pages(size_t count)
{
	char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (page == MAP_FAILED)
		_exit(1);
	for (size_t i = 0; i < count; i++) {
		*(volatile char *)page = 1;
		madvise(page, 1, MADV_DONTNEED);
	}
	munmap(page, 1);
}
