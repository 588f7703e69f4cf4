#include "mappings.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "proctop/base/file.h"
#include "proctop/base/units.h"
#include "proctop/procfs/smaps.h"

/* The kernel names only the main stack. A thread's lies right above a small guard area. */
#define LARGEST_GUARD ((uint64_t)1 << 20)

struct mapped_area {
	uint64_t start;
	struct text *name;
	struct smaps_sum sum;
	size_t entity; /* in the list, once areas are merged */
};

typedef ARRAY_OF(struct mapped_area) area_array;

static struct span area_name(const struct smaps_area *area, const struct smaps_area *below)
{
	const bool is_guarded = below->end == area->start && !below->is_accessible &&
				!below->has_name && below->end - below->start <= LARGEST_GUARD;
	struct span name = area->name;

	if (span_is(name, "/dev/zero (deleted)") || (!name.length && area->is_shared))
		return span_of("[shared anonymous]");
	if (span_strip_prefix(&name, "[stack") ||
	    (!name.length && area->is_accessible && is_guarded))
		return span_of("[stacks]");
	return area->has_name ? area->name : span_of("[anonymous]");
}

static int add_area(area_array *areas, uint64_t start, struct span name)
{
	struct mapped_area area = { .start = start };

	/* Neighbours are mostly of one file, and then share its name. */
	area.name = areas->count ? text_hold(areas->items[areas->count - 1].name) : NULL;
	if (text_update(&area.name, name) == 0 && ARRAY_PUSH(areas, area))
		return 0;
	text_drop(area.name);
	return -ENOMEM;
}

static int read_areas(int process_fd, area_array *areas)
{
	struct smaps_area below = { .is_accessible = true };
	struct line_reader reader;
	struct span line;
	int result = line_reader_open(&reader, process_fd, "smaps");

	while (result >= 0 && (result = line_reader_next(&reader, &line)) > 0) {
		struct smaps_area area;

		if (smaps_area_parse(line, &area)) {
			result = add_area(areas, area.start, area_name(&area, &below));
			below = area;
		} else if (areas->count) {
			smaps_add_line(&areas->items[areas->count - 1].sum, line);
		}
	}
	line_reader_close(&reader);
	return result;
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(((const struct mapped_area *)left)->name->chars,
		      ((const struct mapped_area *)right)->name->chars);
}

static int compare_starts(const void *left, const void *right)
{
	return COMPARE(((const struct mapped_area *)left)->start,
		       ((const struct mapped_area *)right)->start);
}

static void add_figures(struct entity *entity, const struct smaps_sum *sum)
{
	static const enum smaps_figure figures[] = {
		[MAPPING_SIZE] = SMAPS_SIZE, [MAPPING_RSS] = SMAPS_RSS,
		[MAPPING_PSS] = SMAPS_PSS,   [MAPPING_USS] = SMAPS_USS,
		[MAPPING_SWAP] = SMAPS_SWAP, [MAPPING_HUGE] = SMAPS_HUGE,
	};

	for (unsigned field = 0; field < ARRAY_SIZE(figures); field++)
		if (sum->present >> figures[field] & 1)
			entity_set(entity, field,
				   entity->fields[field] + (uint64_t)sum->figures[figures[field]]);
	entity_set(entity, MAPPING_AREAS, entity->fields[MAPPING_AREAS] + 1);
}

static int merge_by_name(area_array *areas, struct entity_list *list)
{
	ARRAY_SORT(areas, compare_names);
	for (size_t i = 0; i < areas->count; i++) {
		struct mapped_area *area = &areas->items[i];

		if ((!i || compare_names(area, area - 1)) &&
		    !entity_list_add(list, ENTITY_MAPPING, 0, span_of(area->name->chars)))
			return -ENOMEM;
		area->entity = list->all.count - 1;
		add_figures(&list->all.items[area->entity], &area->sum);
	}
	ARRAY_SORT(areas, compare_starts);
	return 0;
}

struct placement {
	int64_t bytes[NUMA_NODE_LIMIT];
};

static int describe_placement(struct entity *entity, const struct placement *placement)
{
	char words[NUMA_NODE_LIMIT * 12] = "";

	for (int node = 0; node < NUMA_NODE_LIMIT; node++)
		if (placement->bytes[node])
			string_append(
				words, sizeof words, "%s%d:%s", words[0] ? " " : "", node,
				units_bytes((double)placement->bytes[node], MEMORY_UNIT_AUTO).text);
	return words[0] ? text_update(&entity->note, span_of(words)) : 0;
}

/* A kernel without NUMA has no numa_maps, which is no failure. */
static int place_on_nodes(int process_fd, const area_array *areas, struct entity_list *list)
{
	struct placement *placements = calloc(list->all.count + 1, sizeof *placements);
	struct line_reader reader;
	struct span line;

	if (!placements)
		return -ENOMEM;

	int result = line_reader_open(&reader, process_fd, "numa_maps");
	while (result >= 0 && (result = line_reader_next(&reader, &line)) > 0) {
		struct mapped_area key;
		const struct mapped_area *area = numa_maps_start(line, &key.start)
							 ? ARRAY_FIND(areas, &key, compare_starts)
							 : NULL;

		if (area)
			numa_maps_add_line(line, placements[area->entity].bytes);
	}
	line_reader_close(&reader);
	for (size_t i = 0; i < list->all.count && result == 0; i++)
		result = describe_placement(&list->all.items[i], &placements[i]);
	free(placements);
	return result == -ENOMEM ? result : 0;
}

int mappings_read(int process_fd, struct entity_list *list)
{
	area_array areas = { 0 };
	int result = read_areas(process_fd, &areas);

	if (result == 0)
		result = merge_by_name(&areas, list);
	if (result == 0)
		result = place_on_nodes(process_fd, &areas, list);
	for (size_t i = 0; i < areas.count; i++)
		text_drop(areas.items[i].name);
	free(areas.items);
	return result;
}
