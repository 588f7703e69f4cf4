#include "proctop/procfs/cgroup_files.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "proctop/base/buffer.h"
#include "proctop/base/clock.h"
#include "proctop/base/mountinfo.h"
#include "proctop/base/number_list.h"

/* Version 1 says "no limit" with a number near 2^63. */
#define NO_LIMIT (UINT64_C(1) << 60)
#define LARGEST_QUOTA_US (UINT64_C(1) << 44)

bool cgroup_flat_key(struct span text, const char *key, uint64_t *number)
{
	const size_t length = strlen(key);

	for (struct span rest = text; rest.length;) {
		const char *found = memmem(rest.at, rest.length, key, length);

		if (!found)
			break;
		rest = span_after(rest, (size_t)(found - rest.at) + length);
		if ((found == text.at || found[-1] == '\n') && span_strip_prefix(&rest, " "))
			return span_to_u64(span_word(&rest), number) && *number < NO_LIMIT;
	}
	return false;
}

static int parse_number(struct span text, struct cgroup_figures *figures, enum alloc_field field)
{
	uint64_t number;

	if (span_to_u64(span_word(&text), &number) && number < NO_LIMIT &&
	    (number || field != ALLOC_QUOTA))
		entity_set(&figures->entity, field, number);
	return 0;
}

static void set_quota(struct cgroup_figures *figures, uint64_t quota_us, uint64_t period_us)
{
	if (period_us && quota_us < LARGEST_QUOTA_US)
		entity_set(&figures->entity, ALLOC_QUOTA, MAX(quota_us * 1000 / period_us, 1));
}

static int parse_cpu_max(struct span text, struct cgroup_figures *figures, enum alloc_field field)
{
	uint64_t numbers[2];

	(void)field;
	if (span_numbers(&text, numbers, 2) == 2)
		set_quota(figures, numbers[0], numbers[1]);
	return 0;
}

/* The quota, in microseconds, has just been read into the field. */
static int parse_period(struct span text, struct cgroup_figures *figures, enum alloc_field field)
{
	const bool has_quota = entity_has(&figures->entity, field);
	uint64_t period_us;

	entity_unset(&figures->entity, field);
	if (has_quota && span_to_u64(span_word(&text), &period_us))
		set_quota(figures, figures->entity.fields[field], period_us);
	return 0;
}

/* 0 for an empty or malformed list; or -ENOMEM. */
static int cpu_list_count(struct span list)
{
	int_array cpus = { 0 };
	const int result = number_list_parse(span_trim(list), HIGHEST_CPU, &cpus);

	free(cpus.items);
	if (result < 0)
		return result == -ENOMEM ? result : 0;
	return (int)cpus.count;
}

static int parse_cpu_set(struct span text, struct cgroup_figures *figures, enum alloc_field field)
{
	const int count = cpu_list_count(text);

	if (count <= 0)
		return count;
	entity_set(&figures->entity, field, (uint64_t)count * 1000);
	return text_update(&figures->entity.note, span_trim(text));
}

/* A folder without a set of its own shows its parent's here. */
static int parse_effective_set(struct span text, struct cgroup_figures *figures,
			       enum alloc_field field)
{
	return entity_has(&figures->entity, field) ? parse_cpu_set(text, figures, field) : 0;
}

static int parse_cpu_stat(struct span text, struct cgroup_figures *figures, enum alloc_field field)
{
	static const struct {
		const char *key;
		enum alloc_field field;
		uint64_t unit;
	} lines[] = {
		{ "usage_usec", ALLOC_CPU_TIME, NS_PER_US },
		{ "nr_periods", ALLOC_PERIODS, 1 },
		{ "nr_throttled", ALLOC_THROTTLED_PERIODS, 1 },
		{ "throttled_usec", ALLOC_THROTTLED_TIME, NS_PER_US },
		{ "throttled_time", ALLOC_THROTTLED_TIME, 1 },
	};
	uint64_t number;

	(void)field;
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		if (cgroup_flat_key(text, lines[i].key, &number))
			entity_set(&figures->entity, lines[i].field, number * lines[i].unit);
	return 0;
}

/* In version 1 the plain key leaves out the cgroups below, and the "total_" one has them. */
static bool memory_key(struct span text, const char *key, uint64_t *bytes)
{
	char total[48];

	string_printf(total, sizeof total, "total_%s", key);
	return cgroup_flat_key(text, total, bytes) || cgroup_flat_key(text, key, bytes);
}

static uint64_t memory_key_or_zero(struct span text, const char *key)
{
	uint64_t bytes;

	return memory_key(text, key, &bytes) ? bytes : 0;
}

/*
 * The file LRU lists are what reclaim scans. Unlike "file" and "cache", they leave out tmpfs,
 * shared memory, ramfs and locked pages, and they hold what MADV_FREE has given up.
 */
static bool reclaimable_pages(struct span text, uint64_t *bytes)
{
	uint64_t active;

	if (memory_key(text, "active_file", &active) && memory_key(text, "inactive_file", bytes)) {
		*bytes += active;
		return true;
	}
	if (!memory_key(text, "file", bytes) && !memory_key(text, "cache", bytes))
		return false;
	*bytes -= MIN(*bytes,
		      memory_key_or_zero(text, "shmem") + memory_key_or_zero(text, "unevictable"));
	return true;
}

bool memory_stat_reclaimable(struct span text, uint64_t *bytes)
{
	if (!reclaimable_pages(text, bytes))
		return false;
	*bytes += memory_key_or_zero(text, "slab_reclaimable");
	return true;
}

static int parse_memory_stat(struct span text, struct cgroup_figures *figures,
			     enum alloc_field field)
{
	static const struct {
		const char *key;
		enum alloc_field field;
	} lines[] = {
		{ "shmem", ALLOC_MEM_SHMEM },
		{ "hugetlb", ALLOC_MEM_HUGETLB },
		{ "swap", ALLOC_MEM_SWAP },
		{ "hierarchical_memsw_limit", ALLOC_MEMSW_LIMIT },
	};
	uint64_t bytes;

	if (memory_stat_reclaimable(text, &bytes))
		entity_set(&figures->entity, field, bytes);
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		if (memory_key(text, lines[i].key, &bytes))
			entity_set(&figures->entity, lines[i].field, bytes);
	if (cgroup_flat_key(text, "hierarchical_memory_limit", &bytes))
		figures->hierarchical_limit = bytes;
	return 0;
}

static int parse_kernel_usage(struct span text, struct cgroup_figures *figures,
			      enum alloc_field field)
{
	uint64_t bytes;

	(void)field;
	if (span_to_u64(span_word(&text), &bytes) && bytes < NO_LIMIT)
		figures->kernel_bytes = bytes;
	return 0;
}

static int parse_use_hierarchy(struct span text, struct cgroup_figures *figures,
			       enum alloc_field field)
{
	(void)field;
	figures->is_flat = span_is(span_word(&text), "0");
	return 0;
}

static int parse_events(struct span text, struct cgroup_figures *figures, enum alloc_field field)
{
	uint64_t count;

	if (cgroup_flat_key(text, "oom_kill", &count))
		entity_set(&figures->entity, field, count);
	if (cgroup_flat_key(text, "oom", &count))
		entity_set(&figures->entity, ALLOC_OOM_EVENTS, count);
	return 0;
}

static int parse_pressure(struct span text, struct cgroup_figures *figures, enum alloc_field field)
{
	double share;

	if (span_strip_prefix(&text, "some avg10=") && span_to_decimal(span_word(&text), &share) &&
	    share <= 100)
		entity_set(&figures->entity, field, (uint64_t)lround(share * 100));
	return 0;
}

/* clang-format off */
static const struct cgroup_file files[] = {
	{ HIERARCHY_UNIFIED, TOPIC_MEMORY_LIMITS, "memory.max", parse_number, ALLOC_MEM_LIMIT },
	{ HIERARCHY_UNIFIED, TOPIC_MEMORY_LIMITS, "memory.high", parse_number, ALLOC_MEM_HIGH },
	{ HIERARCHY_UNIFIED, TOPIC_CPU_LIMITS, "cpu.max", parse_cpu_max, ALLOC_QUOTA },
	{ HIERARCHY_UNIFIED, TOPIC_CPU_LIMITS, "cpuset.cpus", parse_cpu_set, ALLOC_CPUS },
	{ HIERARCHY_UNIFIED, TOPIC_CPU_LIMITS, "cpuset.cpus.effective", parse_effective_set, ALLOC_CPUS },
	{ HIERARCHY_UNIFIED, TOPIC_KILLS, "memory.events", parse_events, ALLOC_OOM_KILLS },
	{ HIERARCHY_UNIFIED, TOPIC_USAGE, "memory.current", parse_number, ALLOC_MEM_CHARGED },
	{ HIERARCHY_UNIFIED, TOPIC_USAGE, "memory.stat", parse_memory_stat, ALLOC_MEM_CACHE },
	{ HIERARCHY_UNIFIED, TOPIC_USAGE, "cpu.stat", parse_cpu_stat, ALLOC_PERIODS },
	{ HIERARCHY_UNIFIED, TOPIC_DETAILS, "memory.peak", parse_number, ALLOC_MEM_PEAK },
	{ HIERARCHY_UNIFIED, TOPIC_DETAILS, "cpu.pressure", parse_pressure, ALLOC_PRESSURE_CPU },
	{ HIERARCHY_UNIFIED, TOPIC_DETAILS, "memory.pressure", parse_pressure, ALLOC_PRESSURE_MEMORY },
	{ HIERARCHY_UNIFIED, TOPIC_DETAILS, "io.pressure", parse_pressure, ALLOC_PRESSURE_IO },

	{ HIERARCHY_MEMORY, TOPIC_MEMORY_LIMITS, "memory.limit_in_bytes", parse_number, ALLOC_MEM_LIMIT },
	{ HIERARCHY_MEMORY, TOPIC_MEMORY_LIMITS, "memory.use_hierarchy", parse_use_hierarchy, ALLOC_MEM_LIMIT },
	{ HIERARCHY_MEMORY, TOPIC_KILLS, "memory.oom_control", parse_events, ALLOC_OOM_KILLS },
	{ HIERARCHY_MEMORY, TOPIC_USAGE, "memory.usage_in_bytes", parse_number, ALLOC_MEM_CHARGED },
	{ HIERARCHY_MEMORY, TOPIC_USAGE, "memory.stat", parse_memory_stat, ALLOC_MEM_CACHE },
	{ HIERARCHY_MEMORY, TOPIC_USAGE, "memory.kmem.usage_in_bytes", parse_kernel_usage, ALLOC_MEM_CACHE },
	{ HIERARCHY_MEMORY, TOPIC_DETAILS, "memory.max_usage_in_bytes", parse_number, ALLOC_MEM_PEAK },
	{ HIERARCHY_CPU, TOPIC_CPU_LIMITS, "cpu.cfs_quota_us", parse_number, ALLOC_QUOTA },
	{ HIERARCHY_CPU, TOPIC_CPU_LIMITS, "cpu.cfs_period_us", parse_period, ALLOC_QUOTA },
	{ HIERARCHY_CPU, TOPIC_USAGE, "cpu.stat", parse_cpu_stat, ALLOC_PERIODS },
	{ HIERARCHY_CPU, TOPIC_USAGE, "cpuacct.usage", parse_number, ALLOC_CPU_TIME },
	{ HIERARCHY_CPUSET, TOPIC_CPU_LIMITS, "cpuset.cpus", parse_cpu_set, ALLOC_CPUS },
};
/* clang-format on */

const struct cgroup_file *cgroup_file(size_t index)
{
	return index < ARRAY_SIZE(files) ? &files[index] : NULL;
}

enum cgroup_topic alloc_field_topic(enum alloc_field field)
{
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		if (files[i].field == field)
			return files[i].topic;
	return TOPIC_USAGE; /* the other lines of the files with several */
}

bool cgroup_next_line(struct span *text, struct cgroup_line *line)
{
	while (text->length) {
		line->path = span_cut(text, '\n');
		span_cut(&line->path, ':');
		line->controllers = span_cut(&line->path, ':');
		if (line->path.length && line->path.at[0] == '/')
			return true;
	}
	return false;
}

static bool lists_controller_of(struct span list, enum hierarchy hierarchy)
{
	static const char *const controllers[] = {
		[HIERARCHY_MEMORY] = "memory",
		[HIERARCHY_CPU] = "cpu",
		[HIERARCHY_CPUSET] = "cpuset",
	};

	return span_lists(list, controllers[hierarchy]);
}

bool cgroup_line_is_of(struct cgroup_line line, enum hierarchy hierarchy)
{
	if (hierarchy == HIERARCHY_UNIFIED)
		return !line.controllers.length;
	return lists_controller_of(line.controllers, hierarchy);
}

bool mount_is_of_hierarchy(const struct mount *mount, enum hierarchy hierarchy)
{
	if (hierarchy == HIERARCHY_UNIFIED)
		return span_is(mount->type, "cgroup2");
	return span_is(mount->type, "cgroup") && lists_controller_of(mount->options, hierarchy);
}
