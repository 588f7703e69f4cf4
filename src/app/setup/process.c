#include "process.h"

#include <fcntl.h>
#include <unistd.h>

#include "proctop/base/array.h"
#include "proctop/base/file.h"

/* Defined only in a build with LeakSanitizer. */
void lsan_check(void) __asm__("__lsan_do_leak_check") __attribute__((weak));

/* A failed write is better reported than fatal; an ignored SIGCHLD would leave nothing to reap. */
static const struct {
	int number;
	bool is_ignored;
} own_signals[] = { { SIGPIPE, true }, { SIGXFSZ, true }, { SIGCHLD, false } };

/* Otherwise the next file to be opened would take a closed stream's number, and its output. */
static void reserve_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY | O_CLOEXEC) < 0)
			return;
}

void process_begin(sigset_t *ignored)
{
	reserve_standard_descriptors();
	sigemptyset(ignored);
	for (size_t i = 0; i < ARRAY_SIZE(own_signals); i++)
		if (signal(own_signals[i].number, own_signals[i].is_ignored ? SIG_IGN : SIG_DFL) ==
		    SIG_IGN)
			sigaddset(ignored, own_signals[i].number);
}

void process_restore_signals(const sigset_t *ignored)
{
	for (size_t i = 0; i < ARRAY_SIZE(own_signals); i++)
		(void)signal(own_signals[i].number,
			     sigismember(ignored, own_signals[i].number) ? SIG_IGN : SIG_DFL);
}

void process_say(const struct error *error)
{
	error_say(STDERR_FILENO, "%s", error->text);
}

void process_raise(int signal_number)
{
	sigset_t set;
	sigset_t before;

	sigemptyset(&set);
	sigaddset(&set, signal_number);
	(void)signal(signal_number, SIG_DFL);
	(void)raise(signal_number);
	sigprocmask(SIG_UNBLOCK, &set, &before);
	sigprocmask(SIG_SETMASK, &before, NULL);
}

void process_end(int status)
{
	if (lsan_check)
		lsan_check();
	/* exit() could wait for a lock that a stuck thread holds. */
	_exit(status);
}
