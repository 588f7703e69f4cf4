/* Rows of functions, of one function's callers, lines and callees, of binaries, threads or
 * processes. */
#include <errno.h>
#include <stdlib.h>

#include "build.h"
#include "profiling.h"

enum {
	/* A function has a slot as a caller, as itself and as a callee. */
	SLOTS_PER_FUNCTION = 3,
	/* So that the callees below them stay in sight. */
	LINES_SHOWN = 10,
};

struct entry_slot {
	uint64_t samples;
	uint64_t self;
	uint64_t total;
	bool has_cut_stack;
	const struct text *hot_place;
	size_t last_count; /* plus one: a stack that recurs through it adds to its total once */
};

struct summing {
	const struct query *query;
	const struct profile *profile;
	const struct profile_event *event;
	enum grouping grouping;
	uint64_t whole;
	uint64_t cut;	   /* the weight of the stacks that lack callers */
	bool *is_cut;	   /* for each call */
	size_t part_count; /* a part is a function or a thread of the profile */
	uint64_t *hashes;
	uint32_t *leaders; /* for each part, the last of those that share its row */
	struct entry_slot *slots;
};

static bool lists_tasks(const struct summing *summing)
{
	return summing->grouping == GROUP_THREAD || summing->grouping == GROUP_PROCESS;
}

static uint64_t hash_part(const struct summing *summing, size_t index)
{
	if (lists_tasks(summing))
		return profile_task_hash(&summing->profile->threads.items[index],
					 summing->grouping);

	const struct profile_function *function = &summing->profile->functions.items[index];
	return summing->grouping == GROUP_BINARY ? row_hash(function->path->chars, 0)
						 : profile_function_hash(function);
}

static int find_leaders(struct summing *summing)
{
	struct keyed_index *parts = calloc(summing->part_count, sizeof *parts);

	if (!parts)
		return -ENOMEM;
	for (uint32_t i = 0; i < summing->part_count; i++) {
		summing->hashes[i] = hash_part(summing, i);
		parts[i] = (struct keyed_index){ summing->hashes[i], i };
	}
	keyed_indexes_sort(parts, summing->part_count);
	for (size_t i = summing->part_count, last = i - 1; i-- > 0;) {
		if (parts[i].key != parts[last].key)
			last = i;
		summing->leaders[parts[i].index] = (uint32_t)parts[last].index;
	}
	free(parts);
	return 0;
}

static struct entry_slot *slot_of(const struct summing *summing, uint32_t part,
				  enum relation relation)
{
	const size_t slot = relation == RELATION_CALLEE ? 0 : relation;

	return &summing->slots[(size_t)summing->leaders[part] * SLOTS_PER_FUNCTION + slot];
}

static void credit(const struct summing *summing, struct entry_slot *slot, size_t index,
		   bool is_self)
{
	const struct profile_count *count = &summing->profile->counts.items[index];

	if (is_self) {
		slot->samples += count->samples;
		slot->self += count->weight;
	}
	if (slot->last_count != index + 1)
		slot->total += count->weight;
	slot->has_cut_stack |= summing->is_cut[count->call];
	slot->last_count = index + 1;
}

static void credit_stack(const struct summing *summing, size_t index)
{
	const struct profile_call *calls = summing->profile->calls.items;
	const uint32_t innermost = summing->profile->counts.items[index].call;

	for (uint32_t call = innermost; call != PROFILE_ROOT; call = calls[call].caller)
		credit(summing, slot_of(summing, calls[call].function, RELATION_NONE), index,
		       call == innermost);
}

/* A caller gets what the function spent on its behalf, and a callee what it spent for that one. */
static void credit_neighbours(const struct summing *summing, size_t index)
{
	const struct profile_call *calls = summing->profile->calls.items;
	const uint32_t innermost = summing->profile->counts.items[index].call;
	uint32_t callee = PROFILE_ROOT;

	for (uint32_t call = innermost; call != PROFILE_ROOT;
	     callee = call, call = calls[call].caller) {
		const struct profile_call *own = &calls[call];

		if (summing->hashes[own->function] != summing->query->spec->profile.function.hash)
			continue;
		credit(summing, slot_of(summing, own->function, RELATION_ITSELF), index,
		       call == innermost);
		if (own->caller != PROFILE_ROOT)
			credit(summing,
			       slot_of(summing, calls[own->caller].function, RELATION_CALLER),
			       index, call == innermost);
		if (callee != PROFILE_ROOT)
			credit(summing, slot_of(summing, calls[callee].function, RELATION_CALLEE),
			       index, callee == innermost);
	}
}

static bool lists_neighbours(const struct summing *summing)
{
	return summing->grouping == GROUP_NONE && summing->query->spec->profile.function.is_set;
}

static void add_up(struct summing *summing)
{
	for (size_t i = 0; i < summing->profile->counts.count; i++) {
		const struct profile_count *count = &summing->profile->counts.items[i];

		if (!query_takes_count(summing->query, summing->event, count))
			continue;
		summing->whole += count->weight;
		summing->cut += summing->is_cut[count->call] ? count->weight : 0;
		if (lists_tasks(summing))
			credit(summing, slot_of(summing, count->thread, RELATION_NONE), i, true);
		else if (lists_neighbours(summing))
			credit_neighbours(summing, i);
		else
			credit_stack(summing, i);
	}
}

static struct value share_of(const struct summing *summing, uint64_t weight)
{
	if (!summing->whole)
		return value_missing(STATUS_UNSUPPORTED);
	return value_of(100 * (double)weight / (double)summing->whole);
}

static struct value total_of(const struct summing *summing, const struct entry_slot *slot)
{
	struct value total = share_of(summing, slot->total);

	if (lists_tasks(summing))
		return total;
	if (!summing->event->has_stacks)
		return value_missing(STATUS_UNSUPPORTED);
	/* Any function may be among the missing callers. */
	if (summing->profile->shortened || slot->has_cut_stack ||
	    profile_cut_matters(summing->cut, summing->whole))
		total.status = status_worse(total.status, STATUS_PARTIAL);
	return total;
}

static struct profile_entry entry_of(const struct summing *summing, size_t part,
				     enum relation relation)
{
	const struct entry_slot *slot = slot_of(summing, (uint32_t)part, relation);
	struct profile_entry entry = {
		.entity.kind = ENTITY_PROFILE_ENTRY,
		.hash = summing->hashes[part],
		.grouping = summing->grouping,
		.relation = relation,
		.samples = slot->samples,
		.self = share_of(summing, slot->self),
		.total = total_of(summing, slot),
		.hot_place = slot->hot_place,
	};

	if (lists_tasks(summing)) {
		entry.thread = &summing->profile->threads.items[part];
		entry.entity.name = summing->grouping == GROUP_THREAD ? entry.thread->name
								      : entry.thread->process_name;
	} else {
		entry.function = &summing->profile->functions.items[part];
		entry.entity.name = summing->grouping == GROUP_BINARY ? entry.function->binary
								      : entry.function->name;
	}
	return entry;
}

/* Enter on a binary lists its functions, with their shares of the whole. */
static bool is_in_other_binary(const struct summing *summing, size_t part)
{
	const struct profile_spec *wanted = &summing->query->spec->profile;

	return wanted->grouping == GROUP_BINARY && wanted->group.is_set &&
	       row_hash(summing->profile->functions.items[part].path->chars, 0) !=
		       wanted->group.hash;
}

static int list_entries(const struct summing *summing, struct table *table)
{
	const enum relation first = lists_neighbours(summing) ? RELATION_CALLER : RELATION_NONE;
	const enum relation last = lists_neighbours(summing) ? RELATION_CALLEE : RELATION_NONE;

	for (uint32_t part = 0; part < summing->part_count; part++) {
		if (summing->leaders[part] != part ||
		    (first == RELATION_NONE && is_in_other_binary(summing, part)))
			continue;
		for (enum relation relation = first; relation <= last; relation++)
			if (relation != RELATION_LINE &&
			    slot_of(summing, part, relation)->last_count &&
			    !ARRAY_PUSH(&table->profile_entries, entry_of(summing, part, relation)))
				return -ENOMEM;
	}
	return 0;
}

/* The order that holds among rows which the sort column does not tell apart. */
static int compare_entries(const void *left, const void *right)
{
	const struct profile_entry *a = left;
	const struct profile_entry *b = right;

	if (a->total.number != b->total.number)
		return COMPARE(b->total.number, a->total.number);
	return a->samples != b->samples ? COMPARE(b->samples, a->samples)
					: COMPARE(a->hash, b->hash);
}

static int compare_hashes(const void *left, const void *right)
{
	return COMPARE(((const struct profile_entry *)left)->hash,
		       ((const struct profile_entry *)right)->hash);
}

static struct profile_entry line_entry(const struct summing *summing,
				       const struct profile_line *line)
{
	const struct value share = share_of(summing, line->count.weight);

	return (struct profile_entry){
		.entity = { .kind = ENTITY_PROFILE_ENTRY, .name = line->place },
		.hash = hash_mix(row_hash(line->place->chars, 0), summing->hashes[line->function]),
		.function = &summing->profile->functions.items[line->function],
		.relation = RELATION_LINE,
		.samples = line->count.samples,
		.self = share,
		.total = share,
	};
}

/* Leaves one entry for each line, the hottest first. Returns their number. */
static size_t merge_lines(struct profile_entry *entries, size_t count)
{
	size_t kept = 0;

	array_sort(entries, count, sizeof *entries, compare_hashes);
	for (size_t i = 0; i < count; i++) {
		if (!kept || entries[kept - 1].hash != entries[i].hash) {
			entries[kept++] = entries[i];
			continue;
		}
		entries[kept - 1].samples += entries[i].samples;
		entries[kept - 1].self.number += entries[i].self.number;
		entries[kept - 1].total = entries[kept - 1].self;
	}
	array_sort(entries, kept, sizeof *entries, compare_entries);
	return kept;
}

/* Those of the function that was entered, or else of all. The table has no other entries yet. */
static int gather_lines(const struct summing *summing, struct table *table)
{
	const struct profile_focus entered = summing->query->spec->profile.function;

	for (size_t i = 0; i < summing->profile->lines.count; i++) {
		const struct profile_line *line = &summing->profile->lines.items[i];

		if ((!entered.is_set || summing->hashes[line->function] == entered.hash) &&
		    query_takes_count(summing->query, summing->event, &line->count) &&
		    !ARRAY_PUSH(&table->profile_entries, line_entry(summing, line)))
			return -ENOMEM;
	}
	table->profile_entries.count =
		merge_lines(table->profile_entries.items, table->profile_entries.count);
	return 0;
}

/* An entered function's lines are rows. In the list of Python's functions, each has its hottest. */
static int list_lines(const struct summing *summing, struct table *table)
{
	if (!lists_neighbours(summing) &&
	    (summing->grouping != GROUP_NONE || !summing->event->is_python))
		return 0;
	if (gather_lines(summing, table) < 0)
		return -ENOMEM;
	while (table->profile_entries.count > (lists_neighbours(summing) ? LINES_SHOWN : 0)) {
		const struct profile_entry *line =
			&table->profile_entries.items[--table->profile_entries.count];
		const ptrdiff_t function = line->function - summing->profile->functions.items;

		if (!lists_neighbours(summing))
			slot_of(summing, (uint32_t)function, RELATION_NONE)->hot_place =
				line->entity.name;
	}
	return 0;
}

static int add_rows(struct table *table)
{
	if (!ARRAY_RESERVE(&table->members, table->profile_entries.count) ||
	    !ARRAY_RESERVE(&table->rows, table->profile_entries.count))
		return -ENOMEM;
	ARRAY_SORT(&table->profile_entries, compare_entries);
	for (size_t i = 0; i < table->profile_entries.count; i++) {
		const struct profile_entry *entry = &table->profile_entries.items[i];

		table->members.items[i] = (struct member){ .entity = &entry->entity };
		table->rows.items[i] = (struct row){ .kind = ROW_ENTITY,
						     .members = &table->members.items[i],
						     .member_count = 1,
						     .hash = entry->hash + entry->relation,
						     .parent = entry->relation };
	}
	table->members.count = table->profile_entries.count;
	table->rows.count = table->profile_entries.count;
	return 0;
}

static int find_entries(struct summing *summing, struct table *table)
{
	int result = -ENOMEM;

	summing->part_count = lists_tasks(summing) ? summing->profile->threads.count
						   : summing->profile->functions.count;
	summing->hashes = calloc(summing->part_count, sizeof *summing->hashes);
	summing->leaders = calloc(summing->part_count, sizeof *summing->leaders);
	summing->slots = calloc(summing->part_count * SLOTS_PER_FUNCTION, sizeof *summing->slots);
	summing->is_cut = profile_cut_calls(summing->profile);
	if (summing->hashes && summing->leaders && summing->slots && summing->is_cut &&
	    find_leaders(summing) == 0) {
		add_up(summing);
		result = list_lines(summing, table);
		result = result ? result : list_entries(summing, table);
	}
	free(summing->hashes);
	free(summing->leaders);
	free(summing->slots);
	free(summing->is_cut);
	return result;
}

int profile_rows_build(const struct query *query, struct table *table)
{
	struct summing summing = {
		.query = query,
		.profile = query_profile(query),
		.event = query_profile_event(query),
		.grouping = spec_grouping(query->spec),
	};

	table->profile_entries.count = 0;
	if (!summing.event || !summing.profile->counts.count)
		return 0;
	if (find_entries(&summing, table) < 0 || add_rows(table) < 0)
		return -ENOMEM;
	order_rows(query, table);
	return 0;
}
