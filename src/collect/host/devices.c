/* Which disks and interfaces make up the node's totals, and which count nothing, from sysfs. */
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "host.h"
#include "nvme_paths.h"
#include "proctop/base/dir.h"
#include "proctop/base/file.h"

static bool exists(int dir_fd, const char *path)
{
	return faccessat(dir_fd, path, F_OK, 0) == 0;
}

static bool has_any_prefix(const char *name, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (strncmp(name, *prefixes, strlen(*prefixes)) == 0)
			return true;
	return false;
}

static bool has_slaves(int disk_fd)
{
	struct dir dir;
	const char *name;

	if (dir_open(&dir, disk_fd, "slaves") < 0)
		return false;

	const bool has_one = dir_next(&dir, &name) > 0;
	dir_close(&dir);
	return has_one;
}

static void search_disk(struct sysfs_search *search, int fd)
{
	static const char *const virtual_names[] = { "dm-",    "md",   "loop", "ram", "zram",
						     "bcache", "drbd", "zd",   NULL };
	const bool has_hardware =
		fd < 0 ? !has_any_prefix(search->name, virtual_names) : exists(fd, "device");
	int64_t is_hidden = nvme_is_path(search->name);
	int64_t is_counting = 1;

	if (fd >= 0)
		file_read_number(fd, "hidden", &is_hidden);
	entity_set(&search->entity, DEVICE_RANK,
		   is_hidden || (fd >= 0 && has_slaves(fd)) ? RANK_NEVER
		   : has_hardware			    ? RANK_PHYSICAL
							    : RANK_VIRTUAL);
	/* Drivers without a queue, such as zram's and older ones of dm and md, count regardless. */
	if (fd >= 0 && (has_hardware || exists(fd, "mq")))
		file_read_number(fd, "queue/iostats", &is_counting);
	if (!is_counting)
		entity_set(&search->entity, DEVICE_GAP, GAP_IOSTATS_OFF);
}

/* hv_netvsc and net_failover are hardware themselves, and add their slaves' bytes to their own. */
#define COUNTING_MASTER "master/device"

/* Whether it passes its traffic to an interface that is counted: as a bond, bridge or VLAN does. */
static bool has_counted_lower(int fd)
{
	struct dir dir;
	const char *name;
	char path[NAME_MAX + 32];
	bool has_one = false;

	if (dir_open(&dir, fd, ".") < 0)
		return false;
	while (!has_one && dir_next(&dir, &name) > 0)
		has_one =
			strncmp(name, "lower_", strlen("lower_")) == 0 &&
			!exists(fd, string_printf(path, sizeof path, "%s/" COUNTING_MASTER, name));
	dir_close(&dir);
	return has_one;
}

/*
 * A port of a DSA switch repeats its conduit's bytes. A representor, such as "pf0vf1" or
 * "c1pf0sf2", mirrors a function whose bytes are in its own counters or the uplink's.
 */
static bool is_switch_port(int fd, struct buffer *scratch)
{
	char port[64];

	if (file_read_value(fd, "phys_port_name", port, sizeof port) >= 0 && strstr(port, "pf"))
		return true;
	if (file_read_record(fd, "uevent", HOST_FILE_LIMIT, scratch) < 0)
		return false;
	for (struct span rest = buffer_span(scratch); rest.length;)
		if (span_is(span_cut(&rest, '\n'), "DEVTYPE=dsa"))
			return true;
	return false;
}

/* An IPoIB child shares its parent's hardware and not its counters, so both are physical. */
static enum device_rank rank_interface(const char *name, int fd, struct buffer *scratch)
{
	if (strcmp(name, "lo") == 0)
		return RANK_NEVER;
	if (fd < 0)
		return RANK_VIRTUAL;
	if (exists(fd, COUNTING_MASTER) || has_counted_lower(fd))
		return RANK_NEVER;
	return exists(fd, "device") && !is_switch_port(fd, scratch) ? RANK_PHYSICAL : RANK_VIRTUAL;
}

void device_search(void *data, struct buffer *scratch)
{
	struct sysfs_search *search = data;
	const bool is_disk = search->entity.kind == ENTITY_DISK;
	char path[NAME_MAX + 32];
	const int fd = file_open_dir(search->root_fd,
				     string_printf(path, sizeof path, "sys/%s/%s",
						   is_disk ? "block" : "class/net", search->name));

	if (is_disk)
		search_disk(search, fd);
	else
		entity_set(&search->entity, DEVICE_RANK, rank_interface(search->name, fd, scratch));
	file_close(fd);
}
