#include "cpus.h"

#include "collect/core/collector.h"
#include "devices.h"
#include "proctop/base/dir.h"
#include "proctop/base/file.h"

static void place_cpu(int root_fd, struct entity *cpu)
{
	char path[96];
	struct dir dir;
	const char *name;
	int64_t socket;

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

static void inherit(struct entity *entity, const struct entity *known, unsigned field)
{
	if (entity_has(known, field))
		entity_set(entity, field, known->fields[field]);
}

/* The CPU is a copy, and has no texts. */
struct cpu_search {
	int root_fd;
	struct entity cpu;
};

static void search_cpu(void *context, struct buffer *scratch)
{
	struct cpu_search *search = context;

	(void)scratch;
	place_cpu(search->root_fd, &search->cpu);
}

static void describe_cpus(struct collector *collector, struct entity_list *list,
			  const struct entity_list *before)
{
	struct host_reader *node = &collector->host;
	bool has_hung = false;

	for (size_t i = 0; i < list->all.count; i++) {
		struct entity *cpu = &list->all.items[i];
		const struct entity *known = entity_list_find(before, cpu, i);
		struct cpu_search search = { collector->root_fd, { .number = cpu->number } };

		if (!known || (node->lacks_cpu_places && !entity_has(known, CPU_SOCKET))) {
			has_hung |= host_call(collector, HOST_CPU_PLACES, search_cpu, &search) < 0;
			known = &search.cpu;
		}
		inherit(cpu, known, CPU_SOCKET);
		inherit(cpu, known, CPU_NUMA_NODE);
	}
	node->lacks_cpu_places = has_hung;
}

void hardware_describe(struct collector *collector, struct entity_list *list,
		       const struct entity_list *before)
{
	if (list->all.count && list->all.items[0].kind == ENTITY_CPU)
		describe_cpus(collector, list, before);
	else
		devices_describe(collector, list, before);
}
