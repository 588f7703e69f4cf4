#include "hardware.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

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

static enum device_rank rank_device(int root_fd, const struct item *device)
{
	static const char *const virtual_disks[] = { "dm-", "md", "loop", "ram", "zram", NULL };
	const bool is_disk = device->kind == ITEM_DISK;
	const char *name = text_chars(device->name);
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

void hardware_describe(int root_fd, struct item_list *list, const struct item_list *before)
{
	for (size_t i = 0; i < list->all.count; i++) {
		struct item *item = &list->all.items[i];
		const struct item *known = item_list_find(before, item, i);

		if (item->kind != ITEM_CPU) {
			item_set(item, DEVICE_RANK,
				 known ? known->fields[DEVICE_RANK] : rank_device(root_fd, item));
		} else if (known) {
			inherit(item, known, CPU_SOCKET);
			inherit(item, known, CPU_NUMA_NODE);
		} else {
			place_cpu(root_fd, item);
		}
	}
}
