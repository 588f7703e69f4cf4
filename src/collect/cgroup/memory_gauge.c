#include "proctop/collect/memory_gauge.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "proctop/base/file.h"
#include "proctop/base/mountinfo.h"
#include "proctop/procfs/task_files.h"

#define FILE_LIMIT ((size_t)1 << 16)

/* Version 1 has other names for the same figures. */
struct memory_names {
	const char *charge;
	const char *peak;
	const char *events;
	const char *anon;
	const char *mapped;
};

static const struct memory_names names_in[HIERARCHY_COUNT] = {
	[HIERARCHY_MEMORY] = { "memory.usage_in_bytes", "memory.max_usage_in_bytes",
			       "memory.oom_control", "total_rss", "total_mapped_file" },
	[HIERARCHY_UNIFIED] = { "memory.current", "memory.peak", "memory.events", "anon",
				"file_mapped" },
};

/* In version 2 a cgroup without the memory controller is charged to the nearest one above. */
static int open_charged(int root_fd, char *path, size_t mount_length, enum hierarchy hierarchy)
{
	for (;;) {
		const int fd = file_open_dir(root_fd, path + 1);
		char *slash = strrchr(path, '/');

		if (fd >= 0 && faccessat(fd, names_in[hierarchy].charge, R_OK, 0) == 0)
			return fd;
		file_close(fd);
		if (!slash || (size_t)(slash - path) < mount_length)
			return -ENOENT;
		*slash = '\0';
	}
}

static int open_cgroup(int root_fd, enum hierarchy hierarchy, struct span path)
{
	struct line_reader reader;
	struct span line;
	struct mount mount;
	char located[PATH_MAX];
	int fd = -ENOENT;
	int result = line_reader_open(&reader, root_fd, "proc/self/mountinfo");

	while (fd < 0 && result >= 0 && (result = line_reader_next(&reader, &line)) > 0)
		if (mountinfo_line_parse(line, &mount) &&
		    mount_is_of_hierarchy(&mount, hierarchy) && mount_locate(&mount, path, located))
			fd = open_charged(root_fd, located, mount.point.length, hierarchy);
	line_reader_close(&reader);
	return fd;
}

void memory_gauge_open(struct memory_gauge *gauge, int root_fd)
{
	struct cgroup_line line;

	*gauge = (struct memory_gauge){ .root_fd = root_fd, .cgroup_fd = -ENOENT };
	if (file_read(root_fd, "proc/self/cgroup", FILE_LIMIT, &gauge->text) < 0)
		return;
	for (struct span rest = buffer_span(&gauge->text);
	     gauge->cgroup_fd < 0 && cgroup_next_line(&rest, &line);) {
		gauge->hierarchy = line.controllers.length ? HIERARCHY_MEMORY : HIERARCHY_UNIFIED;
		if (cgroup_line_is_of(line, gauge->hierarchy))
			gauge->cgroup_fd = open_cgroup(root_fd, gauge->hierarchy, line.path);
	}
}

static double key_or_zero(struct span text, const char *key)
{
	uint64_t number;

	return cgroup_flat_key(text, key, &number) ? (double)number : 0;
}

static double number_or_zero(int dir_fd, const char *name)
{
	int64_t number;

	return file_read_number(dir_fd, name, &number) == 0 ? (double)number : 0;
}

/* Before Linux 4.12 there is no key for it, but tmpfs is the cache that is on the anonymous lists.
 */
static double version_1_shmem(struct span stat)
{
	uint64_t shmem;

	if (cgroup_flat_key(stat, "total_shmem", &shmem))
		return (double)shmem;
	return MAX(key_or_zero(stat, "total_cache") - key_or_zero(stat, "total_active_file") -
			   key_or_zero(stat, "total_inactive_file"),
		   0);
}

static struct kernel_memory read_cgroup(struct memory_gauge *gauge)
{
	const struct memory_names *names = &names_in[gauge->hierarchy];
	const bool is_unified = gauge->hierarchy == HIERARCHY_UNIFIED;
	const int fd = gauge->cgroup_fd;
	struct kernel_memory memory = { .is_known = true, .is_of_cgroup = true };
	uint64_t cache;

	memory.peak = number_or_zero(fd, names->peak);
	if (file_read_record(fd, names->events, FILE_LIMIT, &gauge->text) == 0)
		memory.oom_kills = key_or_zero(buffer_span(&gauge->text), "oom_kill");

	const double charge = number_or_zero(fd, names->charge);
	if (file_read_record(fd, "memory.stat", FILE_LIMIT, &gauge->text) < 0 ||
	    !memory_stat_reclaimable(buffer_span(&gauge->text), &cache))
		return (struct kernel_memory){ 0 };

	const struct span stat = buffer_span(&gauge->text);
	const double swap = is_unified ? number_or_zero(fd, "memory.swap.current")
				       : key_or_zero(stat, "total_swap");
	memory.mapped = key_or_zero(stat, names->anon) + key_or_zero(stat, names->mapped);
	memory.shmem = is_unified ? key_or_zero(stat, "shmem") : version_1_shmem(stat);
	/* Version 1 does not say how much of its kernel memory is the cache of names and inodes. */
	memory.cache = (double)cache + key_or_zero(stat, "hugetlb") +
		       (is_unified ? 0 : number_or_zero(fd, "memory.kmem.usage_in_bytes"));
	memory.used = MAX(charge - memory.cache, 0) + swap;
	return memory;
}

static struct kernel_memory read_host(struct memory_gauge *gauge)
{
	static const char *const keys[] = { "AnonPages", "Mapped", "Shmem" };
	int64_t bytes[ARRAY_SIZE(keys)];
	struct span value;

	if (file_read_record(gauge->root_fd, "proc/meminfo", FILE_LIMIT, &gauge->text) < 0)
		return (struct kernel_memory){ 0 };
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (!keyed_find(buffer_span(&gauge->text), keys[i], &value) ||
		    !keyed_number(value, &bytes[i]))
			return (struct kernel_memory){ 0 };
	return (struct kernel_memory){ .is_known = true,
				       .mapped = (double)bytes[0] + (double)bytes[1],
				       .shmem = (double)bytes[2] };
}

struct kernel_memory memory_gauge_read(struct memory_gauge *gauge)
{
	return gauge->cgroup_fd >= 0 ? read_cgroup(gauge) : read_host(gauge);
}
