#include "thread_sums.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "collector.h"
#include "proc_files.h"
#include "proctop/base/file.h"
#include "refresh.h"
#include "thread_list.h"

/* Reads one thread's counters. */
typedef int thread_counts_reader(struct collector *collector, struct proc_entry *proc,
				 struct thread_counts *thread);

/* What the live threads did since the last reading. */
struct thread_growth {
	int64_t counts[IO_COUNTER_COUNT];
	bool lost_a_thread;
};

struct thread_sums *thread_sums_of(struct proc_entry *proc)
{
	if (!proc->thread_sums)
		proc->thread_sums = calloc(1, sizeof *proc->thread_sums);
	return proc->thread_sums;
}

void thread_sums_free(struct thread_sums *sums)
{
	if (!sums)
		return;
	free(sums->io_threads.items);
	free(sums->wait_threads.items);
	free(sums->delay_threads.items);
	free(sums);
}

static int read_thread_io(struct collector *collector, struct proc_entry *proc,
			  struct thread_counts *thread)
{
	struct span text;
	const int result = reader_read(collector->reader, proc, FROM_IO,
				       proc_path(proc->pid, thread->tid, "io"), &text);

	return result < 0 || io_parse(text, thread->counts) ? result : -EINVAL;
}

/* Places in `counts`, where they are not those of I/O. */
enum {
	THREAD_COUNTS_SUMMED, /* waiting time or I/O delay */
	THREAD_COUNTS_RUN,
};

static int read_thread_schedstat(struct collector *collector, struct proc_entry *proc,
				 struct thread_counts *thread)
{
	struct schedstat schedstat;
	struct span text;
	const int result = reader_read(collector->reader, proc, FROM_SCHEDSTAT,
				       proc_path(proc->pid, thread->tid, "schedstat"), &text);

	if (result < 0 || !schedstat_parse(text, &schedstat))
		return result < 0 ? result : -EINVAL;
	thread->counts[THREAD_COUNTS_SUMMED] = schedstat.wait_ns;
	thread->counts[THREAD_COUNTS_RUN] = schedstat.run_ns;
	return 0;
}

static int read_thread_delay(struct collector *collector, struct proc_entry *proc,
			     struct thread_counts *thread)
{
	struct task_stat stat;
	const int result = proc_file_read_stat(collector, proc, thread->tid, &stat);

	if (result < 0 || stat.last < STAT_BLKIO_TICKS)
		return result < 0 ? result : -EINVAL;
	thread->counts[THREAD_COUNTS_SUMMED] =
		ticks_to_ns(stat.at[STAT_BLKIO_TICKS], collector->units);
	return 0;
}

static int list_threads(struct collector *collector, struct proc_entry *proc)
{
	int_array *tids = &collector->pass.tids;

	if (collector->pass.process.fields[FIELD_THREADS] > 1 || proc->live_tid)
		return thread_list_ids(collector, proc);
	tids->count = 0;
	return ARRAY_PUSH(tids, proc->pid) ? 0 : -ENOMEM;
}

/* If as many as `stat` counts are all still there, there are no others to list. */
static bool read_known_threads(struct collector *collector, struct proc_entry *proc,
			       const thread_counts_array *known, thread_counts_reader *read)
{
	thread_counts_array *counts = &collector->pass.thread_counts;

	if (known->count < 2 ||
	    (int64_t)known->count != collector->pass.process.fields[FIELD_THREADS] ||
	    !ARRAY_RESERVE(counts, known->count))
		return false;
	for (counts->count = 0; counts->count < known->count; counts->count++) {
		counts->items[counts->count] =
			(struct thread_counts){ .tid = known->items[counts->count].tid };
		if (read(collector, proc, &counts->items[counts->count]) < 0)
			return false;
	}
	return true;
}

/* Fills pass.thread_counts. Fails only if no thread could be read. */
static int read_threads(struct collector *collector, struct proc_entry *proc,
			const thread_counts_array *known, thread_counts_reader *read)
{
	if (read_known_threads(collector, proc, known, read))
		return 0;

	struct pass *pass = &collector->pass;
	int result = list_threads(collector, proc);

	pass->thread_counts.count = 0;
	if (result < 0)
		return result;
	if (!ARRAY_RESERVE(&pass->thread_counts, pass->tids.count))
		return -ENOMEM;
	result = -ESRCH;
	for (size_t i = 0; i < pass->tids.count; i++) {
		struct thread_counts thread = { .tid = pass->tids.items[i] };

		result = collector_check(collector, read(collector, proc, &thread));
		if (result == 0)
			pass->thread_counts.items[pass->thread_counts.count++] = thread;
	}
	return pass->thread_counts.count ? 0 : result;
}

static bool follows(const struct thread_counts *now, const struct thread_counts *before)
{
	for (size_t i = 0; i < IO_COUNTER_COUNT; i++)
		if (now->counts[i] < before->counts[i]) /* the id has passed to another thread */
			return false;
	return true;
}

static struct thread_growth compare_thread_counts(const thread_counts_array *before,
						  const thread_counts_array *now)
{
	struct thread_growth growth = { .lost_a_thread = false };
	size_t survivors = 0;
	size_t old = 0;

	for (size_t i = 0; i < now->count; i++) {
		const struct thread_counts *thread = &now->items[i];

		while (old < before->count && before->items[old].tid < thread->tid)
			old++;

		const bool survived = old < before->count &&
				      before->items[old].tid == thread->tid &&
				      follows(thread, &before->items[old]);
		survivors += survived;
		for (size_t k = 0; k < IO_COUNTER_COUNT; k++)
			growth.counts[k] +=
				thread->counts[k] - (survived ? before->items[old].counts[k] : 0);
	}
	growth.lost_a_thread = survivors < before->count;
	return growth;
}

/* Exactly as large as needed: most processes have one thread, and there are many of them. */
static int keep_thread_counts(thread_counts_array *kept, const thread_counts_array *now)
{
	if (kept->capacity < now->count) {
		struct thread_counts *items = realloc(kept->items, now->count * sizeof *items);

		if (!items)
			return -ENOMEM;
		kept->items = items;
		kept->capacity = now->count;
	}
	for (kept->count = 0; kept->count < now->count; kept->count++)
		kept->items[kept->count] = now->items[kept->count];
	return 0;
}

/* What a thread did between its last reading and its end is lost, so that leaves a gap. */
static int sum_threads(struct collector *collector, struct proc_entry *proc, struct task *draft,
		       enum field field, thread_counts_reader *read)
{
	if (draft->id.tid) {
		struct thread_counts thread = { .tid = draft->id.tid };
		const int result = read(collector, proc, &thread);

		if (result == 0)
			task_set(draft, field, thread.counts[THREAD_COUNTS_SUMMED]);
		return result;
	}

	struct thread_sums *sums = thread_sums_of(proc);
	if (!sums)
		return -ENOMEM;

	thread_counts_array *kept =
		field == FIELD_CPU_WAIT ? &sums->wait_threads : &sums->delay_threads;
	const int result = read_threads(collector, proc, kept, read);
	if (result < 0)
		return result;

	const struct thread_growth growth =
		compare_thread_counts(kept, &collector->pass.thread_counts);
	task_set(draft, field, draft->fields[field] + growth.counts[THREAD_COUNTS_SUMMED]);
	draft->gaps[field_proc_file(field)] += growth.lost_a_thread;
	return keep_thread_counts(kept, &collector->pass.thread_counts);
}

int thread_sums_read_wait(struct collector *collector, struct proc_entry *proc, struct task *draft)
{
	return sum_threads(collector, proc, draft, FIELD_CPU_WAIT, read_thread_schedstat);
}

/* Since Linux 5.14 a switch, off by default. Before, it was on wherever it was built. */
bool kernel_accounts_delays(int proc_fd, struct buffer *scratch)
{
	struct task_stat first;
	int64_t is_on;

	if (file_read_number(proc_fd, "sys/kernel/task_delayacct", &is_on) == 0)
		return is_on != 0;
	/* With no switch to ask, look for evidence: the first process has waited for a disk. */
	return file_read_record(proc_fd, "1/stat", HOST_FILE_LIMIT, scratch) == 0 &&
	       stat_parse(buffer_span(scratch), &first) && first.at[STAT_BLKIO_TICKS] > 0;
}

struct delay_switch {
	int proc_fd;
	bool is_on;
};

static void ask_delay_switch(void *data, struct buffer *scratch)
{
	struct delay_switch *asked = data;

	asked->is_on = kernel_accounts_delays(asked->proc_fd, scratch);
}

static bool has_delays(struct collector *collector)
{
	struct delay_switch asked = { collector->proc_fd, collector->accounts_delays };
	const struct quick_read read = { .call = ask_delay_switch,
					 .data = &asked,
					 .size = sizeof asked };
	struct span unused;

	if (collector->delays_asked_in != collector->sample)
		reader_read_host(collector->reader, &collector->stuck, &read, &unused);
	collector->delays_asked_in = collector->sample;
	return collector->accounts_delays = asked.is_on;
}

int thread_sums_read_delay(struct collector *collector, struct proc_entry *proc, struct task *draft)
{
	if (!has_delays(collector)) /* the kernel then prints 0 */
		return -ENOTSUP;
	return sum_threads(collector, proc, draft, FIELD_IO_DELAY, read_thread_delay);
}

/* A child may be reaped between our reads of `stat` and of `io`, so ask `stat` once more. */
static bool has_reaped(struct collector *collector, struct proc_entry *proc,
		       const struct task *draft)
{
	struct task_stat stat;

	return draft->fields[FIELD_REAPED_FAULTS] != proc->thread_sums->reaped_faults ||
	       (proc_file_read_stat(collector, proc, 0, &stat) == 0 &&
		stat_reaped_faults(&stat) != proc->thread_sums->reaped_faults);
}

/*
 * A thread that began and ended between two samples was in no listing, but it leaves CPU time that
 * no live thread has. Reading the clock before and after the threads brackets that time.
 */
static bool lost_an_unseen_thread(struct collector *collector, struct proc_entry *proc)
{
	const int64_t early_ns = process_cpu_ns(collector, proc->pid);
	int64_t live_ns = 0;

	if (early_ns < 0 || read_threads(collector, proc, &proc->thread_sums->io_threads,
					 read_thread_schedstat) < 0)
		return false;
	for (size_t i = 0; i < collector->pass.thread_counts.count; i++)
		live_ns += collector->pass.thread_counts.items[i].counts[THREAD_COUNTS_RUN];

	const bool has_grown = early_ns - live_ns > proc->thread_sums->ended_threads_ns;
	proc->thread_sums->ended_threads_ns =
		MAX(process_cpu_ns(collector, proc->pid) - live_ns, 0);
	return has_grown;
}

/* One reading of a process's I/O. */
struct io_step {
	unsigned present;
	int64_t totals[IO_COUNTER_COUNT];
	int64_t grown[IO_COUNTER_COUNT];
	struct thread_growth threads;
	bool has_children_part;
	bool is_ambiguous;
};

/* Often only the main thread of hundreds does I/O: then the others' last readings still hold. */
static bool main_thread_explains(struct collector *collector, struct proc_entry *proc,
				 const struct io_step *step)
{
	const thread_counts_array *kept = &proc->thread_sums->io_threads;
	struct thread_counts now = { .tid = proc->pid };

	if (kept->count < 2 || kept->items[0].tid != now.tid ||
	    read_thread_io(collector, proc, &now) < 0)
		return false;
	for (size_t i = 0; i < IO_COUNTER_COUNT; i++)
		if (now.counts[i] - kept->items[0].counts[i] != step->grown[i])
			return false;
	kept->items[0] = now;
	return true;
}

/* While a process has had one thread and no child, all its I/O is that thread's. */
static bool is_lone_thread(struct collector *collector, struct proc_entry *proc,
			   const struct task *draft, const struct io_step *step)
{
	struct thread_counts own = { .tid = proc->pid };

	if (proc->is_parent || proc->live_tid || draft->fields[FIELD_THREADS] != 1 ||
	    (proc->thread_sums && proc->thread_sums->io_threads.count))
		return false;
	/* At the first reading, threads that have ended show as a difference. */
	return bits_has(draft->known, FIELD_READ_TOTAL) ||
	       (read_thread_io(collector, proc, &own) == 0 &&
		memcmp(own.counts, step->totals, sizeof own.counts) == 0);
}

/* For a process that was a lone thread at its last reading, if it has had one. */
static int start_thread_counts(struct proc_entry *proc, const struct task *draft)
{
	struct thread_sums *sums = thread_sums_of(proc);
	struct thread_counts own = { .tid = proc->pid };

	if (!sums)
		return -ENOMEM;
	if (sums->io_threads.count || !bits_has(draft->known, FIELD_READ_TOTAL))
		return 0;
	memcpy(own.counts, &draft->fields[FIELD_READ_TOTAL], sizeof own.counts);
	return keep_thread_counts(&sums->io_threads,
				  &(thread_counts_array){ .items = &own, .count = 1 });
}

/*
 * The process's `io` adds up live threads, ended threads and reaped children. What the live threads
 * do not explain is the children's if one was reaped, and otherwise the process's own.
 */
static int split_io(struct collector *collector, struct proc_entry *proc, const struct task *draft,
		    struct io_step *step)
{
	struct thread_sums *sums = proc->thread_sums;
	const int result = read_threads(collector, proc, &sums->io_threads, read_thread_io);

	if (result == -ENOMEM)
		return result;
	step->threads = compare_thread_counts(&sums->io_threads, &collector->pass.thread_counts);
	if (keep_thread_counts(&sums->io_threads, &collector->pass.thread_counts) < 0)
		return -ENOMEM;
	if (memcmp(step->grown, step->threads.counts, sizeof step->grown) == 0)
		return 0;
	step->has_children_part = has_reaped(collector, proc, draft);
	step->is_ambiguous = lost_an_unseen_thread(collector, proc);
	step->is_ambiguous |= step->threads.lost_a_thread || result < 0;
	step->is_ambiguous &= step->has_children_part;
	return 0;
}

static void store_io(struct thread_sums *sums, const struct io_step *step, struct task *draft)
{
	for (unsigned i = 0; i < IO_COUNTER_COUNT; i++) {
		const int64_t own = step->has_children_part
					    ? MIN(step->threads.counts[i], step->grown[i])
					    : step->grown[i];

		if (!(step->present >> i & 1))
			continue;
		task_set(draft, FIELD_READ_TOTAL + i, step->totals[i]);
		task_set(draft, FIELD_READ + i, draft->fields[FIELD_READ + i] + own);
		task_set(draft, FIELD_CHILDREN_READ + i, draft->fields[FIELD_CHILDREN_READ + i]);
		if (step->has_children_part)
			sums->reaped_io[i] += step->grown[i] - own;
	}
	if (sums)
		sums->reaped_faults = draft->fields[FIELD_REAPED_FAULTS];
	draft->gaps[FROM_IO] += step->is_ambiguous;
}

int thread_sums_read_io(struct collector *collector, struct proc_entry *proc, struct task *draft)
{
	/* An exited main thread's files belong to root; /proc/TID shows the whole process too. */
	const pid_t pid = proc->live_tid && collector->is_local ? proc->live_tid : proc->pid;
	struct io_step step = { .present = 0 };
	bool has_grown = false;
	struct span text;
	int result = reader_read(collector->reader, proc, FROM_IO, proc_path(pid, 0, "io"), &text);

	if (result < 0)
		return result;
	step.present = io_parse(text, step.totals);

	const bool is_lone = is_lone_thread(collector, proc, draft, &step);
	if (!is_lone && start_thread_counts(proc, draft) < 0)
		return -ENOMEM;
	for (unsigned i = 0; i < IO_COUNTER_COUNT; i++) {
		step.grown[i] = MAX(step.totals[i] - draft->fields[FIELD_READ_TOTAL + i], 0);
		has_grown |= step.grown[i] > 0;
	}
	if (has_grown && !is_lone && !main_thread_explains(collector, proc, &step) &&
	    (result = split_io(collector, proc, draft, &step)) < 0)
		return result;
	if (step.has_children_part && !ARRAY_PUSH(&collector->pass.reapers, proc->pid))
		return -ENOMEM;
	store_io(proc->thread_sums, &step, draft);
	return 0;
}
