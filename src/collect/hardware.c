#include "hardware.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "collector.h"
#include "proctop/base/dir.h"
#include "proctop/base/file.h"

static void place_cpu(int root_fd, struct item *cpu)
{
	char path[96];
	struct dir dir;
	const char *name;
	int64_t socket;

	string_printf(path, sizeof path, "sys/devices/system/cpu/cpu%d", cpu->number);
	if (dir_open(&dir, root_fd, path) < 0)
		return;
	if (file_read_number(dir.fd, "topology/physical_package_id", &socket) == 0 && socket >= 0)
		item_set(cpu, CPU_SOCKET, (uint64_t)socket);
	while (dir_next(&dir, &name) > 0) {
		struct span rest = span_of(name);
		uint64_t node;

		if (span_strip_prefix(&rest, "node") && span_to_u64(rest, &node))
			item_set(cpu, CPU_NUMA_NODE, node);
	}
	dir_close(&dir);
}

static bool has_any_prefix(const char *name, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (strncmp(name, *prefixes, strlen(*prefixes)) == 0)
			return true;
	return false;
}

static enum device_rank rank_device(int root_fd, bool is_disk, const char *name)
{
	static const char *const virtual_disks[] = { "dm-", "md", "loop", "ram", "zram", NULL };
	char path[NAME_MAX + 32];
	int64_t is_hidden = 0;

	if (!is_disk && strcmp(name, "lo") == 0)
		return RANK_NEVER;

	const int fd = file_open_dir(root_fd, string_printf(path, sizeof path, "sys/%s/%s",
							    is_disk ? "block" : "class/net", name));
	if (fd < 0)
		return is_disk && !has_any_prefix(name, virtual_disks) ? RANK_PHYSICAL
								       : RANK_VIRTUAL;

	const bool has_hardware = faccessat(fd, "device", F_OK, 0) == 0;
	if (is_disk) /* each path to a multipath NVMe disk is listed beside the disk itself */
		file_read_number(fd, "hidden", &is_hidden);
	file_close(fd);
	if (is_hidden)
		return RANK_NEVER;
	return has_hardware ? RANK_PHYSICAL : RANK_VIRTUAL;
}

static void inherit(struct item *item, const struct item *known, unsigned field)
{
	if (item_has(known, field))
		item_set(item, field, known->fields[field]);
}

/* The CPU is a copy, and has no texts. */
struct cpu_search {
	int root_fd;
	struct item cpu;
};

static void search_cpu(void *context, struct buffer *scratch)
{
	struct cpu_search *search = context;

	(void)scratch;
	place_cpu(search->root_fd, &search->cpu);
}

static void describe_cpus(struct collector *collector, struct item_list *list,
			  const struct item_list *before)
{
	struct node *node = &collector->node;
	bool has_hung = false;

	for (size_t i = 0; i < list->all.count; i++) {
		struct item *cpu = &list->all.items[i];
		const struct item *known = item_list_find(before, cpu, i);
		struct cpu_search search = { collector->root_fd, { .number = cpu->number } };

		if (!known || (node->lacks_cpu_places && !item_has(known, CPU_SOCKET))) {
			has_hung |= node_call(collector, NODE_CPU_PLACES, search_cpu, &search) < 0;
			known = &search.cpu;
		}
		inherit(cpu, known, CPU_SOCKET);
		inherit(cpu, known, CPU_NUMA_NODE);
	}
	node->lacks_cpu_places = has_hung;
}

struct device_search {
	int root_fd;
	bool is_disk;
	char name[NAME_MAX + 1];
	enum device_rank rank;
};

static void search_device(void *context, struct buffer *scratch)
{
	struct device_search *search = context;

	(void)scratch;
	search->rank = rank_device(search->root_fd, search->is_disk, search->name);
}

/* False where that hangs. */
static bool describe_device(struct collector *collector, struct item *device)
{
	struct device_search search = { .root_fd = collector->root_fd,
					.is_disk = device->kind == ITEM_DISK };

	span_copy(span_of(text_chars(device->name)), search.name, sizeof search.name);
	if (node_call(collector, NODE_DEVICE_RANKS, search_device, &search) < 0)
		return false;
	item_set(device, DEVICE_RANK, search.rank);
	return true;
}

/* Without every rank, the node's total could count a byte twice. */
static void describe_devices(struct collector *collector, struct item_list *list,
			     const struct item_list *before)
{
	for (size_t i = 0; i < list->all.count; i++) {
		struct item *device = &list->all.items[i];
		const struct item *known = item_list_find(before, device, i);

		if (known && item_has(known, DEVICE_RANK))
			inherit(device, known, DEVICE_RANK);
		else if (!describe_device(collector, device))
			list->status = STATUS_BLOCKED;
	}
}

void hardware_describe(struct collector *collector, struct item_list *list,
		       const struct item_list *before)
{
	if (list->all.count && list->all.items[0].kind == ITEM_CPU)
		describe_cpus(collector, list, before);
	else
		describe_devices(collector, list, before);
}
