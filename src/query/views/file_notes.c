/* Whose open files are missing from the table, and which file systems do not answer. */
#include "note_parts.h"
#include "proctop/derive/open_files.h"
#include "proctop/model/open_file.h"

static void note_holders(const struct query *query, struct notes *notes)
{
	const member_array *listed = &query->table.listed;
	static const char *const causes[STATUS_NONE + 1] = {
		[STATUS_PARTIAL] =
			"are not all listed: the limit is 65,536; select fewer processes",
		[STATUS_PENDING] = "are not read yet",
		[STATUS_BLOCKED] = "are not listed, because the read is stuck",
		[STATUS_DENIED] = "are not listed: only the owner and root may read them",
		[STATUS_UNSUPPORTED] = "could not be read",
		[STATUS_UNRECORDED] = "were not recorded",
	};
	size_t counts[ARRAY_SIZE(causes)] = { 0 };

	for (size_t i = 0; i < listed->count && !listed->items[i].entity; i++) {
		const struct member *process = &listed->items[i];

		counts[file_run_of(member_interval(&query->interval, process), process).status]++;
	}
	for (size_t i = 0; i < ARRAY_SIZE(causes); i++)
		if (counts[i])
			NOTE(notes, "The files of %zu process%s %s", counts[i],
			     counts[i] == 1 ? "" : "es", causes[i]);
}

static void note_dead_mounts(const struct table *table, struct notes *notes)
{
	const struct entity *first = NULL;
	size_t count = 0;

	for (size_t i = 0; i < table->listed.count; i++) {
		const struct entity *mount = table->listed.items[i].entity;

		if (status_from_state(mount->fields[FILESYSTEM_STATE]) == STATUS_BLOCKED &&
		    !count++)
			first = mount;
	}
	if (count == 1)
		NOTE(notes, "%s does not answer: is its server down?", text_chars(first->name));
	else if (count)
		NOTE(notes, "%s and %zu more do not answer: is a server down?",
		     text_chars(first->name), count - 1);
}

void file_notes_add(const struct query *query, struct notes *notes)
{
	if (query->table.view->subject == SUBJECT_FILE)
		note_holders(query, notes);
	if (query->table.view->subject == SUBJECT_FILESYSTEM)
		note_dead_mounts(&query->table, notes);
}
