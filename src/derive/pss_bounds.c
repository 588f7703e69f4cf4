#include "proctop/derive/pss_bounds.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "proctop/base/clock.h"
#include "proctop/derive/sizes.h"

/* A change of less than this share of a process's memory is noise. */
#define NOTABLE 0.02
#define PEAK_TOLERANCE 1.1
#define PEAK_SLACK (2 * MIB)
/* A peak that is held for 3 s shows in two samples that are no further apart than this. */
#define CONFIRMING_NS (1500 * NS_PER_MS)
/* A reading has the time of its start, and takes up to about this long. */
#define WALK_NS (200 * NS_PER_MS)

static double rise(double from, double to)
{
	return MAX(to - from, 0);
}

static double file_part(struct resident sizes)
{
	return sizes.rss - sizes.anon;
}

static struct resident resident_of(const struct task *process, const struct resident *before)
{
	const int64_t *fields = process->fields;
	struct resident sizes = {
		.rss = (double)fields[FIELD_RSS],
		.faulted = (double)(fields[FIELD_MINOR_FAULTS] + fields[FIELD_MAJOR_FAULTS]) *
			   getpagesize(),
	};

	sizes.anon = status_is_known(task_status(process, FIELD_NOSHARE))
			     ? MIN((double)fields[FIELD_NOSHARE], sizes.rss)
			     : rise(file_part(*before), sizes.rss);
	return sizes;
}

/* A fault can map many pages, which RSS shows, or copy one that was shared, which it does not. */
static double gain_between(struct resident before, struct resident now)
{
	const double copied = MIN(rise(before.faulted, now.faulted), now.anon);

	return MAX(rise(before.anon, now.anon), copied) + rise(file_part(before), file_part(now));
}

/* The pages of which others get a larger share when it exits, unmaps them or copies them. */
static double shared_bytes(const struct pss_member *member)
{
	const bool has_forked = member->shares_anon && !member->had_shared_anon;

	if (!member->read_ns || has_forked)
		return MAX(member->now.rss, member->at_read.rss);
	return rise(member->uss, member->at_read.rss) +
	       rise(file_part(member->at_read), file_part(member->now));
}

static void take_reading(struct pss_bounds *bounds, struct pss_member *member,
			 const struct task *process, struct resident at_read)
{
	const bool is_split = status_is_known(task_status(process, FIELD_PSS_ANON));
	const bool has_mapped =
		file_part(at_read) - file_part(member->at_read) > NOTABLE * at_read.rss;
	const double was_shared = shared_bytes(member);

	member->pss = (double)task_field(process, FIELD_PSS);
	member->uss = MIN((double)task_field(process, FIELD_USS), member->pss);
	member->pss_anon = is_split ? MIN((double)task_field(process, FIELD_PSS_ANON), member->pss)
				    : MIN(member->pss, at_read.anon);
	member->had_shared_anon =
		(is_split ? member->pss_anon : member->uss) < (1 - NOTABLE) * at_read.anon;
	member->shares_anon = member->had_shared_anon;
	if (member->read_ns && member->has_changed)
		bounds->released += rise(at_read.rss - member->uss, was_shared);
	/* One that is still mapping pages may take its share of them while the others are read. */
	if (!member->is_new && has_mapped)
		member->joined_ns = member->mapped_ns == bounds->time_ns
					    ? process->read_ns[FROM_SMAPS]
					    : member->mapped_ns;
	member->read_ns = process->read_ns[FROM_SMAPS];
	member->at_read = at_read;
	member->released_seen = NAN;
}

static void update_member(struct pss_bounds *bounds, struct pss_member *member,
			  const struct task *process)
{
	const struct resident before = member->now;

	member->now = resident_of(process, &before);
	member->ppid = (pid_t)process->fields[FIELD_PPID];
	member->is_fork = task_is_fork(process);
	member->status = task_status(process, FIELD_PSS);

	const double gain = member->is_new ? 0 : gain_between(before, member->now);
	const bool has_changed = !member->is_new && (gain > 0 || member->now.rss < before.rss);
	bounds->gained += gain;
	bounds->doubtful += MIN(rise(member->now.rss, before.rss), member->pss - member->uss);
	member->gained += gain;
	member->has_changed |= has_changed;
	if (!member->read_ns)
		bounds->released += gain + rise(member->now.rss, before.rss);
	if (file_part(member->now) > file_part(before))
		member->mapped_ns = bounds->time_ns;
	if (!status_is_known(member->status) || member->read_ns == process->read_ns[FROM_SMAPS])
		return;

	/* A slow reading can arrive with a later sample than the one that it was made for. */
	const bool is_late =
		!member->is_new && process->read_ns[FROM_SMAPS] < process->read_ns[FROM_STAT];
	take_reading(bounds, member, process, is_late ? before : member->now);
	member->gained = is_late ? gain : 0;
	member->has_changed = is_late && has_changed;
}

void pss_bounds_begin(struct pss_bounds *bounds, const struct snapshot *now)
{
	const pss_member_array spare = bounds->previous;

	if (!bounds->time_ns)
		bounds->high = INFINITY;
	bounds->is_amended = bounds->time_ns == now->time_ns;
	bounds->time_ns = now->time_ns;
	bounds->boot_ns = now->boot_ns;
	bounds->previous = bounds->members;
	bounds->members = spare;
	bounds->members.count = 0;
	bounds->cursor = 0;
	bounds->gained = bounds->doubtful = 0;
	bounds->has_failed = false;
}

/* Passes over the members that have ended, up to `id`; with NULL, over all that are left. */
static const struct pss_member *find_previous(struct pss_bounds *bounds, const struct task_id *id)
{
	while (bounds->cursor < bounds->previous.count) {
		const struct pss_member *old = &bounds->previous.items[bounds->cursor];

		if (id && old->id.pid > id->pid)
			break;
		bounds->cursor++;
		if (id && task_id_equal(old->id, *id))
			return old;
		bounds->released += shared_bytes(old);
		bounds->doubtful += old->pss - old->uss;
	}
	return NULL;
}

void pss_bounds_add(struct pss_bounds *bounds, const struct task *process)
{
	const struct pss_member *old = find_previous(bounds, &process->id);
	/* A slow scan also finds those that were forked after the sample began. */
	const int64_t found_ns = MAX(bounds->time_ns, process->read_ns[FROM_STAT]);
	struct pss_member member =
		old ? *old : (struct pss_member){ .id = process->id, .joined_ns = found_ns };

	member.is_new = !old;
	update_member(bounds, &member, process);
	bounds->has_failed |= !ARRAY_PUSH(&bounds->members, member);
}

static int compare_pid(const void *pid, const void *member)
{
	return COMPARE(*(const pid_t *)pid, ((const struct pss_member *)member)->id.pid);
}

/* A fork adds nothing by itself. Its faults begin at zero, and can exceed its RSS if it has
 * forked in turn and then copied its pages. */
static double gain_of_newcomer(struct pss_bounds *bounds, const struct pss_member *member)
{
	struct pss_member *parent =
		member->is_fork ? ARRAY_FIND(&bounds->members, &member->ppid, compare_pid) : NULL;
	const struct resident now = member->now;

	if (!parent)
		return MAX(now.rss, MIN(now.faulted, 2 * now.anon));
	parent->shares_anon |= parent->read_ns < bounds->time_ns;

	const double own_anon =
		MAX(rise(parent->now.anon, now.anon), MIN(now.faulted, 2 * now.anon));
	/* A fork inherits few of the pages of files, but mostly maps those that its parent has. */
	return own_anon + (member->read_ns ? member->pss - member->pss_anon : file_part(now));
}

/* Anonymous memory that it does not share is in `statm`, whose counters can lag a little. */
static double unshared_anon(const struct pss_member *member)
{
	return MAX(member->now.anon, member->has_changed ? 0 : member->pss_anon);
}

/* The least that is left of its reading. */
static double low_of(const struct pss_member *member)
{
	const double freed = rise(member->now.anon, member->at_read.anon);
	const double unmapped = rise(file_part(member->now), file_part(member->at_read));

	return (member->had_shared_anon ? rise(freed, member->pss_anon) : unshared_anon(member)) +
	       rise(unmapped, member->pss - member->pss_anon);
}

static double high_of(const struct pss_member *member)
{
	if (!member->read_ns)
		return member->now.rss;

	const double mapped = rise(file_part(member->at_read), file_part(member->now));
	/* Where it has copied all its pages, the others are left with the originals. */
	const double anon = member->shares_anon
				    ? member->pss_anon + MIN(member->gained, member->now.anon)
				    : unshared_anon(member);
	return anon + member->pss - member->pss_anon + mapped;
}

/* Where the sum of the readings that agree with each other changes. */
struct edge {
	int64_t time_ns;
	double change;
};

static int compare_edges(const void *left, const void *right)
{
	const struct edge *a = left;
	const struct edge *b = right;

	return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
					: COMPARE(b->change, a->change);
}

/*
 * Take any moment. No page counts twice in the readings made since then, if those of members that
 * joined later count only with their private pages. The best such moment gives the bound.
 */
static double lowest_sum(struct pss_bounds *bounds)
{
	ARRAY_OF(struct edge) edges = { 0 };
	double sum = 0;

	if (!ARRAY_RESERVE(&edges, 2 * bounds->members.count)) {
		bounds->has_failed = true;
		return 0;
	}
	for (size_t i = 0; i < bounds->members.count; i++) {
		const struct pss_member *member = &bounds->members.items[i];

		if (!member->read_ns)
			continue;

		const double low = low_of(member);
		const double shared = MIN(member->pss - member->uss, low);
		sum += low - shared;
		edges.items[edges.count++] =
			(struct edge){ MIN(member->joined_ns, member->read_ns), shared };
		edges.items[edges.count++] = (struct edge){ member->read_ns, -low };
	}
	ARRAY_SORT(&edges, compare_edges);

	double best = sum;
	for (size_t i = 0; i < edges.count; i++) {
		sum += edges.items[i].change;
		best = MAX(best, sum);
	}
	free(edges.items);
	return best;
}

/* The readings with their gains, and the released shares that the older of them lack. */
static double highest_sum(struct pss_bounds *bounds)
{
	double sum = 0;
	double rss = 0;
	double most_owed = 0;
	double room = 0;

	for (size_t i = 0; i < bounds->members.count; i++) {
		struct pss_member *member = &bounds->members.items[i];
		const double high = high_of(member);

		if (isnan(member->released_seen))
			member->released_seen = bounds->released;
		sum += high;
		rss += MAX(member->now.rss, member->pss * !member->has_changed);
		most_owed = MAX(most_owed, bounds->released - member->released_seen);
		room += MIN(bounds->released - member->released_seen, rise(high, member->now.rss));
	}
	return MIN(sum + MIN(most_owed, room), rss);
}

/* A member that is merely waiting for its reading is covered by the upper bound. */
static enum status status_of_all(const pss_member_array *members)
{
	enum status missing = STATUS_PENDING;
	bool has_reading = false;

	for (size_t i = 0; i < members->count; i++) {
		has_reading |= members->items[i].read_ns != 0;
		missing = status_worse(missing, members->items[i].status);
	}
	if (!has_reading)
		return missing;
	return missing == STATUS_PENDING ? STATUS_OK : STATUS_PARTIAL;
}

/* One that was forked between the scan and the readings had a share that their sum lacked. */
static bool was_missed(const struct pss_bounds *bounds, const struct pss_member *member)
{
	return member->is_fork && bounds->time_ns - (bounds->boot_ns - member->id.start_ns) <=
					  bounds->newest_read_ns + WALK_NS;
}

/*
 * A member that exits just after its reading leaves its share to those that are read next, and so
 * that share counts twice. Readings raise `high` only once a later scan has shown who has left.
 */
static void confirm_readings(struct pss_bounds *bounds)
{
	if (!bounds->is_amended)
		bounds->high = MAX(bounds->high, bounds->low_by_readings - bounds->doubtful);
}

static void take_newcomers(struct pss_bounds *bounds)
{
	int64_t newest_read_ns = 0;

	for (size_t i = 0; i < bounds->members.count; i++) {
		const struct pss_member *member = &bounds->members.items[i];

		newest_read_ns = MAX(newest_read_ns, member->read_ns);
		if (member->is_new)
			bounds->gained += gain_of_newcomer(bounds, member);
		if (member->is_new && was_missed(bounds, member))
			bounds->high = MAX(bounds->high, bounds->high_by_gains);
	}
	bounds->newest_read_ns = newest_read_ns;
	bounds->high_by_gains = bounds->high + bounds->gained;
}

int pss_bounds_end(struct pss_bounds *bounds)
{
	find_previous(bounds, NULL);
	confirm_readings(bounds);
	take_newcomers(bounds);

	bounds->high = MIN(bounds->high_by_gains, highest_sum(bounds));
	bounds->low_by_readings = lowest_sum(bounds);
	bounds->low = MIN(bounds->low_by_readings, bounds->high);
	bounds->status = status_of_all(&bounds->members);
	if (!bounds->has_failed)
		return 0;
	bounds->high = INFINITY;
	return -ENOMEM;
}

void pss_bounds_free(struct pss_bounds *bounds)
{
	free(bounds->members.items);
	free(bounds->previous.items);
}

void pss_peak_update(struct pss_peak *peak, const struct pss_bounds *bounds, double high)
{
	if (bounds->time_ns != peak->time_ns) {
		const bool is_close = bounds->time_ns - peak->time_ns <= CONFIRMING_NS;

		/* A sample's bound is final once no more readings can come for it. */
		peak->high = MAX(peak->high, is_close ? MIN(peak->earlier_high, peak->newest_high)
						      : peak->newest_high);
		peak->earlier_high = is_close ? peak->newest_high : INFINITY;
		peak->time_ns = bounds->time_ns;
	}
	peak->newest_high = high;
	if (!status_is_known(bounds->status)) {
		peak->status =
			peak->is_known ? peak->status : status_worse(peak->status, bounds->status);
	} else if (!peak->is_known || bounds->low >= peak->low) {
		peak->low = bounds->low;
		peak->status = bounds->status;
		peak->is_known = true;
	}
}

struct value pss_peak_value(const struct pss_peak *peak)
{
	const double high = MAX(peak->high, peak->newest_high);

	if (!peak->is_known)
		return value_missing(status_worse(peak->status, STATUS_PENDING));
	return (struct value){ .number = peak->low,
			       .status = high > peak->low * PEAK_TOLERANCE + PEAK_SLACK
						 ? STATUS_PARTIAL
						 : peak->status };
}
