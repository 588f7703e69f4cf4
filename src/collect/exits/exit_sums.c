/* Fewer rows for a fork storm: processes are summed by name, and charged to a lasting ancestor. */
#include <string.h>
#include <sys/wait.h>

#include "exit_log.h"
#include "proctop/base/clock.h"
#include "proctop/model/ended.h"

/* A parent's record can come just before that of a child which ends with it. */
#define OUT_OF_ORDER_NS (100 * NS_PER_MS)

enum {
	MOST_NAMED = 4 * ENDED_LISTED_SINGLY,
	DEEPEST_ANCESTRY = 1024,
};

void exit_add_use(struct process_exit *sum, const struct process_exit *more)
{
	sum->cpu_ns += more->cpu_ns;
	sum->user_ns += more->user_ns;
	sum->system_ns += more->system_ns;
	sum->rss_peak = MAX(sum->rss_peak, more->rss_peak);
	for (size_t i = 0; i < IO_COUNTER_COUNT; i++)
		sum->io[i] += more->io[i];
}

static int compare_pids(const void *left, const void *right)
{
	const struct process_exit *a = left;
	const struct process_exit *b = right;

	return a->pid != b->pid ? COMPARE(a->pid, b->pid) : COMPARE(a->end_ns, b->end_ns);
}

static bool is_before(const void *exit, const void *key)
{
	return compare_pids(exit, key) < 0;
}

/* A storm can use a PID twice: the parent is the first of that number to end after the child. */
void exits_skip_unseen(struct process_exit *exits, size_t count)
{
	array_sort(exits, count, sizeof *exits, compare_pids);
	for (struct process_exit *child = exits; child < exits + count; child++) {
		struct process_exit key = { .end_ns = child->end_ns - OUT_OF_ORDER_NS };

		for (int depth = 0; depth < DEEPEST_ANCESTRY && (key.pid = child->ancestor);
		     depth++) {
			const size_t found =
				array_bisect(&key, exits, count, sizeof key, is_before);

			if (found == count || exits[found].pid != key.pid)
				break;
			child->ancestor = exits[found].ancestor;
		}
	}
}

static int compare_kinds(const void *left, const void *right)
{
	const struct process_exit *a = left;
	const struct process_exit *b = right;

	if (a->ancestor != b->ancestor)
		return COMPARE(a->ancestor, b->ancestor);
	if (a->uid != b->uid)
		return COMPARE(a->uid, b->uid);
	if (a->wait_status != b->wait_status)
		return COMPARE(a->wait_status, b->wait_status);
	return strcmp(a->name, b->name);
}

static size_t sum_alike(struct process_exit *exits, size_t count, bool spares_signalled)
{
	size_t kept = 0;

	array_sort(exits, count, sizeof *exits, compare_kinds);
	for (size_t i = 0; i < count; i++) {
		struct process_exit next = exits[i];
		struct process_exit *sum = kept ? &exits[kept - 1] : NULL;

		next.cpu_ns = MAX(next.cpu_ns, next.group_cpu_ns);
		if (!sum || compare_kinds(sum, &next) ||
		    (spares_signalled && WIFSIGNALED(next.wait_status))) {
			exits[kept++] = next;
			continue;
		}
		exit_add_use(sum, &next);
		sum->pid = 0;
		sum->ppid = sum->ancestor;
		sum->count += next.count;
		sum->end_ns = MAX(sum->end_ns, next.end_ns);
		sum->elapsed_ns = 0;
	}
	return kept;
}

size_t exits_condense(struct process_exit *exits, size_t count)
{
	if (count > ENDED_LISTED_SINGLY)
		count = sum_alike(exits, count, true);
	if (count > ENDED_LISTED_SINGLY)
		count = sum_alike(exits, count, false);
	if (count <= MOST_NAMED)
		return count;
	for (size_t i = 0; i < count; i++)
		span_copy(span_of("(others)"), exits[i].name, sizeof exits[i].name);
	return sum_alike(exits, count, false);
}
