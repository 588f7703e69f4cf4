/* Opening on a CPU waits for no task, so these meters mend themselves as they are read. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "proctop/base/file.h"
#include "proctop/base/number_list.h"

#include "meter_parts.h"
#include "mounts.h"

static enum refusal explain_file(int error)
{
	if (error == -EMFILE || error == -ENFILE)
		return REFUSAL_DESCRIPTORS;
	return error == -ENOMEM ? REFUSAL_NO_MEMORY : REFUSAL_NO_CGROUP;
}

/* Replaces `cpus` with those that are online, are wanted, and have no site. */
static int list_uncovered_cpus(const struct meter *meter, int_array *cpus)
{
	int_array covered = { 0 };
	size_t kept = 0;
	int result = host_list_cpus(meter->opener.host, "online", cpus);

	for (size_t i = 0; i < meter->sites.count && result == 0; i++)
		if (!ARRAY_PUSH(&covered, meter->sites.items[i].target.cpu))
			result = -ENOMEM;
	ARRAY_SORT(&covered, array_compare_ints);
	for (size_t i = 0; i < cpus->count; i++) {
		const int cpu = cpus->items[i];

		if (!number_list_has(&covered, cpu) && meter_events_on(meter, cpu) &&
		    (!meter->cpus.count || number_list_has(&meter->cpus, cpu)))
			cpus->items[kept++] = cpu;
	}
	cpus->count = kept;
	free(covered.items);
	return result;
}

static enum refusal open_cgroup_on(struct meter *meter, const int_array *cpus)
{
	const int fd = file_open_dir(AT_FDCWD, meter->cgroup.directory);
	enum refusal refusal = fd < 0 ? explain_file(fd) : REFUSAL_NONE;

	for (size_t i = 0; i < cpus->count && !refusal; i++) {
		const int cpu = cpus->items[i];

		refusal =
			meter_add_site(meter, target_cgroup(fd, cpu), meter_events_on(meter, cpu));
		if (refusal == REFUSAL_GONE) /* nothing runs on a CPU that is offline */
			refusal = REFUSAL_NONE;
	}
	file_close(fd);
	return refusal;
}

static enum refusal cover_cgroup(struct meter *meter)
{
	int_array cpus = { 0 };
	const int result = list_uncovered_cpus(meter, &cpus);
	enum refusal refusal = result < 0 ? explain_file(result) : REFUSAL_NONE;

	if (!refusal && cpus.count)
		refusal = open_cgroup_on(meter, &cpus);
	free(cpus.items);
	return refusal;
}

static enum refusal cover_cpu(struct meter *meter)
{
	const int cpu = meter->what.cpu;

	if (meter->sites.count)
		return REFUSAL_NONE;
	return meter_add_site(meter, target_cpu(cpu), meter_events_on(meter, cpu));
}

/* A service that restarts gets a new cgroup under the old name, and the old one reads as idle. */
static void follow_cgroup(struct meter *meter)
{
	struct stat about;
	const ino_t inode = stat(meter->cgroup.directory, &about) == 0 ? about.st_ino : 0;

	if (inode == meter->cgroup.inode)
		return;
	meter_close_sites(meter);
	meter->cgroup.inode = inode;
	meter->shortfall = inode ? REFUSAL_NONE : REFUSAL_GONE;
}

static enum refusal locate_cgroup(struct meter *meter)
{
	struct path path;
	const int result =
		mounts_find_cgroup(meter->opener.host, text_chars(meter->what.cgroup), &path);

	if (result < 0)
		return explain_file(result);
	meter->cgroup.directory = strdup(path.text);
	return meter->cgroup.directory ? REFUSAL_NO_CGROUP : REFUSAL_NO_MEMORY;
}

/* Opens the sites that are lacking, unless that has failed for a reason that lasts. */
static bool mend(struct meter *meter)
{
	if (meter->cgroup.directory)
		follow_cgroup(meter);

	const size_t earlier = meter->sites.count;
	if (meter->what.kind == COUNTED_CGROUP && !meter->shortfall)
		meter->shortfall = cover_cgroup(meter);
	if (meter->what.kind == COUNTED_CPU &&
	    (!meter->shortfall || meter->shortfall == REFUSAL_GONE))
		meter->shortfall = cover_cpu(meter);
	return meter->sites.count > earlier;
}

void cpu_meter_open(struct meter *meter)
{
	/* A cgroup counts as lacking until its directory has been seen. */
	if (meter->what.kind == COUNTED_CGROUP)
		meter->shortfall = locate_cgroup(meter);
	(void)mend(meter);
}

enum refusal cpu_meter_read(struct meter *meter)
{
	const size_t earlier = meter->sites.count;
	size_t kept = 0;

	for (size_t i = 0; i < earlier; i++) {
		struct site *site = &meter->sites.items[i];

		if (meter_read_site(meter, site) < 0)
			site_close(site, &meter->opener);
		else
			meter->sites.items[kept++] = *site;
	}
	meter->sites.count = kept;
	return mend(meter) || kept < earlier ? REFUSAL_REOPENED : REFUSAL_NONE;
}
