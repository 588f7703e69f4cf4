#include "roster.h"

#include <errno.h>
#include <stdlib.h>

#include "ledger.h"

static void forget(struct departure departure)
{
	task_drop(departure.task);
	ledger_free(departure.ledger);
}

void roster_depart(struct roster *roster, struct watched *watched)
{
	const struct departure departure = { watched->task, watched->ledger };

	/* Without memory for this, the parent is only credited with some time again. */
	if (!watched->task || watched->is_charged || !ARRAY_PUSH(&roster->departed, departure))
		forget(departure);
	kept_files_close(&roster->keeper, &watched->kept);
	*watched = (struct watched){ .pid = watched->pid };
}

static void dismiss(struct roster *roster, struct watched *watched)
{
	roster_depart(roster, watched);
	free(watched);
}

/* Fills `spare` with an entry for each listed PID. */
static int line_up(struct roster *roster)
{
	size_t old = 0;

	roster->spare.count = 0;
	for (size_t i = 0; i < roster->listing.count; i++) {
		const pid_t pid = roster->listing.items[i];

		while (old < roster->all.count && roster->all.items[old]->pid < pid)
			old++;

		const bool is_known = old < roster->all.count && roster->all.items[old]->pid == pid;
		struct watched *watched =
			is_known ? roster->all.items[old++] : calloc(1, sizeof *watched);
		if (!watched)
			return -ENOMEM;
		watched->pid = pid;
		roster->spare.items[roster->spare.count++] = watched;
	}
	return 0;
}

/* Dismisses the entries of `from` that `kept` lacks. */
static void dismiss_others(struct roster *roster, const watched_array *from,
			   const watched_array *kept)
{
	size_t next = 0;

	for (size_t i = 0; i < from->count; i++) {
		struct watched *watched = from->items[i];

		while (next < kept->count && kept->items[next] != watched &&
		       kept->items[next]->pid <= watched->pid)
			next++;
		if (next < kept->count && kept->items[next] == watched)
			next++;
		else
			dismiss(roster, watched);
	}
}

int roster_update(struct roster *roster)
{
	if (!ARRAY_RESERVE(&roster->spare, roster->listing.count))
		return -ENOMEM;
	const int result = line_up(roster);
	if (result < 0) {
		dismiss_others(roster, &roster->spare, &roster->all);
		return result;
	}

	const watched_array old = roster->all;
	dismiss_others(roster, &old, &roster->spare);
	roster->all = roster->spare;
	roster->spare = old;
	return 0;
}

static int compare_to_entry(const void *pid, const void *entry)
{
	return COMPARE(*(const pid_t *)pid, (*(struct watched *const *)entry)->pid);
}

struct watched *roster_find(const struct roster *roster, pid_t pid)
{
	struct watched *const *found = ARRAY_FIND(&roster->all, &pid, compare_to_entry);

	return found ? *found : NULL;
}

struct watched *roster_find_task(const struct roster *roster, struct task_id id)
{
	struct watched *watched = roster_find(roster, id.pid);

	return watched && watched->task && task_id_equal(watched->task->id, id) ? watched : NULL;
}

void roster_forget_departed(struct roster *roster)
{
	for (size_t i = 0; i < roster->departed.count; i++)
		forget(roster->departed.items[i]);
	roster->departed.count = 0;
}

void roster_free(struct roster *roster)
{
	for (size_t i = 0; i < roster->all.count; i++)
		dismiss(roster, roster->all.items[i]);
	roster_forget_departed(roster);
	free(roster->all.items);
	free(roster->spare.items);
	free(roster->listing.items);
	free(roster->departed.items);
}
