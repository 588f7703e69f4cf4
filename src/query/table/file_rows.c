/* Rows of open files, for all the processes that are selected. */
#include <errno.h>
#include <stdlib.h>

#include "build.h"
#include "proctop/base/search.h"
#include "proctop/derive/open_files.h"

/*
 * A command line that names the file is no sign that the process holds it. But a filter that was
 * typed to find the process, before its files were opened, must not hide them.
 */
static bool holder_matches(const struct spec *spec, const struct task *process)
{
	const char *filter = spec->selection.filter;

	return !filter[0] || search_alternatives(text_chars(process->texts[TEXT_NAME]), filter) ||
	       (spec->scope.kind != SCOPE_ALL &&
		search_alternatives(text_chars(process->texts[TEXT_COMMAND]), filter));
}

static bool file_matches(const struct spec *spec, const struct entity *file)
{
	struct span filter = span_of(spec->selection.filter);

	if (span_strip_prefix(&filter, "./")) /* as a shell completes it; the slash stays */
		filter.at--;
	return search_alternatives(text_chars(file->name), filter.at) ||
	       (file->note && search_alternatives(file->note->chars, filter.at));
}

static int add_files(const struct query *query, struct table *table, const struct file_run *run)
{
	const bool takes_all = holder_matches(query->spec, run->process.task);

	for (size_t i = 0; i < run->count; i++)
		if ((takes_all || file_matches(query->spec, &run->now.files[i])) &&
		    !ARRAY_PUSH(&table->members, file_run_member(run, i)))
			return -ENOMEM;
	if (run->status < STATUS_PARTIAL)
		return 0;
	/* It makes the totals partial, and the notes tell of it. */
	return ARRAY_PUSH(&table->listed, run->process) ? 0 : -ENOMEM;
}

/* The table's own status says why no process at all could be listed. */
static int list_files(const struct query *query, struct table *table)
{
	const bool names_processes =
		query->spec->scope.kind == SCOPE_PROCESS || query->spec->selection.pids.count;
	enum status best = STATUS_NONE;

	for (size_t i = 0; i < query->processes.count; i++) {
		const struct member *process = &query->processes.items[i];

		if (!selection_takes_unfiltered(query, process) ||
		    !(task_has_memory(process->task) || names_processes))
			continue;

		const struct file_run run =
			file_run_of(member_interval(&query->interval, process), process);
		best = MIN(best, run.status);
		if (add_files(query, table, &run) < 0)
			return -ENOMEM;
	}
	if (!status_is_known(best)) {
		table->status = best == STATUS_NONE && !names_processes ? STATUS_OK : best;
		table->listed.count = 0;
	}
	return 0;
}

uint64_t file_identity(const struct member *member)
{
	const struct entity *file = member->entity;
	const uint64_t key = hash_mix(hash_mix(member_host_id(member), file->fields[FILE_DEVICE]),
				      file->fields[FILE_INODE]);

	return file->fields[FILE_INODE] ? key : row_hash(text_chars(file->name), key);
}

/* The total counts each file once, however many descriptors are open on it. */
static int list_each_once(struct table *table)
{
	const size_t count = table->members.count;
	struct keyed_index *files = malloc((count + 1) * sizeof *files);

	if (!files || !ARRAY_RESERVE(&table->listed, table->listed.count + count)) {
		free(files);
		return -ENOMEM;
	}
	for (size_t i = 0; i < count; i++)
		files[i] = (struct keyed_index){ file_identity(&table->members.items[i]), i };
	keyed_indexes_sort(files, count);
	for (size_t i = 0; i < count; i++)
		if (i == 0 || files[i].key != files[i - 1].key)
			table->listed.items[table->listed.count++] =
				table->members.items[files[i].index];
	free(files);
	return 0;
}

int file_rows_build(const struct query *query, struct table *table)
{
	if (list_files(query, table) < 0 || list_each_once(table) < 0 ||
	    !ARRAY_RESERVE(&table->rows, table->members.count))
		return -ENOMEM;
	for (size_t i = 0; i < table->members.count; i++) {
		const struct member *member = &table->members.items[i];

		table->rows.items[table->rows.count++] = (struct row){
			.kind = ROW_ENTITY,
			.members = member,
			.member_count = 1,
			.hash = row_hash(text_chars(member->entity->name),
					 hash_mix((uint64_t)member->process->id.pid << 32,
						  (uint64_t)member->entity->number)),
		};
	}
	order_rows(query, table);
	return 0;
}

void file_rows_adapt_layout(const struct query *query, struct view_layout *layout)
{
	if (query->audience == AUDIENCE_MACHINE)
		layout->columns =
			"0fd 0mode 0offset 0size 0progress 0rate 0path 0pid 0name 0user 0job "
			"0kind 0lock 0deleted 0time_left 0inode 0peer_pid 0target";
	else if (query->spec->scope.kind == SCOPE_PROCESS || query->spec->selection.pids.count == 1)
		layout->columns =
			"0fd 2mode 1lock 4offset 1size 5deleted 1progress 0rate 2time_left "
			"0target";
}
