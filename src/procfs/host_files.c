#include "proctop/procfs/host_files.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "proctop/procfs/task_files.h"

enum {
	SECTOR_BYTES = 512, /* in diskstats, whatever the device's own */
	KEY_LIMIT = 512,    /* vmstat has about 200 keys; stat's lines for CPUs are left out */
};

/* The lines of a file, from one pass over it. Only those that are looked up are taken apart. */
struct key_index {
	size_t count;
	struct index_entry {
		struct span line;
		struct span group; /* these two in snmp, where `line` is only the key */
		struct span value;
	} entries[KEY_LIMIT];
};

static void index_keys(struct key_index *index, struct span text, enum host_file file)
{
	index->count = 0;
	while (text.length && index->count < KEY_LIMIT) {
		struct span line = span_cut(&text, '\n');

		if (file == HOST_SNMP &&
		    span_has(line, ':')) { /* the numbers are on the next line */
			const struct span group = span_cut(&line, ':');
			struct span numbers = span_cut(&text, '\n');

			span_word(&numbers);
			while (line.length && index->count < KEY_LIMIT)
				index->entries[index->count++] =
					(struct index_entry){ span_word(&line), group,
							      span_word(&numbers) };
		} else if (file != HOST_STAT || !span_strip_prefix(&line, "cpu")) {
			index->entries[index->count++] = (struct index_entry){ .line = line };
		}
	}
}

static bool is_key_ending(struct span rest)
{
	static const char *const endings[] = { ":",	  "",	   "_dma",     "_dma32",
					       "_normal", "_high", "_movable", "_device" };

	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		if (span_is(rest, endings[i]))
			return true;
	return false;
}

/* The sum over all zones. */
static struct value look_up(const struct key_index *index, struct span key)
{
	const struct span group = span_has(key, ':') ? span_cut(&key, ':') : span_of("");
	struct value sum = value_missing(STATUS_UNSUPPORTED);
	int64_t number;

	for (size_t i = 0; i < index->count; i++) {
		const struct index_entry *entry = &index->entries[i];
		struct span line = entry->line;

		if (line.length >= key.length && line.at[0] == key.at[0] &&
		    memcmp(line.at, key.at, key.length) == 0 &&
		    is_key_ending(span_after(span_word(&line), key.length)) &&
		    span_equals(entry->group, group) &&
		    keyed_number(group.length ? entry->value : line, &number))
			sum = value_of(sum.number + (double)number);
	}
	return sum;
}

void metrics_clear(const struct metric_sink *sink)
{
	for (size_t i = 0; i < SYSTEM_FIELD_COUNT; i++)
		sink->system[i] =
			value_missing(i < sink->count ? STATUS_UNSUPPORTED : STATUS_PENDING);
}

static void store_metrics(const struct key_index *index, enum host_file file,
			  const struct metric_sink *sink)
{
	for (size_t i = 0; i < sink->count; i++) {
		const struct system_source *source = &system_sources[i];
		const double scale = source->type == METRIC_PAGES ? (double)sink->page_bytes
				     : source->type == METRIC_KIB ? 1024
								  : 1;

		for (struct span keys = span_of(source->file == file ? source->keys : "");
		     keys.length;) {
			const bool is_first = keys.at == source->keys;
			const struct value term = look_up(index, span_word(&keys));

			if (is_first && value_is_known(term))
				sink->system[i].status = STATUS_OK;
			if (value_is_known(sink->system[i]))
				sink->system[i].number += term.number * scale;
		}
	}
}

void keyed_metrics_parse(struct span text, enum host_file file, const struct metric_sink *sink)
{
	struct key_index index;

	index_keys(&index, text, file);
	store_metrics(&index, file, sink);
}

void word_metrics_parse(struct span text, enum host_file file, const struct metric_sink *sink)
{
	double number;

	for (size_t i = 0; i < sink->count; i++)
		if (system_sources[i].file == file &&
		    span_strip_prefix(&text, system_sources[i].keys) &&
		    span_to_decimal(span_word(&text), &number))
			sink->system[i] = value_of(number);
}

static struct value meminfo_value(const struct key_index *index, const char *key)
{
	return look_up(index, span_of(key));
}

/* Before Linux 3.14: what is free, and the caches that can be dropped. */
static struct value estimate_available(const struct key_index *index)
{
	struct value available = meminfo_value(index, "MemFree");
	struct value files = value_plus(meminfo_value(index, "Active(file)"),
					meminfo_value(index, "Inactive(file)"));

	if (!value_is_known(files)) /* some containers show no LRU lists */
		files.number = MAX(meminfo_value(index, "Cached").number +
					   meminfo_value(index, "Buffers").number -
					   meminfo_value(index, "Shmem").number,
				   0);
	available.number += files.number + meminfo_value(index, "SReclaimable").number;
	return available;
}

/* Containers can report a part that is larger than its whole; then neither can be trusted. */
static struct value part_of(struct value part, struct value whole)
{
	if (value_is_known(whole) && part.number > whole.number)
		return value_missing(STATUS_UNSUPPORTED);
	return part;
}

/* Returns whether there may be pools of other page sizes, which "Hugetlb" adds in since 4.16. */
static bool store_hugetlb(const struct key_index *index, struct value system[SYSTEM_FIELD_COUNT])
{
	const double page_bytes = meminfo_value(index, "Hugepagesize").number;
	const struct value all_pools = meminfo_value(index, "Hugetlb");
	struct value pool = meminfo_value(index, "HugePages_Total");
	struct value unused = meminfo_value(index, "HugePages_Free");

	pool.number *= page_bytes;
	unused.number =
		MAX(unused.number - meminfo_value(index, "HugePages_Rsvd").number, 0) * page_bytes;
	if (all_pools.number > pool.number) {
		pool = all_pools;
		unused = value_missing(STATUS_UNSUPPORTED);
	}
	system[SYSTEM_HUGETLB_TOTAL] = part_of(pool, system[SYSTEM_MEM_TOTAL]);
	system[SYSTEM_HUGETLB_FREE] = part_of(unused, pool);
	return value_is_known(pool) && (!value_is_known(all_pools) || !value_is_known(unused));
}

struct meminfo meminfo_parse(struct span text, const struct metric_sink *sink)
{
	static const enum system_field parts[] = { SYSTEM_MEM_FREE, SYSTEM_MEM_AVAILABLE,
						   SYSTEM_MEM_SHMEM, SYSTEM_MEM_KERNEL };
	struct value *system = sink->system;
	struct key_index index;

	index_keys(&index, text, HOST_MEMINFO);
	store_metrics(&index, HOST_MEMINFO, sink);
	if (!value_is_known(system[SYSTEM_MEM_AVAILABLE]))
		system[SYSTEM_MEM_AVAILABLE] = estimate_available(&index);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		system[parts[i]] = part_of(system[parts[i]], system[SYSTEM_MEM_TOTAL]);
	system[SYSTEM_SWAP_FREE] = part_of(system[SYSTEM_SWAP_FREE], system[SYSTEM_SWAP_TOTAL]);
	if (system[SYSTEM_MEM_TOTAL].number == 0)
		system[SYSTEM_MEM_TOTAL] = value_missing(STATUS_UNSUPPORTED);
	return (struct meminfo){ .reclaimable_slab = meminfo_value(&index, "SReclaimable"),
				 .committed = meminfo_value(&index, "Committed_AS"),
				 .commit_limit = meminfo_value(&index, "CommitLimit"),
				 .may_have_other_pools = store_hugetlb(&index, system) };
}

/* The lines of arcstats are a name, a type and a number. */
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
		DROPS,
		SENT = 8
	};

	while (text.length) {
		struct span line = span_cut(&text, '\n');
		const struct span name = span_trim(span_cut(&line, ':'));
		uint64_t at[SENT + DROPS + 1];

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
		entity_set(interface, DEVICE_READ_ERRORS, at[ERRORS]);
		entity_set(interface, DEVICE_WRITE_ERRORS, at[SENT + ERRORS]);
		entity_set(interface, DEVICE_READ_DROPS, at[DROPS]);
		entity_set(interface, DEVICE_WRITE_DROPS, at[SENT + DROPS]);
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
