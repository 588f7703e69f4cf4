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

static int start_watcher(struct app *app, struct children *children)
{
	int_array *strangers = &children->strangers;
	const struct task_step step = step_of_environment();

	if (children_list_strangers(children) < 0 ||
	    !ARRAY_RESERVE(strangers, strangers->count + 1))
		return -ENOMEM;
	if ((children->watcher = fork_linked(&children->watcher_fd)) < 0)
		return children->watcher;
	strangers->items[strangers->count++] = children->watcher ? children->watcher : getpid();
	ARRAY_SORT(strangers, array_compare_ints);
	if (children->watcher)
		return 0;
	app->settings->spec.selection.ancestor = getppid();
	app->settings->spec.selection.strangers = *strangers;
	watcher_run(app, step, children->watcher_fd);
}

static int start_command(struct app *app, struct children *children)
{
	/* Without it, as in some sandboxes, only the orphans are lost. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	children->command = fork_linked(&children->gate_fd);
	/* Yama lets only ancestors read a process's memory, and the watcher is the command's
	 * sibling. */
	if (children->command == 0 && app->settings->spec.profile.asks_python)
		prctl(PR_SET_PTRACER, (unsigned long)children->watcher);
	if (children->command == 0)
		become_command(app, children->gate_fd);
	return MIN(children->command, 0);
}

/* Meanwhile a signal ends us and both children, as it would end any program. */
static bool watcher_gets_ready(const struct children *children)
{
	struct message message = { .kind = MESSAGE_FORKED, .pid = children->command };

	return message_send(children->watcher_fd, &message) &&
	       message_receive(children->watcher_fd, INT64_MAX, &message);
}

static void run_to_end(struct children *children)
{
	struct outcome *outcome = &children->outcome;
	char byte = 0;
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	release_inherited_descriptors(false);

	const int64_t started_ns = clock_now_ns();
	send(children->gate_fd, &byte, 1, MSG_NOSIGNAL);
	children_await_command(children);
	outcome->elapsed_ns = outcome->ended_ns - started_ns;
	outcome->has_run = recv(children->gate_fd, &byte, 1, MSG_DONTWAIT) != 1;
	/* The watcher may have been stopped with the job. Any later, this could cancel a stop that
	 * LeakSanitizer awaits. */
	if (children->watcher)
		kill(children->watcher, SIGCONT);
	message_send(children->watcher_fd,
		     &(struct message){ .kind = MESSAGE_ENDED, .outcome = *outcome });
}

/* The command's own failure matters more than ours. */
static int conclude(struct app *app, const struct children *children)
{
	/* Standard error may be what the watcher hung on, and no signal would end us there. */
	if (WIFSIGNALED(children->watcher_status) &&
	    poll(&(struct pollfd){ .fd = STDERR_FILENO, .events = POLLOUT }, 1, 0) > 0) {
		error_set(&app->error,
			  "no summary: proctop's sampling process was ended by signal %d",
			  WTERMSIG(children->watcher_status));
		process_say(&app->error);
	}
	/* A shell leaves its loop or script only if Ctrl-C has really killed its child. */
	if (children->outcome.signal == SIGINT && children->is_interrupted)
		app->ending_signal = SIGINT;
	if (children->outcome.status == 0 && (children->watcher_status || !children->has_ended))
		return EXIT_OUR_FAILURE;
	return children->outcome.status;
}

int command_run(struct app *app)
{
	struct children children = { 0 };
	int result = start_watcher(app, &children);

	if (result == 0)
		result = start_command(app, &children);
	if (result < 0) {
		error_set(&app->error, "cannot start the command: %s; check ulimit -u and -n",
			  error_name(result));
		process_say(&app->error);
	} else if (watcher_gets_ready(&children)) {
		run_to_end(&children);
		children_await_watcher(&children);
	} else {
		close(children.gate_fd);
		waitpid(children.command, NULL, 0);
		waitpid(children.watcher, &children.watcher_status, 0);
	}
	free(children.strangers.items);
	return conclude(app, &children);
}
