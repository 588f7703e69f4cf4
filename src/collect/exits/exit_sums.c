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

static void add_to_sum(struct process_exit *sum, const struct process_exit *next)
{
	exit_add_use(sum, next);
	sum->pid = 0;
	sum->ppid = sum->ancestor;
	sum->count += next->count;
	sum->end_ns = MAX(sum->end_ns, next->end_ns);
	sum->elapsed_ns = 0;
}

/* Of exits in order: sums each kind that has at least so many processes. */
static size_t sum_kinds(struct process_exit *exits, size_t count, size_t least, bool sums_signalled)
{
	size_t kept = 0;

	for (size_t first = 0, end = 0; first < count; first = end) {
		size_t processes = 0;

		for (; end < count && compare_kinds(&exits[first], &exits[end]) == 0; end++)
			processes += exits[end].count;

		const bool is_summed = processes >= least &&
				       (sums_signalled || !WIFSIGNALED(exits[first].wait_status));
		for (size_t i = first; i < end; i++) {
			if (is_summed && i > first)
				add_to_sum(&exits[kept - 1], &exits[i]);
			else
				exits[kept++] = exits[i];
		}
	}
	return kept;
}

/* The commonest kinds go first, so that one user's storm leaves the others' processes listed. */
size_t exits_condense(struct process_exit *exits, size_t count)
{
	static const size_t least[] = { 64, 16, 4, 2, 2 };

	for (size_t i = 0; i < count; i++)
		exits[i].cpu_ns = MAX(exits[i].cpu_ns, exits[i].group_cpu_ns);
	array_sort(exits, count, sizeof *exits, compare_kinds);
	for (size_t i = 0; i < ARRAY_SIZE(least) && count > ENDED_LISTED_SINGLY; i++)
		count = sum_kinds(exits, count, least[i], i == 0 || i + 1 == ARRAY_SIZE(least));
	if (count <= MOST_NAMED)
		return count;
	for (size_t i = 0; i < count; i++)
		span_copy(span_of("(others)"), exits[i].name, sizeof exits[i].name);
	array_sort(exits, count, sizeof *exits, compare_kinds);
	return sum_kinds(exits, count, 2, true);
}
