/*
 * stalled COUNT: raises the load average by COUNT, and uses no CPU.
 *
 * Each of COUNT processes waits in state D for a child of vfork that never calls exec, as a process
 * waits for a file server that is gone. Run it as the first process of a PID namespace, whose end
 * ends them all.
 */
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int sleep_forever(void *unused)
{
	(void)unused;
	for (;;)
		pause();
	return 0;
}

int main(int argc, char **argv)
{
	static _Alignas(16) char stack[64 * 1024];
	const long count = argc == 2 ? strtol(argv[1], NULL, 10) : 0;

	if (count < 1 || getpid() != 1) {
		fputs("usage: unshare --pid --kill-child stalled COUNT\n", stderr);
		return 2;
	}
	for (long i = 0; i < count; i++)
		if (fork() == 0)
			return clone(sleep_forever, stack + sizeof stack, CLONE_VFORK | SIGCHLD,
				     NULL) < 0;
	return sleep_forever(NULL);
}
