#include "thread_list.h"

#include <errno.h>
#include <string.h>

#include "proc_files.h"
#include "proctop/base/dir.h"

int thread_list_ids(struct collector *collector, struct proc_entry *proc)
{
	const struct proc_path path = proc_path(proc->pid, 0, "task");
	const int result = dir_list_numbers(collector->proc_fd, path.text, &collector->pass.tids);

	cached_fds_prune(&collector->proc_table.fd_cache, &proc->cached,
			 collector->pass.tids.count);
	return collector_check(collector, result);
}

void thread_list_discard(struct pass *pass)
{
	task_clear(&pass->thread);
	for (size_t i = 0; i < pass->threads.count; i++)
		task_drop(pass->threads.items[i]);
	pass->threads.count = 0;
}

bool thread_list_lacks_something(const struct collector *collector, const struct task *process)
{
	const struct task_list *threads = process->threads;

	return threads && threads->count &&
	       proc_files_missing(threads->tasks[0], collector->demand.of_threads);
}

/* Only a process's own threads may ask for its threads' CPU clocks; schedstat tells the same. */
static bool read_run_time(struct collector *collector, struct proc_entry *proc, struct task *draft)
{
	struct schedstat schedstat;
	struct span text;

	draft->exact_cpu =
		reader_read(collector->reader, proc, FROM_SCHEDSTAT,
			    proc_path(proc->pid, draft->id.tid, "schedstat"), &text) == 0 &&
		schedstat_parse(text, &schedstat);
	if (!draft->exact_cpu)
		return true;
	if (draft->status[FROM_CLOCK] == STATUS_OK &&
	    draft->fields[FIELD_CPU_TIME] == schedstat.run_ns)
		return !collector->is_local;
	task_set(draft, FIELD_CPU_TIME, schedstat.run_ns);
	task_set_status(draft, FROM_CLOCK, STATUS_OK, collector->now_ns());
	return true;
}

static bool stat_is_due(const struct collector *collector, const struct proc_entry *proc,
			const struct task *draft, enum urgency urgency)
{
	if (urgency >= URGENCY_VISIBLE)
		return collector->pass.kind == PASS_SAMPLE ||
		       draft->read_ns[FROM_STAT] < collector->sample_ns;
	return collector->pass.kind == PASS_SAMPLE &&
	       (draft->fields[FIELD_STATE] == 'R' || draft->fields[FIELD_STATE] == 'D' ||
		draft->status[FROM_STAT] != STATUS_OK || collector->sample_ns >= proc->due_ns);
}

static int read_thread_stat(struct collector *collector, struct proc_entry *proc,
			    struct task *draft)
{
	struct task_stat stat;
	const int result = proc_file_read_stat(collector, proc, draft->id.tid, &stat);

	if (result == -EWOULDBLOCK) {
		proc_file_block_stat(draft);
		return 0;
	}
	if (result < 0)
		return result;
	/* The exited main thread of a live process is no thread any more. */
	if (stat.state == 'Z' && proc->live_tid)
		return -ESRCH;
	draft->id.start_ns = ticks_to_ns(stat.at[STAT_STARTTIME], collector->units);
	proc_file_store_stat(collector, &stat, draft);
	proc_files_forget(draft, proc_files_with(REFRESH_WITH_STAT | REFRESH_WITH_MEMORY));
	return 0;
}

static int fill_thread(struct collector *collector, struct proc_entry *proc, bool may_have_run)
{
	struct task *draft = &collector->pass.thread;
	const struct want want = collector_want(collector, proc->pid, draft->id.tid);
	const bool has_run = may_have_run && read_run_time(collector, proc, draft);

	if (has_run || stat_is_due(collector, proc, draft, want.urgency)) {
		const int result = read_thread_stat(collector, proc, draft);

		if (result < 0)
			return result;
	}
	if (has_run) {
		if (!draft->exact_cpu)
			proc_file_store_ticks(draft);
		proc_files_forget(draft, proc_files_with(REFRESH_AFTER_RUNNING));
	}
	return proc_files_read(collector, proc, want.proc_files, draft);
}

static void add_thread(struct collector *collector, struct proc_entry *proc, pid_t tid,
		       bool may_have_run)
{
	struct pass *pass = &collector->pass;
	struct task *record = task_list_find(pass->process.threads, proc->pid, tid);

	if (record)
		task_copy(&pass->thread, record);
	else
		task_init(&pass->thread, (struct task_id){ .pid = proc->pid, .tid = tid });
	if (fill_thread(collector, proc, may_have_run || !record) == 0) {
		if (record)
			task_hold(record);
		if (collector_check(collector, task_commit(&record, &pass->thread)) == 0)
			pass->threads.items[pass->threads.count++] = record;
		else
			task_drop(record);
	}
	task_clear(&pass->thread);
}

static int adopt_threads(struct pass *pass)
{
	const struct task_list *before = pass->process.threads;

	if (before && before->count == pass->threads.count &&
	    (!before->count || memcmp(before->tasks, pass->threads.items,
				      before->count * sizeof(struct task *)) == 0))
		return 0;

	struct task_list *list = task_list_new(pass->threads.count);
	if (!list)
		return -ENOMEM;
	for (size_t i = 0; i < pass->threads.count; i++)
		list->tasks[list->count++] = task_hold(pass->threads.items[i]);
	task_list_drop(pass->process.threads);
	pass->process.threads = list;
	return 0;
}

/* Threads come and go only while their process runs. */
static int list_current_ids(struct collector *collector, struct proc_entry *proc, bool has_run)
{
	const struct task_list *known = collector->pass.process.threads;
	int_array *tids = &collector->pass.tids;

	if (has_run || !known)
		return thread_list_ids(collector, proc);
	if (!ARRAY_RESERVE(tids, known->count))
		return -ENOMEM;
	for (tids->count = 0; tids->count < known->count; tids->count++)
		tids->items[tids->count] = known->tasks[tids->count]->id.tid;
	return 0;
}

int thread_list_refresh(struct collector *collector, struct proc_entry *proc, bool has_run)
{
	struct pass *pass = &collector->pass;
	int result = list_current_ids(collector, proc, has_run);

	if (result == -ENOMEM || !ARRAY_RESERVE(&pass->threads, pass->tids.count))
		return -ENOMEM;
	if (result < 0 && proc_has_ended(collector->proc_fd, proc->pid, 0))
		return -ESRCH;
	for (size_t i = 0; i < pass->tids.count; i++)
		add_thread(collector, proc, pass->tids.items[i], has_run);
	result = adopt_threads(pass);
	thread_list_discard(pass);
	return result;
}
