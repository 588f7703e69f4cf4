#include "proctop/procfs/host_files.h"

#include <errno.h>
#include <limits.h>

#include "proctop/procfs/task_files.h"

enum {
	SECTOR_BYTES = 512 /* in diskstats, whatever the device's own */
};

static struct value meminfo_value(struct span text, const char *key)
{
	struct span value;
	int64_t bytes;

	if (!keyed_find(text, key, &value) || !keyed_number(value, &bytes))
		return value_missing(STATUS_UNSUPPORTED);
	return value_of((double)bytes);
}

/* Before Linux 3.14: what is free, and the caches that can be dropped. */
static struct value estimate_available(struct span text)
{
	struct value available = meminfo_value(text, "MemFree");
	struct value files = value_plus(meminfo_value(text, "Active(file)"),
					meminfo_value(text, "Inactive(file)"));

	if (!value_is_known(files)) /* some containers show no LRU lists */
		files.number = MAX(meminfo_value(text, "Cached").number +
					   meminfo_value(text, "Buffers").number -
					   meminfo_value(text, "Shmem").number,
				   0);
	available.number += files.number + meminfo_value(text, "SReclaimable").number;
	return available;
}

static struct value kernel_size(struct span text)
{
	struct value size = meminfo_value(text, "SUnreclaim");

	size.number += meminfo_value(text, "PageTables").number +
		       meminfo_value(text, "SecPageTables").number +
		       meminfo_value(text, "KernelStack").number +
		       meminfo_value(text, "Percpu").number;
	return size;
}

/* As free(1) and top count it. */
static struct value cache_size(struct span text)
{
	struct value cache = meminfo_value(text, "Cached");

	cache.number +=
		meminfo_value(text, "Buffers").number + meminfo_value(text, "SReclaimable").number;
	return cache;
}

/* Containers can report a part that is larger than its whole; then neither can be trusted. */
static struct value part_of(struct value part, struct value whole)
{
	if (value_is_known(whole) && part.number > whole.number)
		return value_missing(STATUS_UNSUPPORTED);
	return part;
}

/* Returns whether there may be pools of other page sizes, which "Hugetlb" adds in since 4.16. */
static bool store_hugetlb(struct span text, struct value system[SYSTEM_FIELD_COUNT])
{
	const double page_bytes = meminfo_value(text, "Hugepagesize").number;
	const struct value all_pools = meminfo_value(text, "Hugetlb");
	struct value pool = meminfo_value(text, "HugePages_Total");
	struct value unused = meminfo_value(text, "HugePages_Free");

	pool.number *= page_bytes;
	unused.number =
		MAX(unused.number - meminfo_value(text, "HugePages_Rsvd").number, 0) * page_bytes;
	if (all_pools.number > pool.number) {
		pool = all_pools;
		unused = value_missing(STATUS_UNSUPPORTED);
	}
	system[SYSTEM_HUGETLB_TOTAL] = part_of(pool, system[SYSTEM_MEM_TOTAL]);
	system[SYSTEM_HUGETLB_FREE] = part_of(unused, pool);
	return value_is_known(pool) && (!value_is_known(all_pools) || !value_is_known(unused));
}

struct meminfo meminfo_parse(struct span text, struct value system[SYSTEM_FIELD_COUNT])
{
	const struct value total = meminfo_value(text, "MemTotal");
	const struct value swap_total = meminfo_value(text, "SwapTotal");
	struct value available = meminfo_value(text, "MemAvailable");

	if (!value_is_known(available))
		available = estimate_available(text);
	if (total.number > 0)
		system[SYSTEM_MEM_TOTAL] = total;
	system[SYSTEM_MEM_FREE] = part_of(meminfo_value(text, "MemFree"), total);
	system[SYSTEM_MEM_AVAILABLE] = part_of(available, total);
	system[SYSTEM_MEM_CACHE] = cache_size(text);
	system[SYSTEM_SWAP_TOTAL] = swap_total;
	system[SYSTEM_SWAP_FREE] = part_of(meminfo_value(text, "SwapFree"), swap_total);
	system[SYSTEM_MEM_SHMEM] = part_of(meminfo_value(text, "Shmem"), total);
	system[SYSTEM_MEM_KERNEL] = part_of(kernel_size(text), total);
	return (struct meminfo){ .reclaimable_slab = meminfo_value(text, "SReclaimable"),
				 .committed = meminfo_value(text, "Committed_AS"),
				 .commit_limit = meminfo_value(text, "CommitLimit"),
				 .may_have_other_pools = store_hugetlb(text, system) };
}

/* Its lines are a name, a type and a number. */
static struct value arcstats_value(struct span text, const char *name)
{
	while (text.length) {
		struct span line = span_cut(&text, '\n');
		uint64_t numbers[2];

		if (span_is(span_word(&line), name) && span_numbers(&line, numbers, 2) == 2)
			return value_of((double)numbers[1]);
	}
	return value_missing(STATUS_UNSUPPORTED);
}

void arcstats_parse(struct span text, struct value system[SYSTEM_FIELD_COUNT])
{
	const struct value size = arcstats_value(text, "size");
	const struct value least = arcstats_value(text, "c_min");
	const double total = system[SYSTEM_MEM_TOTAL].number;
	struct value *available = &system[SYSTEM_MEM_AVAILABLE];

	/* An ARC that is larger than the memory is that of a container's host. */
	if (!value_is_known(least) || !value_is_known(*available) || size.number > total)
		return;

	const double spare = CLAMP(size.number - least.number, 0, total - available->number);
	available->number += spare;
	system[SYSTEM_MEM_CACHE].number += spare;
}

void vmstat_parse(struct span text, int64_t page_bytes, struct value system[SYSTEM_FIELD_COUNT])
{
	while (text.length) {
		struct span line = span_cut(&text, '\n');
		uint64_t count;

		if (span_strip_prefix(&line, "pswpin ") && span_to_u64(line, &count))
			system[SYSTEM_SWAPPED_IN] = value_of((double)count * (double)page_bytes);
		else if (span_strip_prefix(&line, "pswpout ") && span_to_u64(line, &count))
			system[SYSTEM_SWAPPED_OUT] = value_of((double)count * (double)page_bytes);
		else if (span_strip_prefix(&line, "oom_kill ") && span_to_u64(line, &count))
			system[SYSTEM_OOM_KILLS] = value_of((double)count);
	}
}

static void store_decimal(struct span word, struct value *value)
{
	double number;

	if (span_to_decimal(word, &number))
		*value = value_of(number);
}

void loadavg_parse(struct span text, struct value system[SYSTEM_FIELD_COUNT])
{
	for (int field = SYSTEM_LOAD_1; field <= SYSTEM_LOAD_15; field++)
		store_decimal(span_word(&text), &system[field]);
}

static int64_t count_or_zero(struct span word, uint64_t most)
{
	uint64_t count;

	return span_to_u64(word, &count) && count <= most ? (int64_t)count : 0;
}

int64_t loadavg_last_pid(struct span text)
{
	for (int skipped = 0; skipped < 4; skipped++)
		span_word(&text);
	return count_or_zero(span_word(&text), INT32_MAX / 2);
}

int64_t stat_forks(struct span proc_stat)
{
	while (proc_stat.length) {
		struct span line = span_cut(&proc_stat, '\n');

		if (span_strip_prefix(&line, "processes "))
			return count_or_zero(span_word(&line), INT64_MAX);
	}
	return 0;
}

void uptime_parse(struct span text, struct value system[SYSTEM_FIELD_COUNT])
{
	store_decimal(span_word(&text), &system[SYSTEM_UPTIME]);
}

void pressure_parse(struct span text, struct value *some_avg10)
{
	if (span_strip_prefix(&text, "some avg10="))
		store_decimal(span_word(&text), some_avg10);
}

int cpu_times_parse(struct span proc_stat, struct entity_list *list)
{
	while (proc_stat.length) {
		struct span line = span_cut(&proc_stat, '\n');
		struct span name = span_word(&line);
		uint64_t ticks[CPU_TIME_COUNT];
		uint64_t number;

		if (!span_strip_prefix(&name, "cpu") || !span_to_u64(name, &number) ||
		    number > INT_MAX)
			continue;

		struct entity *cpu = entity_list_add(list, ENTITY_CPU, (int)number, span_of(""));
		if (!cpu)
			return -ENOMEM;
		/* The guest times that follow are already inside user and nice. */
		const size_t count = span_numbers(&line, ticks, CPU_TIME_COUNT);
		for (unsigned i = 0; i < count; i++)
			entity_set(cpu, i, ticks[i]);
	}
	return 0;
}

/* sda1 of sda, and nvme0n1p1 of nvme0n1; but not dm-10 of dm-1. */
static bool is_partition_of(struct span name, const char *disk)
{
	const struct span whole = span_of(disk);
	uint64_t number;

	if (!whole.length || !span_strip_prefix(&name, disk))
		return false;

	const char last = whole.at[whole.length - 1];
	if (last >= '0' && last <= '9' && !span_strip_prefix(&name, "p"))
		return false;
	return span_to_u64(name, &number);
}

int diskstats_parse(struct span text, struct entity_list *list)
{
	enum {
		READS,
		READ_SECTORS = 2,
		READ_MS,
		WRITES,
		WRITE_SECTORS = 6,
		WRITE_MS,
		BUSY_MS = 9
	};
	const char *last_disk = "";

	while (text.length) {
		struct span line = span_cut(&text, '\n');
		uint64_t at[BUSY_MS + 1];

		span_numbers(&line, at, 2); /* major, minor */
		const struct span name = span_word(&line);
		if (span_numbers(&line, at, ARRAY_SIZE(at)) != ARRAY_SIZE(at) ||
		    is_partition_of(name, last_disk))
			continue;

		struct entity *disk = entity_list_add(list, ENTITY_DISK, 0, name);
		if (!disk)
			return -ENOMEM;
		last_disk = text_chars(disk->name);
		entity_set(disk, DEVICE_READ, at[READ_SECTORS] * SECTOR_BYTES);
		entity_set(disk, DEVICE_WRITE, at[WRITE_SECTORS] * SECTOR_BYTES);
		entity_set(disk, DEVICE_READ_OPS, at[READS]);
		entity_set(disk, DEVICE_WRITE_OPS, at[WRITES]);
		entity_set(disk, DEVICE_BUSY_MS, at[BUSY_MS]);
		entity_set(disk, DEVICE_WAIT_MS, at[READ_MS] + at[WRITE_MS]);
	}
	return 0;
}

int net_dev_parse(struct span text, struct entity_list *list)
{
	enum {
		BYTES,
		PACKETS,
		ERRORS,
		SENT = 8
	};

	while (text.length) {
		struct span line = span_cut(&text, '\n');
		const struct span name = span_trim(span_cut(&line, ':'));
		uint64_t at[SENT + ERRORS + 1];

		if (!name.length || span_numbers(&line, at, ARRAY_SIZE(at)) != ARRAY_SIZE(at))
			continue;

		struct entity *interface = entity_list_add(list, ENTITY_NET, 0, name);
		if (!interface)
			return -ENOMEM;
		entity_set(interface, DEVICE_READ, at[BYTES]);
		entity_set(interface, DEVICE_WRITE, at[SENT + BYTES]);
		entity_set(interface, DEVICE_READ_OPS, at[PACKETS]);
		entity_set(interface, DEVICE_WRITE_OPS, at[SENT + PACKETS]);
		entity_set(interface, DEVICE_ERRORS, at[ERRORS] + at[SENT + ERRORS]);
	}
	return 0;
}

bool mount_hides_processes(const struct mount *mount, int64_t *exempt_gid)
{
	bool hides = false;

	*exempt_gid = -1;
	for (struct span rest = mount->options; rest.length;) {
		struct span option = span_cut(&rest, ',');

		if (span_strip_prefix(&option, "hidepid="))
			hides = !span_is(option, "0") && !span_is(option, "off");
		else if (span_strip_prefix(&option, "gid="))
			span_to_i64(option, exempt_gid);
	}
	return hides;
}
