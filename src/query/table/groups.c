/* One row for all that share a user, a name, a cgroup, a socket or a NUMA node. */
#include <errno.h>
#include <stdlib.h>

#include "build.h"
#include "proctop/derive/job_figures.h"

static const struct column *key_column(const struct query *query, enum grouping grouping)
{
	const struct grouping_rule *rule = grouping_rule(grouping);

	return query_column(query, rule->subject, rule->key);
}

static struct value key_of(const struct query *query, const struct column *column,
			   const struct member *member)
{
	return column->part.of(member_interval(&query->interval, member), member,
			       column->part.argument);
}

static bool is_one_cgroup(const struct spec *spec)
{
	return spec->totals_cgroup && spec->grouping == GROUP_NONE;
}

static uint64_t hash_key(const struct query *query, enum grouping grouping,
			 const struct column *column, const struct member *member)
{
	if (grouping == GROUP_JOB || grouping == GROUP_STEP)
		return grouping == GROUP_JOB ? job_hash(member->process)
					     : step_hash(member->process);
	/* The name may arrive later, and two users may share one; but nodes share only names. */
	if (grouping == GROUP_USER && !member->interval)
		return task_status(member->task, FIELD_UID) == STATUS_OK
			       ? row_hash("", (uint64_t)member->task->fields[FIELD_UID])
			       : 0;

	const struct value key = key_of(query, column, member);
	/* Each node has a socket 0, and each step a rank 0. */
	const uint64_t own = member->entity	      ? member_host_id(member)
			     : grouping == GROUP_RANK ? step_hash(member->process)
						      : 0;
	return value_is_known(key)
		       ? row_hash(key.text ? key.text : "",
				  (uint64_t)(int64_t)CLAMP(key.number, -1e18, 1e18) + own)
		       : 0;
}

uint64_t group_hash(const struct query *query, enum grouping grouping, const struct member *member)
{
	if (is_one_cgroup(query->spec))
		return 0;
	return hash_key(query, grouping, key_column(query, grouping), member);
}

/* Each path comes right before those below it: "/a", "/a/b", "/a-b". */
static int compare_paths(const void *left, const void *right)
{
	const char *a = (*(struct row *const *)left)->label.text;
	const char *b = (*(struct row *const *)right)->label.text;

	for (; *a && *a == *b; a++)
		b++;
	return COMPARE(*a == '/' ? 1 : (uint8_t)*a, *b == '/' ? 1 : (uint8_t)*b);
}

/* A cgroup's counters take in the cgroups below it, and tasks that the selection leaves out. */
static bool mark_countable_cgroups(row_array *rows)
{
	struct row **sorted = (struct row **)calloc(rows->count + 1, sizeof(struct row *));
	size_t count = 0;

	if (!sorted)
		return false;
	for (size_t i = 0; i < rows->count; i++)
		if (value_is_known(rows->items[i].label))
			sorted[count++] = &rows->items[i];
	array_sort((void *)sorted, count, sizeof(struct row *), compare_paths);
	for (size_t i = 0; i < count; i++)
		if (sorted[i]->label.text[1] &&
		    !(i + 1 < count &&
		      cgroup_contains(sorted[i]->label.text, sorted[i + 1]->label.text)))
			sorted[i]->counted_cgroup = sorted[i]->members[0].task->texts[TEXT_CGROUP];
	free((void *)sorted);
	return true;
}

static int add_selected_cgroup(const struct query *query, const member_array *listed,
			       row_array *rows)
{
	const struct row row = {
		.kind = ROW_GROUP,
		.members = listed->items,
		.member_count = listed->count,
		.label = { .text = text_chars(query->selected_cgroup) },
		.label_column = key_column(query, GROUP_CGROUP),
		.counted_cgroup =
			selection_narrows_cgroups(&query->spec->selection) || query->now->hosts
				? NULL
				: query->selected_cgroup,
	};

	return ARRAY_PUSH(rows, row) ? 0 : -ENOMEM;
}

int groups_build(const struct query *query, enum grouping grouping, const member_array *listed,
		 member_array *members, row_array *rows)
{
	if (grouping == GROUP_CGROUP && is_one_cgroup(query->spec))
		return add_selected_cgroup(query, listed, rows);

	const struct column *column = key_column(query, grouping);
	struct keyed_index *keys = calloc(listed->count + 1, sizeof *keys);
	bool is_well = keys != NULL;

	for (size_t i = 0; i < listed->count && is_well; i++)
		keys[i] =
			(struct keyed_index){ hash_key(query, grouping, column, &listed->items[i]),
					      i };
	keyed_indexes_sort(keys, is_well ? listed->count : 0);
	for (size_t i = 0; i < listed->count && is_well; i++) {
		struct member *member = &members->items[members->count++];

		*member = listed->items[keys[i].index];
		if (!i || keys[i].key != keys[i - 1].key)
			is_well = ARRAY_PUSH(rows,
					     ((struct row){ .kind = ROW_GROUP,
							    .members = member,
							    .label = key_of(query, column, member),
							    .label_column = column,
							    .hash = keys[i].key }));
		if (is_well)
			rows->items[rows->count - 1].member_count++;
	}
	free(keys);
	if (is_well && grouping == GROUP_CGROUP && !query->now->hosts &&
	    !selection_narrows_cgroups(&query->spec->selection))
		is_well = mark_countable_cgroups(rows);
	return is_well ? 0 : -ENOMEM;
}
