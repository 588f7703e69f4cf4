#include "devices.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "collect/core/collector.h"
#include "collect/core/refresh.h"
#include "nvme_paths.h"
#include "proctop/base/dir.h"
#include "proctop/base/file.h"

/* What sysfs is asked, and its answer. */
struct device_search {
	int root_fd;
	bool is_disk;
	char name[NAME_MAX + 1];
	enum device_rank rank;
	enum device_gap gap;
};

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

static void search_disk(struct device_search *search, int fd)
{
	static const char *const virtual_names[] = { "dm-",    "md",   "loop", "ram", "zram",
						     "bcache", "drbd", "zd",   NULL };
	const bool has_hardware =
		fd < 0 ? !has_any_prefix(search->name, virtual_names) : exists(fd, "device");
	int64_t is_hidden = nvme_is_path(search->name);
	int64_t is_counting = 1;

	if (fd >= 0)
		file_read_number(fd, "hidden", &is_hidden);
	search->rank = has_hardware ? RANK_PHYSICAL : RANK_VIRTUAL;
	if (is_hidden || (fd >= 0 && has_slaves(fd)))
		search->rank = RANK_NEVER;
	/* Drivers without a queue, such as zram's and older ones of dm and md, count regardless. */
	if (fd >= 0 && (has_hardware || exists(fd, "mq")))
		file_read_number(fd, "queue/iostats", &is_counting);
	search->gap = is_counting ? GAP_NONE : GAP_IOSTATS_OFF;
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

static void search_device(void *context, struct buffer *scratch)
{
	struct device_search *search = context;
	char path[NAME_MAX + 32];
	const int fd =
		file_open_dir(search->root_fd,
			      string_printf(path, sizeof path, "sys/%s/%s",
					    search->is_disk ? "block" : "class/net", search->name));

	if (search->is_disk)
		search_disk(search, fd);
	else
		search->rank = rank_interface(search->name, fd, scratch);
	file_close(fd);
}

static bool has_moved(const struct entity *device, const struct entity *known)
{
	return device->fields[DEVICE_READ] != known->fields[DEVICE_READ] ||
	       device->fields[DEVICE_WRITE] != known->fields[DEVICE_WRITE];
}

/* False where nothing is known of it, because sysfs hangs. */
static bool describe_device(struct collector *collector, struct entity *device,
			    const struct entity *known, bool asks_again)
{
	struct device_search search = { .root_fd = collector->root_fd,
					.is_disk = device->kind == ENTITY_DISK };

	if (known) {
		search.rank = (enum device_rank)known->fields[DEVICE_RANK];
		search.gap = (enum device_gap)known->fields[DEVICE_GAP];
	}
	/* Virtual interfaces come in thousands, and stay virtual. */
	if (!known || (asks_again && (search.is_disk || search.rank != RANK_VIRTUAL))) {
		span_copy(span_of(text_chars(device->name)), search.name, sizeof search.name);
		if (host_call(collector, HOST_DEVICE_RANKS, search_device, &search) < 0 && !known)
			return false;
	}
	entity_set(device, DEVICE_RANK, search.rank);
	if (search.gap && !(known && has_moved(device, known)))
		entity_set(device, DEVICE_GAP, search.gap);
	return true;
}

void devices_describe(struct collector *collector, struct entity_list *list,
		      const struct entity_list *before)
{
	/* A device can be enslaved, or its statistics turned off, at any time. */
	const bool asks_again =
		before && list->read_ns / OLDEST_VALUE_NS != before->read_ns / OLDEST_VALUE_NS;

	for (size_t i = 0; i < list->all.count; i++) {
		struct entity *device = &list->all.items[i];
		const struct entity *known = entity_list_find(before, device, i);

		/* Without every rank, the node's total could count a byte twice. */
		if (!describe_device(collector, device,
				     known && entity_has(known, DEVICE_RANK) ? known : NULL,
				     asks_again))
			list->status = STATUS_BLOCKED;
	}
	collector_check(collector, nvme_sum_paths(list));
	for (size_t i = 0; i < list->all.count; i++)
		for (unsigned field = DEVICE_READ;
		     list->all.items[i].fields[DEVICE_GAP] && field <= DEVICE_WAIT_MS; field++)
			entity_unset(&list->all.items[i], field);
}
