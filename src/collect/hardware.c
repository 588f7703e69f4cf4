#include "hardware.h"

#include "collector.h"
#include "devices.h"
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

void hardware_describe(struct collector *collector, struct item_list *list,
		       const struct item_list *before)
{
	if (list->all.count && list->all.items[0].kind == ITEM_CPU)
		describe_cpus(collector, list, before);
	else
		devices_describe(collector, list, before);
}
