/* The process beside the command: it counts, samples, writes the tables, and sums up. */
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "app/modes/modes.h"
#include "app/setup/process.h"
#include "app/setup/slurm_conf.h"
#include "command.h"
#include "proctop/base/clock.h"
#include "proctop/base/file.h"
#include "proctop/perf/counter_set.h"
#include "proctop/report/exit_summary.h"
#include "profile_sampler.h"

/* A signal that we got longer ago than this is not the one that the parent asks about. */
#define SAME_SIGNAL_NS NS_PER_S
/* slurm.conf is often on a network file system. */
#define SLURM_CONF_TIMEOUT_NS NS_PER_S

/* The recent signals of one number. */
struct seen_signal {
	pid_t sender;
	int64_t time_ns;
	unsigned count; /* of those that the parent has not asked about */
};

/* Threads that are left behind may use it until the process ends. */
struct watcher {
	struct app *app;
	struct task_step step;
	int parent_fd;
	int signal_fd;
	int summary_fd; /* -1 for none */
	int report_result;
	struct counter_set *counter_set;
	struct command_sampler sampler;
	struct profile_sampler profile_sampler;
	struct seen_signal seen_signals[NSIG];

	/* --output and --record have a source of their own, so that they cannot hold up ours. */
	struct source *table_source;
	struct async_call tables;
	int tables_result;

	struct async_call slurm_conf_call;
	struct site_rules site;
};

static void read_slurm_conf(struct async_call *async_call)
{
	CONTAINER_OF(async_call, struct watcher, slurm_conf_call)->site = slurm_conf_find_rules();
}

static void write_tables(struct async_call *async_call)
{
	struct watcher *watcher = CONTAINER_OF(async_call, struct watcher, tables);

	watcher->tables_result = mode_consume(watcher->app, watcher->table_source);
}

static int open_tables(struct watcher *watcher)
{
	struct app *app = watcher->app;

	if (!app->settings->output[0] && !app->settings->record[0])
		return 0;
	step_claim_output(&watcher->step, app->settings->output, sizeof app->settings->output);
	if (mode_open(app, &watcher->table_source) != EXIT_DONE)
		return -EINVAL;
	return output_open(app);
}

static int open_summary(struct watcher *watcher)
{
	const char *path = watcher->app->settings->summary;

	if (watcher->step.place.tasks && path_names_file(path))
		watcher->summary_fd = step_open_summary(&watcher->step, path, &watcher->app->error);
	else
		watcher->summary_fd = path[0] ? output_open_path(path, &watcher->app->error) : -1;
	return path[0] ? MIN(watcher->summary_fd, 0) : 0;
}

static int open_report(struct watcher *watcher)
{
	struct command_sampler *sampler = &watcher->sampler;

	return watcher->app->settings->report_count
		       ? reporter_open(watcher->app, &sampler->spec, &sampler->usage,
				       watcher->step.place, &sampler->reporter)
		       : 0;
}

static int open_counter_set(struct watcher *watcher, pid_t command)
{
	const struct app *app = watcher->app;
	const struct counter_set_request request = {
		.what = { .kind = COUNTED_TASK, .task.pid = command },
		.events = catalog_events(app->query.catalog),
		.cpus = &app->settings->spec.selection.cpus,
		.descriptor_limit = SIZE_MAX,
		.is_command = true,
	};

	if (app->settings->has_no_counters)
		return 0;
	return (watcher->counter_set = counter_set_open(app->perf, &request)) ? 0 : -ENOMEM;
}

/* Or `pkill proctop` would reach us too, and its signal would pass for one to the whole job. */
static void take_own_name(char *const *command)
{
	const size_t length = (size_t)(command[0] - program_invocation_name);

	prctl(PR_SET_NAME, "watcher");
	memset(program_invocation_name, 0, length);
	span_copy(span_of("watcher"), program_invocation_name, length);
}

static int start_work(struct watcher *watcher, pid_t command)
{
	struct report_options *report = &watcher->app->settings->report;
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	if ((watcher->signal_fd = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK)) < 0)
		return -errno;
	if ((report->stop_fd = wakeup_open()) < 0)
		return report->stop_fd;

	int result = open_counter_set(watcher, command);
	if (result == 0)
		result = command_sampler_start(&watcher->sampler, command,
					       watcher->app->settings->command[0], report->stop_fd);
	if (result == 0)
		result = profile_sampler_start(&watcher->profile_sampler, report->stop_fd);
	watcher->slurm_conf_call =
		(struct async_call){ .run = read_slurm_conf, .destroy = async_call_keep };
	if (result == 0)
		result = async_call_start(&watcher->slurm_conf_call);
	watcher->tables = (struct async_call){ .run = write_tables, .destroy = async_call_keep };
	return result == 0 && watcher->table_source ? async_call_start(&watcher->tables) : result;
}

/* All that can be refused is refused here, before the command starts. */
static int get_ready(struct watcher *watcher)
{
	struct app *app = watcher->app;
	const struct settings *settings = app->settings;
	struct message forked;

	if (!message_receive(watcher->parent_fd, INT64_MAX, &forked))
		_exit(EXIT_OUR_FAILURE);
	app->command_pid = forked.pid;
	if (command_sampler_open(&watcher->sampler, app) < 0 || open_tables(watcher) < 0 ||
	    open_summary(watcher) < 0 || open_report(watcher) < 0 ||
	    profile_sampler_open(&watcher->profile_sampler, app, &watcher->sampler) < 0)
		return -EINVAL;
	release_inherited_descriptors(path_is_stream(settings->output) ||
				      path_is_stream(settings->summary) ||
				      settings_report_to_stream(settings));
	take_own_name(settings->command);

	const int result = start_work(watcher, forked.pid);
	if (result < 0)
		return error_set(&app->error,
				 "cannot watch the command: %s; check ulimit -u and -n",
				 error_name(result));
	message_send(watcher->parent_fd, &(struct message){ .kind = MESSAGE_READY });
	return 0;
}

static unsigned recent_count(const struct seen_signal *seen, pid_t sender)
{
	return seen->sender == sender && clock_now_ns() - seen->time_ns < SAME_SIGNAL_NS
		       ? seen->count
		       : 0;
}

static void note_signals(struct watcher *watcher)
{
	struct signalfd_siginfo info;

	while (read(watcher->signal_fd, &info, sizeof info) == sizeof info) {
		struct seen_signal *seen = &watcher->seen_signals[info.ssi_signo];
		const pid_t sender = (pid_t)info.ssi_pid;

		*seen = (struct seen_signal){ sender, clock_now_ns(),
					      recent_count(seen, sender) + 1 };
	}
}

static void answer(struct watcher *watcher, struct message *question)
{
	struct seen_signal *seen = &watcher->seen_signals[question->signal];

	note_signals(watcher);
	question->is_seen = recent_count(seen, question->pid) > 0;
	seen->count -= question->is_seen;
	message_send(watcher->parent_fd, question);
}

static struct outcome await_outcome(struct watcher *watcher)
{
	struct pollfd watched[] = { { .fd = watcher->parent_fd, .events = POLLIN },
				    { .fd = watcher->signal_fd, .events = POLLIN } };
	struct message message;

	for (;;) {
		const bool has_message =
			poll(watched, ARRAY_SIZE(watched), -1) > 0 && watched[0].revents;

		note_signals(watcher);
		if (!has_message)
			continue;
		if (!message_receive(watcher->parent_fd, INT64_MAX, &message))
			_exit(EXIT_OUR_FAILURE);
		if (message.kind == MESSAGE_ENDED)
			return message.outcome;
		answer(watcher, &message);
	}
}

static int write_summary_file(int fd, const struct exit_summary *run)
{
	struct buffer out = { 0 };

	exit_summary_write_json(run, &out);

	const bool is_shared = run->place.tasks && fd != STDOUT_FILENO;
	const int result =
		out.failed ? -ENOMEM
			   : (is_shared ? step_append_summary : file_write)(fd, buffer_span(&out));
	buffer_free(&out);
	/* NFS reports a full disk only here. */
	return fd != STDOUT_FILENO && close(fd) && result == 0 ? -errno : result;
}

static int write_summary(struct watcher *watcher, const struct outcome *outcome)
{
	const struct settings *settings = watcher->app->settings;
	struct event_count counts[EVENT_LIMIT];
	struct buffer text = { 0 };

	if (watcher->counter_set)
		counter_set_read(watcher->counter_set, counts);
	profile_sampler_finish(&watcher->profile_sampler);

	struct exit_summary run = {
		.command = settings->command[0],
		.outcome = outcome,
		.usage = command_sampler_finish(&watcher->sampler, outcome),
		.events = watcher->counter_set ? catalog_events(watcher->app->query.catalog) : NULL,
		.counts = counts,
		.spec = &settings->spec,
		.place = watcher->step.place,
	};
	run.verdict = usage_judge(run.usage, outcome);
	run.has_node_need = step_add_need(&watcher->step, &run.verdict.need, &run.node_need);
	if (async_call_await(&watcher->slurm_conf_call, SLURM_CONF_TIMEOUT_NS))
		run.site = watcher->site;
	if (outcome->has_run)
		exit_summary_write_text(&run, &text);
	file_write(STDERR_FILENO, buffer_span(&text));
	buffer_free(&text);
	if (watcher->sampler.reporter)
		watcher->report_result = reporter_finish(
			watcher->sampler.reporter,
			(struct account_context){ .outcome = outcome,
						  .verdict = &run.verdict,
						  .node_need = run.has_node_need ? &run.node_need
										 : NULL });
	return watcher->summary_fd < 0 ? 0 : write_summary_file(watcher->summary_fd, &run);
}

static int finish(struct watcher *watcher, const struct outcome *outcome)
{
	struct app *app = watcher->app;

	wakeup_signal(app->settings->report.stop_fd);

	const int result = write_summary(watcher, outcome);
	if (watcher->table_source)
		async_call_join(&watcher->tables);
	if (result < 0)
		return error_set(&app->error, "cannot write to %s: %s", app->settings->summary,
				 error_name(result));
	return MIN(watcher->tables_result, watcher->report_result);
}

void watcher_run(struct app *app, struct task_step step, int parent_fd)
{
	struct watcher watcher = { .app = app, .step = step, .parent_fd = parent_fd };
	int result = get_ready(&watcher);

	if (result == 0) {
		const struct outcome outcome = await_outcome(&watcher);

		result = finish(&watcher, &outcome);
	}
	if (result < 0)
		process_say(&app->error);
	process_end(result < 0 ? EXIT_OUR_FAILURE : EXIT_DONE);
}
