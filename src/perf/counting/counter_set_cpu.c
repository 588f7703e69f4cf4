/* Opening on a CPU waits for no task, so these counter sets reopen their sites as they are read. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "proctop/base/file.h"
#include "proctop/base/number_list.h"

#include "counter_set_parts.h"
#include "perf/events/mounts.h"

static enum refusal explain_file(int error)
{
	if (error == -EMFILE || error == -ENFILE)
		return REFUSAL_DESCRIPTORS;
	return error == -ENOMEM ? REFUSAL_NO_MEMORY : REFUSAL_NO_CGROUP;
}

/* Replaces `cpus` with those that are online, are wanted, and have no site. */
static int list_uncovered_cpus(const struct counter_set *set, int_array *cpus)
{
	int_array covered = { 0 };
	size_t kept = 0;
	int result = host_list_cpus(set->opener.host, "online", cpus);

	for (size_t i = 0; i < set->sites.count && result == 0; i++)
		if (!ARRAY_PUSH(&covered, set->sites.items[i].target.cpu))
			result = -ENOMEM;
	ARRAY_SORT(&covered, array_compare_ints);
	for (size_t i = 0; i < cpus->count; i++) {
		const int cpu = cpus->items[i];

		if (!number_list_has(&covered, cpu) && counter_set_events_on(set, cpu) &&
		    (!set->cpus.count || number_list_has(&set->cpus, cpu)))
			cpus->items[kept++] = cpu;
	}
	cpus->count = kept;
	free(covered.items);
	return result;
}

static enum refusal open_cgroup_on(struct counter_set *set, const int_array *cpus)
{
	const int fd = file_open_dir(AT_FDCWD, set->cgroup.directory);
	enum refusal refusal = fd < 0 ? explain_file(fd) : REFUSAL_NONE;

	for (size_t i = 0; i < cpus->count && !refusal; i++) {
		const int cpu = cpus->items[i];

		refusal = counter_set_add_site(set, target_cgroup(fd, cpu),
					       counter_set_events_on(set, cpu));
		if (refusal == REFUSAL_GONE) /* nothing runs on a CPU that is offline */
			refusal = REFUSAL_NONE;
	}
	file_close(fd);
	return refusal;
}

static enum refusal cover_cgroup(struct counter_set *set)
{
	int_array cpus = { 0 };
	const int result = list_uncovered_cpus(set, &cpus);
	enum refusal refusal = result < 0 ? explain_file(result) : REFUSAL_NONE;

	if (!refusal && cpus.count)
		refusal = open_cgroup_on(set, &cpus);
	free(cpus.items);
	return refusal;
}

static enum refusal cover_cpu(struct counter_set *set)
{
	const int cpu = set->what.cpu;

	if (set->sites.count)
		return REFUSAL_NONE;
	return counter_set_add_site(set, target_cpu(cpu), counter_set_events_on(set, cpu));
}

/* A service that restarts gets a new cgroup under the old name, and the old one reads as idle. */
static void follow_cgroup(struct counter_set *set)
{
	struct stat about;
	const ino_t inode = stat(set->cgroup.directory, &about) == 0 ? about.st_ino : 0;

	if (inode == set->cgroup.inode)
		return;
	counter_set_close_sites(set);
	set->cgroup.inode = inode;
	set->shortfall = inode ? REFUSAL_NONE : REFUSAL_GONE;
}

static enum refusal locate_cgroup(struct counter_set *set)
{
	struct path path;
	const int result =
		mounts_find_cgroup(set->opener.host, text_chars(set->what.cgroup), &path);

	if (result < 0)
		return explain_file(result);
	set->cgroup.directory = strdup(path.text);
	return set->cgroup.directory ? REFUSAL_NO_CGROUP : REFUSAL_NO_MEMORY;
}

/* Opens the sites that are lacking, unless that has failed for a reason that lasts. */
static bool open_missing_sites(struct counter_set *set)
{
	if (set->cgroup.directory)
		follow_cgroup(set);

	const size_t earlier = set->sites.count;
	if (set->what.kind == COUNTED_CGROUP && !set->shortfall)
		set->shortfall = cover_cgroup(set);
	if (set->what.kind == COUNTED_CPU && (!set->shortfall || set->shortfall == REFUSAL_GONE))
		set->shortfall = cover_cpu(set);
	return set->sites.count > earlier;
}

void cpu_counter_set_open(struct counter_set *set)
{
	/* A cgroup counts as lacking until its directory has been seen. */
	if (set->what.kind == COUNTED_CGROUP)
		set->shortfall = locate_cgroup(set);
	(void)open_missing_sites(set);
}

enum refusal cpu_counter_set_read(struct counter_set *set)
{
	const size_t earlier = set->sites.count;
	size_t kept = 0;

	for (size_t i = 0; i < earlier; i++) {
		struct site *site = &set->sites.items[i];

		if (counter_set_read_site(set, site) < 0)
			site_close(site, &set->opener);
		else
			set->sites.items[kept++] = *site;
	}
	set->sites.count = kept;
	return open_missing_sites(set) || kept < earlier ? REFUSAL_REOPENED : REFUSAL_NONE;
}
