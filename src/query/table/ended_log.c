/* Keeps each node's latest ended processes, since a snapshot has only those of its own sample. */
#include <stdlib.h>
#include <string.h>

#include "build.h"
#include "proctop/base/number_list.h"
#include "proctop/model/ended.h"

/* Reused PIDs can make a circle of ancestors. */
enum {
	DEEPEST_ANCESTRY = 4096
};

void ended_log_free(struct ended_log *log)
{
	task_list_drop(log->last);
	for (size_t i = 0; i < log->kept.count; i++)
		task_drop(log->kept.items[i]);
	free(log->kept.items);
	*log = (struct ended_log){ 0 };
}

static pid_t ancestor_of(const struct task *process)
{
	return (pid_t)task_field(process, task_has_ended(process) ? FIELD_ANCESTOR : FIELD_PPID);
}

/* Its ancestors may be gone by the next sample, so this is decided once, as it arrives. */
static bool is_chosen(const struct selection *selection, const struct query_host *host,
		      const struct task *ended)
{
	bool is_below_pid =
		!selection->pids.count || number_list_has(&selection->pids, ended->id.pid);
	bool is_below_ancestor = !selection->ancestor;
	const struct task *at = ended;

	for (int depth = 0; at && depth < DEEPEST_ANCESTRY; depth++) {
		const pid_t above = ancestor_of(at);

		is_below_pid |= number_list_has(&selection->pids, above);
		is_below_ancestor |= above == selection->ancestor &&
				     !number_list_has(&selection->strangers, at->id.pid);
		if ((is_below_pid && is_below_ancestor) || above <= 0)
			break;
		at = task_list_find(host->ended.last, above, 0);
		if (!at)
			at = task_list_find(host->interval.now->processes, above, 0);
	}
	return is_below_pid && is_below_ancestor;
}

static void shorten(struct ended_log *log, size_t most)
{
	const size_t dropped = log->kept.count - MIN(MAX(most, log->fresh), log->kept.count);

	if (!dropped)
		return;
	for (size_t i = 0; i < dropped; i++)
		task_drop(log->kept.items[i]);
	log->kept.count -= dropped;
	memmove((void *)log->kept.items, (void *)(log->kept.items + dropped),
		log->kept.count * sizeof(struct task *));
	log->is_shortened = true;
}

static void add_sample(const struct query *query, struct query_host *host)
{
	const struct snapshot *now = host->interval.now;
	struct ended_log *log = &host->ended;

	task_list_drop(log->last);
	log->last = now->restrictions.exit_sources || !host->interval.before
			    ? task_list_hold(now->ended)
			    : ended_between(host->interval.before, now);
	log->arrived_in = query->now->sample;
	log->lost += now->restrictions.exits_lost;
	log->fresh = 0;
}

static void keep_chosen(const struct query *query, struct query_host *host)
{
	struct ended_log *log = &host->ended;

	for (size_t i = 0; log->last && i < log->last->count; i++) {
		struct task *ended = log->last->tasks[i];

		if (!is_chosen(&query->spec->selection, host, ended))
			continue;
		if (ARRAY_PUSH(&log->kept, ended))
			log->fresh += task_hold(ended) != NULL;
		else
			log->lost++;
	}
	/* All the nodes share the room. */
	shorten(log, MAX(spec_view(query->spec)->lists_ended ? ENDED_KEPT / query->hosts.count : 0,
			 ENDED_KEPT_ASIDE));
}

void ended_log_update(const struct query *query, struct query_host *host)
{
	struct ended_log *log = &host->ended;
	struct task_list *told = host->interval.now->ended;
	const bool is_amended = !host->is_new && told && told != log->last;

	if (host->is_new)
		add_sample(query, host);
	if (is_amended) {
		for (; log->fresh; log->fresh--)
			task_drop(log->kept.items[--log->kept.count]);
		task_list_drop(log->last);
		log->last = task_list_hold(told);
	}
	if (host->is_new || is_amended)
		keep_chosen(query, host);
	host->interval.ended = host->ended.last;
}

bool ended_is_chosen(const struct query *query, const struct member *member)
{
	const struct selection *selection = &query->spec->selection;
	const struct ended_log *log = &query->hosts.items[member_host_index(member)].ended;

	if (!selection->pids.count && !selection->ancestor)
		return true;
	for (size_t i = log->kept.count; i-- > 0;)
		if (log->kept.items[i] == member->task)
			return true;
	return false;
}
