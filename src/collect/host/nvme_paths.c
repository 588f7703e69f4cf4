#include "nvme_paths.h"

#include <errno.h>
#include <stdlib.h>

#include "proctop/base/span.h"

struct nvme_name {
	uint64_t subsystem;
	uint64_t namespace;
	bool is_path;
	struct entity *entity;
};

/* "nvmeSnN", or for a path "nvmeScCnN". */
static bool parse_name(const char *name, struct nvme_name *parsed)
{
	struct span rest = span_of(name);

	if (!span_strip_prefix(&rest, "nvme"))
		return false;

	struct span front = span_cut(&rest, 'n');
	parsed->is_path = span_has(front, 'c');
	return span_to_u64(span_cut(&front, 'c'), &parsed->subsystem) &&
	       span_to_u64(rest, &parsed->namespace);
}

bool nvme_is_path(const char *name)
{
	struct nvme_name parsed;

	return parse_name(name, &parsed) && parsed.is_path;
}

static int compare_disks(const struct nvme_name *a, const struct nvme_name *b)
{
	return a->subsystem != b->subsystem ? COMPARE(a->subsystem, b->subsystem)
					    : COMPARE(a->namespace, b->namespace);
}

/* A disk comes before its paths. */
static int compare_names(const void *left, const void *right)
{
	const struct nvme_name *a = left;
	const struct nvme_name *b = right;
	const int order = compare_disks(a, b);

	return order ? order : COMPARE(a->is_path, b->is_path);
}

static bool has_counted(const struct entity *disk)
{
	return disk->fields[DEVICE_READ] || disk->fields[DEVICE_WRITE];
}

static void sum_paths(struct entity *disk, const struct nvme_name *paths, size_t count)
{
	size_t used = 0;

	for (unsigned field = DEVICE_READ; field <= DEVICE_WAIT_MS; field++)
		disk->fields[field] = 0;
	entity_set(disk, DEVICE_GAP, GAP_NONE);
	for (size_t i = 0; i < count; i++) {
		const struct entity *path = paths[i].entity;

		for (unsigned field = DEVICE_READ; field <= DEVICE_WAIT_MS; field++)
			disk->fields[field] += path->fields[field];
		if (path->fields[DEVICE_GAP])
			entity_set(disk, DEVICE_GAP, path->fields[DEVICE_GAP]);
		used += has_counted(path);
	}
	if (used > 1) /* their busy times overlap */
		entity_unset(disk, DEVICE_BUSY_MS);
}

int nvme_sum_paths(struct entity_list *disks)
{
	ARRAY_OF(struct nvme_name) names = { 0 };

	for (size_t i = 0; i < disks->all.count; i++) {
		struct nvme_name name = { .entity = &disks->all.items[i] };

		if (parse_name(text_chars(name.entity->name), &name) &&
		    (name.is_path || !has_counted(name.entity)) && !ARRAY_PUSH(&names, name)) {
			free(names.items);
			return -ENOMEM;
		}
	}
	ARRAY_SORT(&names, compare_names);
	for (size_t first = 0, end = 0; first < names.count; first = end) {
		const struct nvme_name *disk = &names.items[first];

		while (end < names.count && compare_disks(disk, &names.items[end]) == 0)
			end++;
		if (!disk->is_path && end - first > 1)
			sum_paths(disk->entity, disk + 1, end - first - 1);
	}
	free(names.items);
	return 0;
}
