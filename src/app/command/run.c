/* Starts the watcher and the command, and ends as the command has. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "app/setup/process.h"
#include "command.h"
#include "proctop/base/clock.h"

/* Returns 0 in the child, its PID in the parent, or a negative errno; each gets its end in *fd. */
static pid_t fork_linked(int *fd)
{
	const pid_t parent = getpid();
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return -errno;

	const pid_t pid = fork();
	if (pid < 0)
		return -errno;
	/* SIGKILL cannot be passed on in any other way. */
	if (pid == 0 && (prctl(PR_SET_PDEATHSIG, SIGKILL), getppid() != parent))
		_exit(EXIT_OUR_FAILURE);
	close(ends[pid == 0]);
	*fd = ends[pid != 0];
	return pid;
}

/* Nothing else needs undoing: only the watcher raises limits, and our descriptors close. */
static _Noreturn void become_command(struct app *app, int gate_fd)
{
	char *const *words = app->settings->command;
	char byte;

	if (recv(gate_fd, &byte, 1, 0) != 1)
		_exit(EXIT_OUR_FAILURE);
	process_restore_signals(&app->ignored_signals);
	execvp(words[0], words);

	const bool is_missing = errno == ENOENT;
	if (is_missing && !strchr(words[0], '/'))
		error_set(&app->error, "%.200s: command not found; check the name and PATH",
			  words[0]);
	else
		error_set(&app->error, "cannot run %.200s: %s", words[0], error_name(errno));
	send(gate_fd, &byte, 1, MSG_NOSIGNAL);
	process_say(&app->error);
	_exit(is_missing ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

static int start_watcher(struct app *app, struct family *family)
{
	int_array *strangers = &family->strangers;
	const struct task_step step = step_of_environment();

	if (family_list_strangers(family) < 0 || !ARRAY_RESERVE(strangers, strangers->count + 1))
		return -ENOMEM;
	if ((family->watcher = fork_linked(&family->watcher_fd)) < 0)
		return family->watcher;
	strangers->items[strangers->count++] = family->watcher ? family->watcher : getpid();
	ARRAY_SORT(strangers, array_compare_ints);
	if (family->watcher)
		return 0;
	app->settings->spec.selection.ancestor = getppid();
	app->settings->spec.selection.strangers = *strangers;
	watcher_run(app, step, family->watcher_fd);
}

static int start_command(struct app *app, struct family *family)
{
	/* Without it, as in some sandboxes, only the orphans are lost. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	family->command = fork_linked(&family->gate_fd);
	if (family->command == 0)
		become_command(app, family->gate_fd);
	return MIN(family->command, 0);
}

/* Meanwhile a signal ends us and both children, as it would end any program. */
static bool watcher_gets_ready(const struct family *family)
{
	struct message message = { .kind = MESSAGE_FORKED, .pid = family->command };

	return message_send(family->watcher_fd, &message) &&
	       message_receive(family->watcher_fd, INT64_MAX, &message);
}

static void see_through(struct family *family)
{
	struct outcome *outcome = &family->outcome;
	char byte = 0;
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	release_inherited_descriptors(false);

	const int64_t started_ns = clock_now_ns();
	send(family->gate_fd, &byte, 1, MSG_NOSIGNAL);
	family_await_command(family);
	outcome->elapsed_ns = outcome->ended_ns - started_ns;
	outcome->has_run = recv(family->gate_fd, &byte, 1, MSG_DONTWAIT) != 1;
	/* It may have been stopped with the job. Any later, this could cancel a stop that
	 * LeakSanitizer awaits. */
	if (family->watcher)
		kill(family->watcher, SIGCONT);
	message_send(family->watcher_fd,
		     &(struct message){ .kind = MESSAGE_ENDED, .outcome = *outcome });
}

/* The command's own failure matters more than ours. */
static int conclude(struct app *app, const struct family *family)
{
	/* It may have been killed for hanging on standard error, and no signal would end us there.
	 */
	if (WIFSIGNALED(family->watcher_status) &&
	    poll(&(struct pollfd){ .fd = STDERR_FILENO, .events = POLLOUT }, 1, 0) > 0) {
		error_set(&app->error, "no summary: the watching process was ended by signal %d",
			  WTERMSIG(family->watcher_status));
		process_say(&app->error);
	}
	/* A shell leaves its loop or script only if Ctrl-C has really killed its child. */
	if (family->outcome.signal == SIGINT && family->is_interrupted)
		app->ending_signal = SIGINT;
	if (family->outcome.status == 0 && (family->watcher_status || !family->has_ended))
		return EXIT_OUR_FAILURE;
	return family->outcome.status;
}

int command_run(struct app *app)
{
	struct family family = { 0 };
	int result = start_watcher(app, &family);

	if (result == 0)
		result = start_command(app, &family);
	if (result < 0) {
		error_set(&app->error, "cannot start the command: %s; check ulimit -u and -n",
			  error_name(result));
		process_say(&app->error);
	} else if (watcher_gets_ready(&family)) {
		see_through(&family);
		family_await_watcher(&family);
	} else {
		close(family.gate_fd);
		waitpid(family.command, NULL, 0);
		waitpid(family.watcher, &family.watcher_status, 0);
	}
	free(family.strangers.items);
	return conclude(app, &family);
}
