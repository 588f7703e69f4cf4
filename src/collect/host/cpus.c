/* Where a CPU sits, from sysfs. */
#include "host.h"
#include "proctop/base/dir.h"
#include "proctop/base/file.h"

void cpu_search(void *search, struct buffer *scratch)
{
	const int root_fd = ((struct sysfs_search *)search)->root_fd;
	struct entity *cpu = &((struct sysfs_search *)search)->entity;
	char path[96];
	struct dir dir;
	const char *name;
	int64_t socket;

	(void)scratch;
	string_printf(path, sizeof path, "sys/devices/system/cpu/cpu%d", cpu->number);
	if (dir_open(&dir, root_fd, path) < 0)
		return;
	if (file_read_number(dir.fd, "topology/physical_package_id", &socket) == 0 && socket >= 0)
		entity_set(cpu, CPU_SOCKET, (uint64_t)socket);
	while (dir_next(&dir, &name) > 0) {
		struct span rest = span_of(name);
		uint64_t node;

		if (span_strip_prefix(&rest, "node") && span_to_u64(rest, &node))
			entity_set(cpu, CPU_NUMA_NODE, node);
	}
	dir_close(&dir);
}
