/* The command gets each signal that it would have got without us, and gets it once. */
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "app/setup/process.h"
#include "command.h"
#include "proctop/base/clock.h"
#include "proctop/base/file.h"

/* For a sender that goes through a job's processes one by one. */
#define BROADCAST_NS (20 * NS_PER_MS)
#define ANSWER_NS (500 * NS_PER_MS)
/* A program that handles Ctrl-Z has stopped itself by then. */
#define STOP_REQUEST_NS (10 * NS_PER_S)
/* For the summary, once we have been told to end. */
#define SUMMARY_TIMEOUT_NS (5 * NS_PER_S)

struct relay {
	struct children *children;
	uint64_t questions;
	int64_t stop_is_asked_until_ns;
};

static bool is_job_control_stop(int signal)
{
	return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

/* Nothing in a signal says whether it went to all of us, so the watcher is our witness. */
static bool has_reached_watcher(struct relay *relay, const siginfo_t *info)
{
	const int fd = relay->children->watcher_fd;
	const struct timespec pause = clock_timespec(info->si_code == SI_KERNEL ? 0 : BROADCAST_NS);
	struct message message = { .kind = MESSAGE_SIGNAL,
				   .pid = info->si_pid,
				   .signal = info->si_signo,
				   .serial = ++relay->questions };

	nanosleep(&pause, NULL);

	const int64_t deadline_ns = clock_now_ns() + ANSWER_NS;
	if (!message_send(fd, &message))
		return false;
	while (message_receive(fd, deadline_ns, &message))
		if (message.serial == relay->questions)
			return message.is_seen;
	return false;
}

static void pass_on(struct relay *relay, const siginfo_t *info)
{
	const pid_t command = relay->children->command;

	/* A signal from the command was meant for its parent, or went to its whole group. */
	if (info->si_code <= 0 && info->si_pid == command)
		return;
	if (info->si_code == SI_QUEUE)
		sigqueue(command, info->si_signo, info->si_value);
	else if (!has_reached_watcher(relay, info))
		kill(command, info->si_signo);
	/* The command has made its own group, as timeout(1) does; without us it would lead ours. */
	else if (getpgid(command) == command && getpgrp() == getpid())
		kill(-command, info->si_signo);
}

static bool has_terminal(void)
{
	const int fd = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);

	file_close(fd);
	return fd >= 0;
}

/* SIGCHLD has a lower number, so the news of a stop can come before the signal that caused it. */
static bool is_stop_pending(void)
{
	sigset_t pending;

	sigpending(&pending);
	return sigismember(&pending, SIGTSTP) || sigismember(&pending, SIGTTIN) ||
	       sigismember(&pending, SIGTTOU);
}

/*
 * A shell must see the job stop. But whoever stops the command alone, as a debugger or a batch
 * system does, will continue it alone too, and would leave us stopped for good.
 */
static void follow_stop(struct relay *relay)
{
	siginfo_t stopped = { 0 };

	if (waitid(P_PID, (id_t)relay->children->command, &stopped, WSTOPPED | WNOHANG) ||
	    !stopped.si_pid)
		return;
	if (clock_now_ns() < relay->stop_is_asked_until_ns ||
	    (is_job_control_stop(stopped.si_status) && has_terminal())) {
		relay->stop_is_asked_until_ns = 0;
		process_raise(stopped.si_status);
	}
}

static bool is_ctrl_c(const siginfo_t *info)
{
	return info->si_signo == SIGINT && info->si_code == SI_KERNEL;
}

/* On a busy node we may reap the command before we have heard of the key that ended it. */
static bool is_ctrl_c_pending(void)
{
	sigset_t interrupt;
	siginfo_t info;

	sigemptyset(&interrupt);
	sigaddset(&interrupt, SIGINT);
	return sigtimedwait(&interrupt, &info, &(struct timespec){ 0 }) > 0 && is_ctrl_c(&info);
}

static bool asks_to_end(int signal)
{
	return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT;
}

void children_await_command(struct children *children)
{
	struct relay relay = { .children = children };
	sigset_t all;
	siginfo_t info;

	sigfillset(&all);

	for (children_reap(children); !children->has_ended;) {
		if (sigwaitinfo(&all, &info) < 0)
			continue;
		children->is_interrupted |= is_ctrl_c(&info);
		children->is_asked_to_end |= asks_to_end(info.si_signo);
		if (is_job_control_stop(info.si_signo))
			relay.stop_is_asked_until_ns = clock_now_ns() + STOP_REQUEST_NS;
		if (info.si_signo == SIGCHLD)
			children_reap(children);
		else
			pass_on(&relay, &info);
		if (!children->has_ended && !is_stop_pending())
			follow_stop(&relay);
	}
	if (children->outcome.signal == SIGINT && !children->is_interrupted)
		children->is_interrupted = is_ctrl_c_pending();
}

/* Orphans stay unreaped now, so that the watcher's last sample finds all that we have not. */
void children_await_watcher(struct children *children)
{
	const struct timespec beat = clock_timespec(NS_PER_S);
	int64_t deadline_ns =
		children->is_asked_to_end ? clock_now_ns() + SUMMARY_TIMEOUT_NS : INT64_MAX;
	sigset_t all;

	sigfillset(&all);
	while (children->watcher &&
	       !waitpid(children->watcher, &children->watcher_status, WNOHANG)) {
		if (clock_now_ns() >= deadline_ns)
			kill(children->watcher, SIGKILL);
		if (asks_to_end(sigtimedwait(&all, NULL, &beat)))
			deadline_ns = MIN(deadline_ns, clock_now_ns() + SUMMARY_TIMEOUT_NS);
	}
}
