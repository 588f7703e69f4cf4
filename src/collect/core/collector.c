#include "collector.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "child_accounting.h"
#include "proctop/base/clock.h"
#include "proctop/base/file.h"
#include "proctop/base/number_list.h"
#include "refresh.h"
#include "thread_list.h"

enum {
	USUAL_READS = 1024
};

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

static int open_providers(struct collector *collector, const struct live_options *options)
{
	collector->proc_table.entry_size = sizeof(struct proc_entry);
	for (const struct provider *const *each = providers; *each; each++) {
		struct provider_context *context = calloc(1, (*each)->state_size);

		if (!context || !ARRAY_PUSH(&collector->contexts, context)) {
			free(context);
			return -ENOMEM;
		}

		size_t *size = (*each)->process_state_is_rare ? &collector->proc_table.rare_size
							      : &collector->proc_table.entry_size;
		*context = (struct provider_context){
			collector->root_fd,
			collector->proc_fd,
			collector->is_local,
			collector->units,
			collector->now_ns,
			.demand = &collector->demand,
			.procs = &collector->proc_table,
			.hints = &collector->hints,
			.provider = *each,
			.collector = collector,
			.process_offset = *size,
		};
		*size += roundup((*each)->process_state_size, sizeof(int64_t));
		if ((*each)->open)
			(*each)->open(context, options);
	}
	return 0;
}

int collector_open(struct collector *collector, const struct live_options *options,
		   struct pool *pool, struct error *error)
{
	const char *root = options->root ? options->root : "/";

	collector->pool = pool;
	collector->units = kernel_units();
	collector->now_ns = options->now_ns ? options->now_ns : clock_now_ns;
	collector->perf = options->perf;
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
	collector->proc_table.fd_cache.room = collector->is_local ? cached_fds_share() : 0;

	const int result = open_providers(collector, options);
	if (result < 0)
		error_set(error, "out of memory");
	return result;
}

static void discard_drafts(struct pass *pass)
{
	task_clear(&pass->process);
	thread_list_discard(pass);
}

void collector_close(struct collector *collector)
{
	while (collector->contexts.count) {
		struct provider_context *context =
			collector->contexts.items[--collector->contexts.count];

		if (context->provider->close)
			context->provider->close(context);
		free(context);
	}
	free(collector->contexts.items);
	discard_drafts(&collector->pass);
	free(collector->pass.reads.items);
	free(collector->pass.exited.items);
	free(collector->pass.reapers.items);
	free(collector->pass.freed.items);
	free(collector->pass.threads.items);
	free(collector->pass.tids.items);
	free(collector->pass.thread_counts.items);
	demand_free(&collector->demand);
	for (size_t i = 0; i < TEXT_COUNT; i++)
		text_drop(collector->last_texts[i]);
	task_list_drop(collector->published);
	task_list_drop(collector->settled);
	proc_table_free(&collector->proc_table);
	if (collector->perf)
		perf_host_free(collector->perf);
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

void collector_show_process(struct collector *collector, const struct task *process)
{
	for (size_t i = 0; providers[i]; i++)
		if (providers[i]->see_process)
			providers[i]->see_process(collector->contexts.items[i], process);
}

void collector_commit(struct collector *collector, struct proc_entry *proc, struct task *draft)
{
	collector_check(collector, task_commit(&proc->task, draft));
	task_clear(draft);
}

static void enter(struct pass *pass, enum pass_stage stage)
{
	pass->stage = stage;
	pass->cursor = 0;
}

void collector_begin(struct collector *collector, enum pass_kind kind)
{
	collector->pass.kind = kind;
	enter(&collector->pass, kind == PASS_SAMPLE ? STAGE_PROVIDERS : STAGE_PROCESSES);
	if (kind != PASS_SAMPLE) /* a sample that failed stays failed, whatever is added to it */
		return;
	child_accounting_close_sample(collector);
	collector->failure = 0;
	collector->sample++;
	collector->sample_ns = collector->now_ns();
	collector->proc_table.fd_cache.sample = (uint16_t)collector->sample;
	collector->pass.exited.count = 0;
	for (size_t i = 0; providers[i]; i++) {
		collector->contexts.items[i]->sample = collector->sample;
		collector->contexts.items[i]->sample_ns = collector->sample_ns;
	}
}

static bool is_wanted(const struct provider_context *context)
{
	return !context->provider->is_wanted || context->provider->is_wanted(context->demand);
}

/* A scanner that takes over begins with the read that hangs, and is told so at once. */
static void do_quick_reads(struct collector *collector)
{
	struct pass *pass = &collector->pass;

	for (; pass->reads_done < pass->reads.count; pass->reads_done++) {
		const struct queued_read next = pass->reads.items[pass->reads_done];
		struct proc_entry *proc = next.read.proc;
		struct span text = span_of("");
		int result = 0;

		if (proc)
			result = reader_read(collector->reader, proc, next.read.file,
					     proc_path(proc->pid, proc->live_tid, next.read.path),
					     &text);
		else if (next.read.path || next.read.call)
			result = reader_read_host(collector->reader, &next.owner->stuck, &next.read,
						  &text);
		next.read.finish(next.owner, &next.read, collector_check(collector, result), text);
	}
	pass->reads.count = pass->reads_done = 0;
	/* The first sample has a read for every process. */
	if (pass->reads.capacity > USUAL_READS) {
		free(pass->reads.items);
		pass->reads.items = NULL;
		pass->reads.capacity = 0;
	}
}

static void sample_providers(struct collector *collector)
{
	while (providers[collector->pass.cursor]) {
		struct provider_context *context =
			collector->contexts.items[collector->pass.cursor++];

		if (!context->provider->sample || !is_wanted(context) ||
		    collector->sample_ns < context->due_ns)
			continue;
		context->due_ns = collector->sample_ns + context->provider->period_ns;
		context->provider->sample(context);
		do_quick_reads(collector);
	}
	pool_start(collector->pool);

	const int result = pid_scan_run(collector);
	if (result < 0)
		collector->failure = result;
}

static void list_exited(struct collector *collector)
{
	int_array *exited = &collector->pass.exited;

	for (size_t i = 0; i < collector->proc_table.exited.count; i++)
		if (collector->proc_table.exited.items[i].is_parent &&
		    !ARRAY_PUSH(exited, collector->proc_table.exited.items[i].task->id.pid))
			collector_check(collector, -ENOMEM);
	ARRAY_SORT(exited, array_compare_ints);
}

static bool is_orphan(const struct collector *collector, const struct proc_entry *proc)
{
	return proc->task &&
	       number_list_has(&collector->pass.exited, (int)proc->task->fields[FIELD_PPID]);
}

/* After a second's sleep the entries are in no cache, so a loop starts to load the next ones. */
static const struct proc_entry *ahead(const proc_array *all, size_t cursor, size_t steps)
{
	return all->items[MIN(cursor + steps, all->count - 1)];
}

/* True where the processes that the demand does not name already have all that it asks. */
static bool all_have_their_files(const struct collector *collector)
{
	const proc_file_set changed = collector->demand.of_all ^ collector->pass.given_to_all;

	return !(changed & (collector->demand.of_all ^ PROC_FILE(FROM_CLOCKS_ONLY))) &&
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
			refresh_process(collector, proc, wants[*at].tid ? NULL : &wants[*at]);
	}
	/* The processes just read have dropped the threads that are not asked for any more. */
	collector->pass.given_to_all &= collector->demand.of_all;
}

static void refresh_all(struct collector *collector)
{
	struct pass *pass = &collector->pass;
	const proc_array *all = &collector->proc_table.all;
	const struct want *wants = collector->demand.wants.items;
	const size_t want_count = collector->demand.wants.count;

	pass->asks_for_more = !all_have_their_files(collector);
	pass->is_updated = false;
	for (size_t next = 0; pass->cursor < all->count; pass->cursor++) {
		struct proc_entry *proc = all->items[pass->cursor];

		__builtin_prefetch(ahead(all, pass->cursor, 2));
		while (next < want_count && wants[next].pid < proc->pid)
			next++;

		const bool is_named =
			next < want_count && wants[next].pid == proc->pid && !wants[next].tid;
		refresh_process(collector, proc, is_named ? &wants[next] : NULL);
	}
	pass->given_to_all = collector->demand.of_all;
	pass->given_to_threads = collector->demand.of_threads;
}

void collector_scan(struct collector *collector)
{
	struct pass *pass = &collector->pass;
	const proc_array *all = &collector->proc_table.all;

	discard_drafts(pass);
	do_quick_reads(collector);
	if (pass->stage == STAGE_PROVIDERS) {
		sample_providers(collector);
		enter(pass, STAGE_PROCESSES);
	}
	if (pass->stage == STAGE_PROCESSES) {
		if (pass->kind == PASS_AMEND && all_have_their_files(collector))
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
		enter(pass, STAGE_DONE);
	}
	child_accounting_settle(collector);
}

void collector_update(struct collector *collector)
{
	for (size_t i = 0; providers[i]; i++) {
		if (providers[i]->update && is_wanted(collector->contexts.items[i]))
			providers[i]->update(collector->contexts.items[i]);
		do_quick_reads(collector);
	}
	collector->pass.is_updated = true;
	collector->pass.freed.count = 0;
	pool_start(collector->pool);
}

/* While a read of the process hangs, its files that may block are blocked rather than pending. */
static void set_blocked(struct collector *collector, struct proc_entry *proc, bool is_blocked)
{
	struct task *draft = &collector->pass.process;

	task_copy(draft, proc->task);
	for (unsigned file = 0; file < PROC_FILE_COUNT; file++) {
		uint8_t *status = &draft->status[file];

		if (is_blocked ? *status == STATUS_PENDING && proc_file_has(file, MAY_BLOCK)
			       : *status == STATUS_BLOCKED)
			*status = is_blocked ? STATUS_BLOCKED : STATUS_PENDING;
	}
	draft->is_blocked = is_blocked;
	collector_commit(collector, proc, draft);
}

static void list_processes(struct collector *collector, struct snapshot *snapshot)
{
	struct task_list *list = snapshot->processes;

	list->has_no_threads = true;
	for (size_t i = 0; i < collector->proc_table.all.count; i++) {
		struct proc_entry *proc = collector->proc_table.all.items[i];

		__builtin_prefetch(ahead(&collector->proc_table.all, i, 16));
		__builtin_prefetch(ahead(&collector->proc_table.all, i, 8)->task, 1);
		if (!proc->task)
			continue;

		const bool is_blocked = proc->stuck || work_hangs(proc->work);
		if (is_blocked || proc->task->is_blocked)
			set_blocked(collector, proc, is_blocked);
		snapshot->restrictions.blocked += is_blocked;
		list->has_no_threads &= !proc->has_threads;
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
	made->restrictions.node_is_blocked = collector->stuck;
	for (size_t i = 0; providers[i]; i++) {
		struct provider_context *context = collector->contexts.items[i];

		made->restrictions.node_is_blocked |= context->stuck != 0;
		if (providers[i]->publish && is_wanted(context))
			providers[i]->publish(context, made);
	}
	if (collector->failure) {
		snapshot_drop(made);
		return collector->failure;
	}
	task_list_drop(collector->published);
	collector->published = task_list_hold(made->processes);
	*snapshot = made;
	return 0;
}
