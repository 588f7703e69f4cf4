/* The columns of CPUs, devices and mappings. */
#include "columns.h"
#include "proctop/derive/rates.h"

MEASURE(number)
{
	return value_of(member->entity->number);
}

MEASURE(one)
{
	return value_of(1);
}

MEASURE(name)
{
	return (struct value){ .text = text_chars(member->entity->name) };
}

MEASURE(note)
{
	if (!member->entity->note)
		return value_missing(STATUS_NONE);
	return (struct value){ .text = member->entity->note->chars };
}

MEASURE(gauge)
{
	if (!entity_has(member->entity, (unsigned)argument))
		return value_missing(STATUS_UNSUPPORTED);
	return value_of((double)member->entity->fields[argument]);
}

MEASURE(rate)
{
	return entity_rate(member, (unsigned)argument);
}

/* For what only some kinds of entity have. */
static struct value where_it_applies(struct value value)
{
	return value.status == STATUS_UNSUPPORTED ? value_missing(STATUS_NONE) : value;
}

MEASURE(optional_rate)
{
	return where_it_applies(rate(interval, member, argument));
}

MEASURE(device_rate)
{
	if (member->entity->fields[DEVICE_GAP] == GAP_DENIED &&
	    !entity_has(member->entity, (unsigned)argument))
		return value_missing(STATUS_DENIED);
	return rate(interval, member, argument);
}

/* A disk has these counters, unless it has stopped counting. */
MEASURE(disk_rate)
{
	if (member->entity->fields[DEVICE_GAP] == GAP_IOSTATS_OFF)
		return value_missing(STATUS_UNSUPPORTED);
	return optional_rate(interval, member, argument);
}

MEASURE(error_rate)
{
	if (member->entity->fields[DEVICE_GAP] == GAP_SATURATED)
		return rate(interval, member, argument);
	return optional_rate(interval, member, argument);
}

/* Only network interfaces have these, and the recordings of earlier versions lack them. */
MEASURE(packet_rate)
{
	if (member->entity->kind == ENTITY_NET && !entity_has(member->entity, (unsigned)argument))
		return value_missing(interval->is_past ? STATUS_UNRECORDED : STATUS_UNSUPPORTED);
	return optional_rate(interval, member, argument);
}

MEASURE(drop_rate)
{
	return value_plus(packet_rate(interval, member, DEVICE_READ_DROPS),
			  packet_rate(interval, member, DEVICE_WRITE_DROPS));
}

/* The note says which other mounts share the counters. */
MEASURE(device_name)
{
	return member->entity->note ? note(interval, member, argument)
				    : name(interval, member, argument);
}

MEASURE(device_kind)
{
	static const char *const kinds[] = {
		[ENTITY_DISK] = "disk",	    [ENTITY_NET] = "net",	[ENTITY_NFS] = "nfs",
		[ENTITY_LUSTRE] = "lustre", [ENTITY_INFINIBAND] = "ib",
	};

	/* A recording can put any kind into any list. */
	if (member->entity->kind >= ARRAY_SIZE(kinds) || !kinds[member->entity->kind])
		return value_missing(STATUS_UNSUPPORTED);
	return (struct value){ .text = kinds[member->entity->kind] };
}

MEASURE(traffic)
{
	return value_plus(device_rate(interval, member, argument),
			  device_rate(interval, member, argument + 1));
}

MEASURE(busy)
{
	struct value ms_per_s = disk_rate(interval, member, argument);

	ms_per_s.number = MIN(ms_per_s.number / 10, 100);
	return ms_per_s;
}

#define CPU_SHARE(name, title, unit, width, states, help)                               \
	{                                                                               \
		name, title, unit, width, TOTAL_SUM, 0, 0, { cpu_ticks, states }, help, \
			{ cpu_ticks, CPU_IN_ANY }, 100                                  \
	}
#define SUMMED(name, title, unit, of, field, text)                                   \
	{                                                                            \
		name, title, unit, 6, TOTAL_SUM, 0, 0, { of, field }, .help = (text) \
	}

/* clang-format off */
static const struct column of_cpus[] = {
	HOST_COLUMN,
	{ "cpu_id", "CPU", UNIT_INTEGER, 6, TOTAL_NONE, COLUMN_RISING, 0, { number, 0 },
	  .help = "Number of the CPU" },
	{ "socket", "SOCKET", UNIT_INTEGER, 6, TOTAL_SAME, COLUMN_RISING, 0, { gauge, CPU_SOCKET },
	  .help = "Its physical package" },
	{ "numa_node", "NODE", UNIT_INTEGER, 4, TOTAL_SAME, COLUMN_RISING, 0, { gauge, CPU_NUMA_NODE },
	  .help = "Its NUMA node" },
	{ "count", "CPUS", UNIT_INTEGER, 4, TOTAL_SUM, 0, 0, { one, 0 },
	  .help = "CPUs in the row" },
	CPU_SHARE("cpu", "CPU%", UNIT_PERCENT, 5, CPU_IN_USER | CPU_IN_SYSTEM,
		  "Time in use: cpu_user plus cpu_system; for several CPUs, their mean"),
	CPU_SHARE("cpu_bar", "BUSY", UNIT_SHARE, 12, CPU_IN_USER | CPU_IN_SYSTEM,
		  "The same, as a bar on screen"),
	CPU_SHARE("cpu_user", "USR%", UNIT_PERCENT, 5, CPU_IN_USER,
		  "Time in user mode, niced and guests included"),
	CPU_SHARE("cpu_system", "SYS%", UNIT_PERCENT, 5, CPU_IN_SYSTEM,
		  "Time in the kernel, interrupts included"),
	CPU_SHARE("cpu_irq", "IRQ%", UNIT_PERCENT, 5, CPU_STATE(CPU_IRQ) | CPU_STATE(CPU_SOFTIRQ),
		  "The part of cpu_system in hard and soft interrupts"),
	CPU_SHARE("cpu_iowait", "IOWAIT%", UNIT_PERCENT, 5, CPU_STATE(CPU_IOWAIT),
		  "Time idle while a task waited for I/O"),
	CPU_SHARE("cpu_steal", "STEAL%", UNIT_PERCENT, 5, CPU_STATE(CPU_STEAL),
		  "Time that the hypervisor gave to others"),
	CPU_SHARE("cpu_idle", "IDLE%", UNIT_PERCENT, 5, CPU_STATE(CPU_IDLE),
		  "The rest"),
};

static const struct column of_devices[] = {
	HOST_COLUMN,
	{ "kind", "KIND", UNIT_TEXT, 6, TOTAL_NONE, 0, 0, { device_kind, 0 },
	  .help = "disk, net, nfs, lustre or ib" },
	{ "device", "DEVICE", UNIT_TEXT, 10, TOTAL_NONE, COLUMN_WIDE, 0, { device_name, 0 },
	  .help = "Device, interface, mount point or port" },
	SUMMED("read", "READ/s", UNIT_BYTE_RATE, device_rate, DEVICE_READ, "Read or received"),
	SUMMED("write", "WRITE/s", UNIT_BYTE_RATE, device_rate, DEVICE_WRITE, "Written or sent"),
	SUMMED("io", "IO/s", UNIT_BYTE_RATE, traffic, DEVICE_READ, "read plus write"),
	SUMMED("read_ops", "ROPS/s", UNIT_RATE, device_rate, DEVICE_READ_OPS,
	       "Reads, or packets received"),
	SUMMED("write_ops", "WOPS/s", UNIT_RATE, device_rate, DEVICE_WRITE_OPS,
	       "Writes, or packets sent"),
	{ "busy", "BUSY%", UNIT_PERCENT, 5, TOTAL_MAX, 0, 0, { busy, DEVICE_BUSY_MS },
	  .help = "Time in which a disk had a request under way" },
	{ "latency", "LATENCY", UNIT_SECONDS, 7, TOTAL_SUM, 0, 0, { disk_rate, DEVICE_WAIT_MS },
	  "Mean time of a request, queueing included", { traffic, DEVICE_READ_OPS }, 0.001 },
	SUMMED("errors", "ERR/s", UNIT_RATE, error_rate, DEVICE_ERRORS, "Packet errors"),
	SUMMED("errors_in", "ERR-IN/s", UNIT_RATE, packet_rate, DEVICE_READ_ERRORS,
	       "The part of an interface's errors in receiving"),
	SUMMED("errors_out", "ERR-OUT/s", UNIT_RATE, packet_rate, DEVICE_WRITE_ERRORS,
	       "The part in sending"),
	SUMMED("drops", "DROP/s", UNIT_RATE, drop_rate, 0, "Packets that an interface dropped"),
	SUMMED("drops_in", "DROP-IN/s", UNIT_RATE, packet_rate, DEVICE_READ_DROPS,
	       "The part of drops that it had received"),
	SUMMED("drops_out", "DROP-OUT/s", UNIT_RATE, packet_rate, DEVICE_WRITE_DROPS,
	       "The part that it was to send"),
};

static const struct column of_mappings[] = {
	{ "mapping", "MAPPING", UNIT_TEXT, 20, TOTAL_NONE, COLUMN_WIDE, 0, { name, 0 },
	  .help = "A mapped file, or [heap], [stacks], [anonymous], [shared anonymous]" },
	SUMMED("size", "SIZE", UNIT_MEMORY, gauge, MAPPING_SIZE, "Address space"),
	SUMMED("rss", "RSS", UNIT_MEMORY, gauge, MAPPING_RSS, "As for a process"),
	SUMMED("pss", "PSS", UNIT_MEMORY, gauge, MAPPING_PSS, "As for a process"),
	SUMMED("uss", "USS", UNIT_MEMORY, gauge, MAPPING_USS, "As for a process"),
	SUMMED("swap", "SWAP", UNIT_MEMORY, gauge, MAPPING_SWAP, "Swapped out"),
	SUMMED("huge", "HUGE", UNIT_MEMORY, gauge, MAPPING_HUGE,
	       "In huge pages, transparent or hugetlb"),
	SUMMED("areas", "AREAS", UNIT_INTEGER, gauge, MAPPING_AREAS, "Separate address ranges"),
	{ "numa_nodes", "NODES", UNIT_TEXT, 7, TOTAL_NONE, 0, 0, { note, 0 },
	  .help = "Resident memory on each NUMA node" },
};
/* clang-format on */

struct column_table cpu_columns(void)
{
	return (struct column_table){ of_cpus, ARRAY_SIZE(of_cpus) };
}

struct column_table device_columns(void)
{
	return (struct column_table){ of_devices, ARRAY_SIZE(of_devices) };
}

struct column_table mapping_columns(void)
{
	return (struct column_table){ of_mappings, ARRAY_SIZE(of_mappings) };
}
