#include "collector.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "child_accounting.h"
#include "collect/proc/cmdline.h"
#include "proctop/base/clock.h"
#include "proctop/base/file.h"
#include "proctop/base/number_list.h"
#include "refresh.h"
#include "thread_list.h"

/* A read that is merely slow, on a loaded node, should not be called blocked. */
#define BLOCKED_AFTER_NS (500 * NS_PER_MS)

#define MOST_DESCRIPTORS 65536

/* Our own PID can match by chance; a second number in NSpid gives an outer namespace away. */
static bool has_our_pids(int proc_fd)
{
	struct buffer status = { 0 };
	struct span pids;
	uint64_t numbers[2];
	const bool is_ours = file_read(proc_fd, "self/status", 1 << 20, &status) == 0 &&
			     (keyed_find(buffer_span(&status), "NSpid", &pids) ||
			      keyed_find(buffer_span(&status), "Tgid", &pids)) &&
			     span_numbers(&pids, numbers, 2) == 1 &&
			     numbers[0] == (uint64_t)getpid();

	buffer_free(&status);
	return is_ours;
}

static size_t descriptor_limit(void)
{
	struct rlimit limit = { .rlim_cur = 1024 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return (size_t)MIN(limit.rlim_cur, MOST_DESCRIPTORS);
}

int collector_open(struct collector *collector, const struct live_options *options,
		   struct pool *pool, struct error *error)
{
	const char *root = options->root ? options->root : "/";
	const size_t descriptors = descriptor_limit();

	collector->pool = pool;
	collector->units = kernel_units();
	collector->now_ns = options->now_ns ? options->now_ns : clock_now_ns;
	counter_sets_init(&collector->counter_sets, options->perf,
			  descriptors - cached_fds_share(descriptors));
	collector->root_fd = file_open_dir(AT_FDCWD, root);
	collector->proc_fd = collector->root_fd < 0 ? collector->root_fd
						    : file_open_dir(collector->root_fd, "proc");
	if (collector->proc_fd < 0) {
		error_set(error, "cannot open %s/proc: %s", strcmp(root, "/") == 0 ? "" : root,
			  error_name(collector->proc_fd));
		return collector->proc_fd;
	}
	collector->is_local = strcmp(root, "/") == 0 && has_our_pids(collector->proc_fd);
	/* A file of a made-up tree may be replaced, which a kept descriptor would not show. */
	collector->proc_table.fd_cache.room =
		collector->is_local ? cached_fds_share(descriptors) : 0;
	return 0;
}

static void discard_drafts(struct pass *pass)
{
	task_clear(&pass->process);
	thread_list_discard(pass);
}

void collector_close(struct collector *collector)
{
	discard_drafts(&collector->pass);
	free(collector->pass.exited.items);
	free(collector->pass.reapers.items);
	free(collector->pass.threads.items);
	free(collector->pass.tids.items);
	free(collector->pass.thread_counts.items);
	demand_free(&collector->demand);
	text_drop(collector->last_name);
	proc_table_free(&collector->proc_table);
	host_free(&collector->host);
	detail_lists_free(&collector->detail_lists);
	jobs_free(&collector->jobs);
	users_free(&collector->users);
	smaps_reads_free(&collector->smaps_reads);
	profiling_free(&collector->profiling);
	counter_sets_free(&collector->counter_sets);
	file_close(collector->proc_fd);
	file_close(collector->root_fd);
}

int collector_check(struct collector *collector, int result)
{
	if (error_is_shortage(result))
		collector->failure = result;
	return result;
}

struct want collector_want(const struct collector *collector, pid_t pid, pid_t tid)
{
	const struct want *found = demand_find(&collector->demand, pid, tid);
	struct want want = found ? *found : (struct want){ .pid = pid, .tid = tid };

	want.proc_files |= tid ? collector->demand.of_threads : collector->demand.of_all;
	return want;
}

void collector_each_named(struct collector *collector, proc_file_set proc_files,
			  want_handler *handle)
{
	for (size_t i = 0; i < collector->demand.wants.count; i++) {
		struct want want = collector->demand.wants.items[i];

		want.proc_files |= collector->demand.of_all;

		struct proc_entry *proc =
			want.tid || !(want.proc_files & proc_files)
				? NULL
				: proc_table_find(&collector->proc_table, want.pid);
		if (proc && proc->task)
			handle(collector, proc, want);
	}
}

void collector_each_wanted(struct collector *collector, proc_file_set proc_files,
			   want_handler *handle)
{
	const proc_array *all = &collector->proc_table.all;

	if (!(collector->demand.of_all & proc_files)) {
		collector_each_named(collector, proc_files, handle);
		return;
	}
	for (size_t i = 0; i < all->count; i++)
		if (all->items[i]->task)
			handle(collector, all->items[i],
			       collector_want(collector, all->items[i]->pid, 0));
}

void collector_commit(struct collector *collector, struct proc_entry *proc, struct task *draft)
{
	collector_check(collector, task_commit(&proc->task, draft));
	task_clear(draft);
}

void collector_begin(struct collector *collector, enum pass_kind kind)
{
	collector->pass.kind = kind;
	collector->pass.stage = STAGE_START;
	/* A sample that failed stays failed, whatever is added to it. */
	if (kind == PASS_SAMPLE)
		collector->failure = 0;
}

static void enter(struct pass *pass, enum pass_stage stage)
{
	pass->stage = stage;
	pass->cursor = 0;
}

static void start_sample(struct collector *collector)
{
	const int64_t now_ns = collector->now_ns();

	smaps_reads_earn(&collector->smaps_reads,
			 collector->sample ? now_ns - collector->sample_ns : 0);
	collector->sample++;
	collector->sample_ns = now_ns;
	collector->proc_table.fd_cache.sample = (uint16_t)collector->sample;
	collector->pass.exited.count = 0;
}

/* A scanner that takes over does this again from its start. */
static void sample_host(struct collector *collector)
{
	host_sample(collector);
	counter_sets_sample(collector);

	const int result = pid_scan_run(collector);
	if (result < 0)
		collector->failure = result;
}

static void list_exited(struct collector *collector)
{
	int_array *exited = &collector->pass.exited;

	for (size_t i = 0; i < collector->proc_table.exited.count; i++)
		if (!ARRAY_PUSH(exited, collector->proc_table.exited.items[i].task->id.pid))
			collector_check(collector, -ENOMEM);
	ARRAY_SORT(exited, array_compare_ints);
}

static bool is_orphan(const struct collector *collector, const struct proc_entry *proc)
{
	return proc->task &&
	       number_list_has(&collector->pass.exited, (int)proc->task->fields[FIELD_PPID]);
}

/* After a second's sleep the records are in no cache; they load during the system calls. */
static void prefetch(const proc_array *all, size_t cursor)
{
	if (cursor + 2 >= all->count)
		return;

	const struct task *next = all->items[cursor + 1]->task;
	__builtin_prefetch(all->items[cursor + 2]);
	__builtin_prefetch(&all->items[cursor + 2]->cached);
	if (next) {
		__builtin_prefetch(next);
		__builtin_prefetch(&next->fields[FIELD_THREADS]);
		__builtin_prefetch(&next->threads);
	}
}

/* All others already have what is asked of everyone. */
static bool amends_only_the_named(const struct collector *collector)
{
	return collector->pass.kind == PASS_AMEND &&
	       !(collector->demand.of_all & ~collector->pass.given_to_all) &&
	       !(collector->demand.of_threads & ~collector->pass.given_to_threads);
}

static void refresh_named(struct collector *collector)
{
	const struct want *wants = collector->demand.wants.items;

	for (size_t *at = &collector->pass.cursor; *at < collector->demand.wants.count; ++*at) {
		struct proc_entry *proc =
			*at && wants[*at].pid == wants[*at - 1].pid
				? NULL
				: proc_table_find(&collector->proc_table, wants[*at].pid);

		if (proc)
			refresh_process(collector, proc);
	}
	/* Those have let go of threads that are no longer asked for. */
	collector->pass.given_to_all &= collector->demand.of_all;
}

static void refresh_all(struct collector *collector)
{
	struct pass *pass = &collector->pass;
	const proc_array *all = &collector->proc_table.all;

	for (; pass->cursor < all->count; pass->cursor++) {
		prefetch(all, pass->cursor);
		refresh_process(collector, all->items[pass->cursor]);
	}
	pass->given_to_all = collector->demand.of_all;
	pass->given_to_threads = collector->demand.of_threads;
}

void collector_scan(struct collector *collector)
{
	struct pass *pass = &collector->pass;
	const proc_array *all = &collector->proc_table.all;

	discard_drafts(pass);
	if (pass->stage == STAGE_START) {
		if (pass->kind == PASS_SAMPLE)
			start_sample(collector);
		enter(pass, STAGE_HOST);
	}
	if (pass->stage == STAGE_HOST) {
		if (pass->kind == PASS_SAMPLE)
			sample_host(collector);
		enter(pass, STAGE_PROCESSES);
	}
	if (pass->stage == STAGE_PROCESSES) {
		if (amends_only_the_named(collector))
			refresh_named(collector);
		else
			refresh_all(collector);
		list_exited(collector);
		enter(pass, STAGE_ORPHANS);
	}
	if (pass->stage == STAGE_ORPHANS) {
		for (; pass->exited.count && pass->cursor < all->count; pass->cursor++)
			if (is_orphan(collector, all->items[pass->cursor]))
				refresh_orphan(collector, all->items[pass->cursor]);
		pass->exited.count = 0;
		enter(pass, STAGE_JOBS);
	}
	jobs_scan(collector);
	child_accounting_settle(collector);
}

void collector_dispatch(struct collector *collector)
{
	users_dispatch(collector);
	commands_dispatch(collector);
	jobs_dispatch(collector);
	counter_sets_dispatch(collector);
	profiling_dispatch(collector);
	detail_lists_dispatch(collector);
	smaps_reads_dispatch(collector);
	pool_start(collector->pool);
}

/* Says that a value is not merely on its way. */
static void mark_blocked(struct collector *collector, struct proc_entry *proc)
{
	static const enum proc_file behind_mmap_lock[] = { FROM_CMDLINE, FROM_SMAPS };
	struct task *draft = &collector->pass.process;

	task_copy(draft, proc->task);
	for (size_t i = 0; i < ARRAY_SIZE(behind_mmap_lock); i++)
		if (draft->status[behind_mmap_lock[i]] == STATUS_PENDING)
			draft->status[behind_mmap_lock[i]] = STATUS_BLOCKED;
	draft->is_blocked = true;
	collector_commit(collector, proc, draft);
}

static void clear_blocked(struct collector *collector, struct proc_entry *proc)
{
	struct task *draft = &collector->pass.process;

	task_copy(draft, proc->task);
	for (size_t proc_file = 0; proc_file < PROC_FILE_COUNT; proc_file++)
		if (draft->status[proc_file] == STATUS_BLOCKED)
			draft->status[proc_file] = STATUS_PENDING;
	draft->is_blocked = false;
	collector_commit(collector, proc, draft);
}

static void list_processes(struct collector *collector, struct snapshot *snapshot)
{
	const int64_t blocked_since_ns = clock_now_ns() - BLOCKED_AFTER_NS;
	struct task_list *list = snapshot->processes;

	for (size_t i = 0; i < collector->proc_table.all.count; i++) {
		struct proc_entry *proc = collector->proc_table.all.items[i];
		const struct work *work = proc->work;

		prefetch(&collector->proc_table.all, i);
		if (!proc->task)
			continue;
		if (proc->stuck || (work && work->stuck && work->submitted_ns < blocked_since_ns)) {
			mark_blocked(collector, proc);
			snapshot->restrictions.blocked++;
		} else if (proc->task->is_blocked) {
			clear_blocked(collector, proc);
		}
		list->tasks[list->count++] = task_hold(proc->task);
	}
}

int collector_snapshot(struct collector *collector, struct snapshot **snapshot)
{
	struct snapshot *made = snapshot_new();

	if (!made || !(made->processes = task_list_new(collector->proc_table.all.count))) {
		snapshot_drop(made);
		return -ENOMEM;
	}
	made->sample = collector->sample;
	made->time_ns = collector->sample_ns;
	made->is_local = collector->is_local;
	list_processes(collector, made);
	host_publish(&collector->host, made);
	detail_lists_publish(&collector->detail_lists, made);
	jobs_publish(collector, made);
	smaps_reads_publish(&collector->smaps_reads, made);
	profiling_publish(&collector->profiling, made);
	collector_check(collector, users_publish(&collector->users, made));
	collector_check(collector, counter_sets_publish(&collector->counter_sets, made));
	if (collector->failure) {
		snapshot_drop(made);
		return collector->failure;
	}
	*snapshot = made;
	return 0;
}
