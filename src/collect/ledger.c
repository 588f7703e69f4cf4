#include "ledger.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "collector.h"
#include "origins.h"
#include "thread_list.h"
#include "visit.h"

/* Reads one thread's counters. */
typedef int tally_reader(struct collector *collector, struct watched *watched, struct tally *tally);

/* What the live threads did since the last reading. */
struct progress {
	int64_t counts[IO_COUNTER_COUNT];
	bool lost_a_thread;
};

struct ledger *ledger_of(struct watched *watched)
{
	if (!watched->ledger)
		watched->ledger = calloc(1, sizeof *watched->ledger);
	return watched->ledger;
}

void ledger_free(struct ledger *ledger)
{
	if (!ledger)
		return;
	free(ledger->io_tally.items);
	free(ledger->wait_tally.items);
	free(ledger->delay_tally.items);
	free(ledger);
}

static int tally_io(struct collector *collector, struct watched *watched, struct tally *tally)
{
	struct span text;
	const int result = reader_read(collector->reader, watched, FROM_IO,
				       proc_path(watched->pid, tally->tid, "io"), &text);

	return result < 0 || io_parse(text, tally->counts) ? result : -EINVAL;
}

/* Places in a tally other than of I/O. */
enum {
	TALLY_SUMMED, /* waiting time or I/O delay */
	TALLY_RUN,
};

static int tally_schedstat(struct collector *collector, struct watched *watched,
			   struct tally *tally)
{
	struct schedstat schedstat;
	struct span text;
	const int result = reader_read(collector->reader, watched, FROM_SCHEDSTAT,
				       proc_path(watched->pid, tally->tid, "schedstat"), &text);

	if (result < 0 || !schedstat_parse(text, &schedstat))
		return result < 0 ? result : -EINVAL;
	tally->counts[TALLY_SUMMED] = schedstat.wait_ns;
	tally->counts[TALLY_RUN] = schedstat.run_ns;
	return 0;
}

static int tally_delay(struct collector *collector, struct watched *watched, struct tally *tally)
{
	struct task_stat stat;
	const int result = origin_read_stat(collector, watched, tally->tid, &stat);

	if (result < 0 || stat.last < STAT_BLKIO_TICKS)
		return result < 0 ? result : -EINVAL;
	tally->counts[TALLY_SUMMED] = ticks_to_ns(stat.at[STAT_BLKIO_TICKS], collector->units);
	return 0;
}

static int list_threads(struct collector *collector, const struct watched *watched)
{
	int_array *tids = &collector->pass.tids;

	if (collector->pass.process.fields[FIELD_THREADS] > 1 || watched->live_tid)
		return thread_list_ids(collector, watched);
	tids->count = 0;
	return ARRAY_PUSH(tids, watched->pid) ? 0 : -ENOMEM;
}

/* Fills pass.tally. Fails only if no thread could be read. */
static int read_threads(struct collector *collector, struct watched *watched, tally_reader *read)
{
	struct pass *pass = &collector->pass;
	int result = list_threads(collector, watched);

	pass->tally.count = 0;
	if (result < 0)
		return result;
	if (!ARRAY_RESERVE(&pass->tally, pass->tids.count))
		return -ENOMEM;
	result = -ESRCH;
	for (size_t i = 0; i < pass->tids.count; i++) {
		struct tally tally = { .tid = pass->tids.items[i] };

		result = collector_check(collector, read(collector, watched, &tally));
		if (result == 0)
			pass->tally.items[pass->tally.count++] = tally;
	}
	return pass->tally.count ? 0 : result;
}

static bool follows(const struct tally *now, const struct tally *before)
{
	for (size_t i = 0; i < IO_COUNTER_COUNT; i++)
		if (now->counts[i] < before->counts[i]) /* the id has passed to another thread */
			return false;
	return true;
}

static struct progress compare_tallies(const tally_array *before, const tally_array *now)
{
	struct progress progress = { .lost_a_thread = false };
	size_t survivors = 0;
	size_t old = 0;

	for (size_t i = 0; i < now->count; i++) {
		const struct tally *thread = &now->items[i];

		while (old < before->count && before->items[old].tid < thread->tid)
			old++;

		const bool survived = old < before->count &&
				      before->items[old].tid == thread->tid &&
				      follows(thread, &before->items[old]);
		survivors += survived;
		for (size_t k = 0; k < IO_COUNTER_COUNT; k++)
			progress.counts[k] +=
				thread->counts[k] - (survived ? before->items[old].counts[k] : 0);
	}
	progress.lost_a_thread = survivors < before->count;
	return progress;
}

/* Exactly as large as needed: most processes have one thread, and there are many of them. */
static int keep_tally(tally_array *kept, const tally_array *now)
{
	if (kept->capacity < now->count) {
		struct tally *items = realloc(kept->items, now->count * sizeof *items);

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
static int sum_threads(struct collector *collector, struct watched *watched, struct task *draft,
		       enum field field, tally_reader *read)
{
	if (draft->id.tid) {
		struct tally tally = { .tid = draft->id.tid };
		const int result = read(collector, watched, &tally);

		if (result == 0)
			task_set(draft, field, tally.counts[TALLY_SUMMED]);
		return result;
	}

	struct ledger *ledger = ledger_of(watched);
	const int result = ledger ? read_threads(collector, watched, read) : -ENOMEM;
	if (result < 0)
		return result;

	tally_array *kept = field == FIELD_CPU_WAIT ? &ledger->wait_tally : &ledger->delay_tally;
	const struct progress progress = compare_tallies(kept, &collector->pass.tally);
	task_set(draft, field, draft->fields[field] + progress.counts[TALLY_SUMMED]);
	draft->gaps[field_origin(field)] += progress.lost_a_thread;
	return keep_tally(kept, &collector->pass.tally);
}

int ledger_read_wait(struct collector *collector, struct watched *watched, struct task *draft)
{
	return sum_threads(collector, watched, draft, FIELD_CPU_WAIT, tally_schedstat);
}

int ledger_read_delay(struct collector *collector, struct watched *watched, struct task *draft)
{
	if (!node_has_delays(collector)) /* the kernel then prints 0 */
		return -ENOTSUP;
	return sum_threads(collector, watched, draft, FIELD_IO_DELAY, tally_delay);
}

/* A child may be reaped between our reads of `stat` and of `io`, so ask `stat` once more. */
static bool has_reaped(struct collector *collector, struct watched *watched,
		       const struct task *draft)
{
	struct task_stat stat;

	return draft->fields[FIELD_REAPED_FAULTS] != watched->ledger->reaped_faults ||
	       (origin_read_stat(collector, watched, 0, &stat) == 0 &&
		stat_reaped_faults(&stat) != watched->ledger->reaped_faults);
}

/*
 * A thread that began and ended between two samples was in no listing, but it leaves CPU time that
 * no live thread has. Reading the clock before and after the threads brackets that time.
 */
static bool lost_an_unseen_thread(struct collector *collector, struct watched *watched)
{
	const int64_t early_ns = process_cpu_ns(collector, watched->pid);
	int64_t live_ns = 0;

	if (early_ns < 0 || read_threads(collector, watched, tally_schedstat) < 0)
		return false;
	for (size_t i = 0; i < collector->pass.tally.count; i++)
		live_ns += collector->pass.tally.items[i].counts[TALLY_RUN];

	const bool has_grown = early_ns - live_ns > watched->ledger->ended_threads_ns;
	watched->ledger->ended_threads_ns =
		MAX(process_cpu_ns(collector, watched->pid) - live_ns, 0);
	return has_grown;
}

/* One reading of a process's I/O. */
struct io_step {
	unsigned present;
	int64_t totals[IO_COUNTER_COUNT];
	int64_t grown[IO_COUNTER_COUNT];
	struct progress threads;
	bool has_children_part;
	bool is_ambiguous;
};

/* Often it alone does I/O, among hundreds: then the others' last readings still hold. */
static bool main_thread_explains(struct collector *collector, struct watched *watched,
				 const struct io_step *step)
{
	const tally_array *kept = &watched->ledger->io_tally;
	struct tally now = { .tid = watched->pid };

	if (kept->count < 2 || kept->items[0].tid != now.tid ||
	    tally_io(collector, watched, &now) < 0)
		return false;
	for (size_t i = 0; i < IO_COUNTER_COUNT; i++)
		if (now.counts[i] - kept->items[0].counts[i] != step->grown[i])
			return false;
	kept->items[0] = now;
	return true;
}

/*
 * The process's `io` adds up live threads, ended threads and reaped children. What the live threads
 * do not explain is the children's if one was reaped, and otherwise the process's own.
 */
static int split_io(struct collector *collector, struct watched *watched, const struct task *draft,
		    struct io_step *step)
{
	struct ledger *ledger = watched->ledger;
	const int result = read_threads(collector, watched, tally_io);

	if (result == -ENOMEM)
		return result;
	step->threads = compare_tallies(&ledger->io_tally, &collector->pass.tally);
	if (keep_tally(&ledger->io_tally, &collector->pass.tally) < 0)
		return -ENOMEM;
	if (memcmp(step->grown, step->threads.counts, sizeof step->grown) == 0)
		return 0;
	step->has_children_part = has_reaped(collector, watched, draft);
	step->is_ambiguous = lost_an_unseen_thread(collector, watched);
	step->is_ambiguous |= step->threads.lost_a_thread || result < 0;
	step->is_ambiguous &= step->has_children_part;
	return 0;
}

static void store_io(struct ledger *ledger, const struct io_step *step, struct task *draft)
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
		ledger->reaped_io[i] += step->grown[i] - own;
	}
	ledger->reaped_faults = draft->fields[FIELD_REAPED_FAULTS];
	draft->gaps[FROM_IO] += step->is_ambiguous;
}

int ledger_read_io(struct collector *collector, struct watched *watched, struct task *draft)
{
	/* An exited main thread's files belong to root; /proc/TID shows the whole process too. */
	const pid_t pid =
		watched->live_tid && collector->is_local ? watched->live_tid : watched->pid;
	struct io_step step = { .present = 0 };
	bool has_grown = false;
	struct span text;
	int result =
		reader_read(collector->reader, watched, FROM_IO, proc_path(pid, 0, "io"), &text);

	if (result < 0)
		return result;
	if (!ledger_of(watched))
		return -ENOMEM;
	step.present = io_parse(text, step.totals);
	for (unsigned i = 0; i < IO_COUNTER_COUNT; i++) {
		step.grown[i] = MAX(step.totals[i] - draft->fields[FIELD_READ_TOTAL + i], 0);
		has_grown |= step.grown[i] > 0;
	}
	if (has_grown && !main_thread_explains(collector, watched, &step) &&
	    (result = split_io(collector, watched, draft, &step)) < 0)
		return result;
	if (step.has_children_part && !ARRAY_PUSH(&collector->pass.reapers, watched->pid))
		return -ENOMEM;
	store_io(watched->ledger, &step, draft);
	return 0;
}
