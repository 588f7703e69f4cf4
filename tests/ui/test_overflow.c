/* A stack that overflows leaves no room for a handler, yet the terminal is given back. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "proctop/base/thread.h"
#include "support/test.h"
#include "ui/terminal/terminal.h"

enum {
	MAIN_STACK_BYTES = 1 << 20
};

/* Through a pointer, so that no compiler makes a loop of it. */
static void *(*volatile descend_again)(void *);

static void *descend(void *above)
{
	volatile char frame[256] = { 0 };

	descend_again(above);
	return frame[0] ? above : NULL;
}

static void crash_on(int terminal_fd, bool is_on_thread)
{
	struct terminal terminal;
	struct error error;

	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	setrlimit(RLIMIT_STACK, &(struct rlimit){ MAIN_STACK_BYTES, MAIN_STACK_BYTES });
	setenv("TERM", "vt100", 1);
	dup2(terminal_fd, STDIN_FILENO);
	dup2(terminal_fd, STDOUT_FILENO);
	descend_again = descend;
	if (terminal_open(&terminal, &error) < 0)
		return;
	if (!is_on_thread)
		descend(NULL);
	else if (thread_start(descend, NULL) == 0)
		sleep(30);
}

static void check_overflow(bool is_on_thread)
{
	const int far_fd = posix_openpt(O_RDWR | O_NOCTTY);
	struct termios before = { 0 };
	struct termios after = { 0 };
	int status;

	assert_int_equal(unlockpt(far_fd), 0);

	const int terminal_fd = open(ptsname(far_fd), O_RDWR | O_NOCTTY);
	assert_int_equal(tcgetattr(terminal_fd, &before), 0);
	(void)fflush(stdout);

	const pid_t child = fork();
	if (child == 0) {
		crash_on(terminal_fd, is_on_thread);
		_exit(1);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
	assert_int_equal(tcgetattr(terminal_fd, &after), 0);
	assert_memory_equal(&before, &after, sizeof before);
	close(terminal_fd);
	close(far_fd);
}

static void test_the_main_thread(void **state)
{
	(void)state;
	check_overflow(false);
}

static void test_another_thread(void **state)
{
	(void)state;
	check_overflow(true);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_main_thread),
		cmocka_unit_test(test_another_thread),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
