/* Why the profile holds less than it might. */
#include <inttypes.h>
#include <stdlib.h>

#include "note_parts.h"
#include "proctop/query/profile.h"

/* A few, so that those of the node have room too. */
enum {
	WARNINGS_SHOWN = 5
};

static void note_events(const struct query *query, const struct profile *profile,
			struct notes *notes)
{
	const struct profile_event *chosen = query_profile_event(query);
	const bool is_file = query->spec->profile.file[0];
	char others[sizeof notes->lines[0]] = "";

	for (size_t i = 0; i < profile->events.count; i++) {
		const struct profile_event *event = &profile->events.items[i];

		if (event != chosen && event->samples)
			string_append(others, sizeof others, "%s%s", others[0] ? ", " : "",
				      event->name->chars);
	}
	if (!chosen && profile->events.count)
		NOTE(notes, "The %s has no event '%s'; it has %s", is_file ? "file" : "profile",
		     query->spec->profile.event, others[0] ? others : "no samples");
	else if (others[0] && !query->spec->profile.event[0])
		NOTE(notes,
		     is_file ? "%s chooses among the file's other events: %s"
			     : "Left out: the nodes that sample other events; %s shows %s",
		     query->audience == AUDIENCE_SCREEN ? "E" : "-e", others);
}

static void note_gaps(const struct profile *profile, struct notes *notes)
{
	for (enum refusal gap = REFUSAL_NONE + 1; gap < REFUSAL_COUNT; gap++)
		if (profile->gaps & REFUSAL_BIT(gap))
			NOTE(notes, "%s%s",
			     gap == REFUSAL_PARANOID_KERNEL || gap == REFUSAL_PARANOID_KERNEL_ADMIN
				     ? "User mode only: "
				     : "Left out: ",
			     refusal_text(gap));
}

static void note_losses(const struct query *query, const struct profile *profile,
			struct notes *notes)
{
	const struct profile_event *event = query_profile_event(query);

	/* The caption has their number. */
	if (event && event->is_python) {
		if (profile->lost > event->samples / 100)
			NOTE(notes,
			     "%" PRIu64
			     " samples were lost: their stacks changed as they were read",
			     profile->lost);
	} else if (profile->lost) {
		NOTE(notes, "%" PRIu64 " samples were lost to a full buffer: %s", profile->lost,
		     query->spec->profile.file[0] ? "record with a larger -m or a lower -F"
						  : "sample less, or raise ulimit -l");
	}
	if (profile->shortened)
		NOTE(notes, "Too many stacks: %" PRIu64 " samples are kept without their callers",
		     profile->shortened);
}

static void note_cut_stacks(const struct query *query, const struct profile *profile,
			    struct notes *notes)
{
	const struct profile_event *event = query_profile_event(query);
	const uint64_t whole = query_profile_sum(query).weight;
	bool *is_cut = profile_cut_calls(profile);
	uint64_t cut = 0;

	for (size_t i = 0; is_cut && i < profile->counts.count; i++) {
		const struct profile_count *count = &profile->counts.items[i];

		if (is_cut[count->call] && query_takes_count(query, event, count))
			cut += count->weight;
	}
	free(is_cut);
	if (profile_cut_matters(cut, whole))
		NOTE(notes, "%.0f%% of the stacks lack callers, so totals may be too low%s",
		     100 * (double)cut / (double)whole,
		     query->spec->profile.file[0] ? ": record with --call-graph dwarf,65528" : "");
}

static bool has_no_target(const struct profile_demand *demand)
{
	return demand->run && !demand->tasks.count && !demand->remote_tasks.count &&
	       !demand->cgroup && !demand->takes_all_tasks;
}

void query_profile_caveats(const struct query *query, struct notes *notes)
{
	const struct profile *profile = query_profile(query);

	if (profile->refusal)
		NOTE(notes, "No profile: %s", refusal_text(profile->refusal));
	note_losses(query, profile, notes);
	for (size_t i = 0; i < MIN(profile->warnings.count, WARNINGS_SHOWN); i++)
		notes_add_clause(notes, profile->warnings.items[i]->chars);
	if (profile->warnings.count > WARNINGS_SHOWN)
		NOTE(notes, "%zu more warnings of this kind are left out",
		     profile->warnings.count - WARNINGS_SHOWN);
	note_cut_stacks(query, profile, notes);
	note_gaps(profile, notes);
}

void profile_notes_add(const struct query *query, struct notes *notes)
{
	const struct profile *profile = query_profile(query);

	if (query_profile_absence(query))
		NOTE(notes, "%s", query_profile_absence(query));
	if (query->interval.now->profile_is_late)
		NOTE(notes, "The profile waits for maps or symbols: is a file system stalled?");
	if (!profile && !query_profile_absence(query) && query->audience != AUDIENCE_SCREEN)
		NOTE(notes,
		     "The profile was not ready in time: its samples go into a later report; "
		     "a longer --timeout waits for them");
	if (!profile)
		return;
	if (profile->failure.text[0])
		NOTE(notes, "%s", profile->failure.text);
	if (profile->damage.text[0])
		NOTE(notes, "%s", profile->damage.text);
	/* A command's last report always comes after its end. */
	if (!profile->refusal && has_no_target(&query->sent.profile) &&
	    !query->spec->selection.ancestor)
		NOTE(notes, "Nothing to sample: the process has ended, or none is selected");
	query_profile_caveats(query, notes);
	note_events(query, profile, notes);
}
