#include "host.h"

#include <errno.h>
#include <string.h>
#include <sys/utsname.h>

#include "logins.h"
#include "proctop/base/utf8.h"

static void take_uptime(struct host_reader *host, struct span text)
{
	uptime_parse(text, host->system);
	/* Containers fake /proc/uptime, but not the clock that start times are on. */
	host->boot_ns = host->context.is_local
				? clock_read_ns(CLOCK_BOOTTIME)
				: (int64_t)(MIN(host->system[SYSTEM_UPTIME].number, 1e9) * 1e9);
}

static void take_loadavg(struct host_reader *host, struct span text)
{
	loadavg_parse(text, host->system);
	host->context.hints->births.last_pid = loadavg_last_pid(text);
}

static void take_arcstats(struct host_reader *host, struct span text)
{
	arcstats_parse(text, host->system);
}

static void take_overcommit(struct host_reader *host, struct span text)
{
	if (!span_is(span_trim(text), "2"))
		return;
	host->system[SYSTEM_COMMITTED] = host->meminfo.committed;
	host->system[SYSTEM_COMMIT_LIMIT] = host->meminfo.commit_limit;
}

static void take_vmstat(struct host_reader *host, struct span text)
{
	vmstat_parse(text, host->context.units.page_bytes, host->system);
}

static void take_hostname(struct host_reader *host, struct span text)
{
	struct span name = span_trim(text);
	struct utsname kernel;

	if (!name.length && host->context.is_local && uname(&kernel) == 0)
		name = span_of(kernel.nodename);
	utf8_clean(name, host->name, sizeof host->name);
}

static void take_boot_id(struct host_reader *host, struct span text)
{
	host->has_boot_id =
		!(host->context.stuck >> HOST_BOOT_ID & 1) && !context_has_failed(&host->context);
	utf8_clean(span_trim(text), host->boot_id, sizeof host->boot_id);
}

#define GIVES(field) (UINT32_C(1) << SYSTEM_##field)

/* A file that cannot be read gives its function an empty text. */
static const struct {
	const char *path;
	void (*take)(struct host_reader *host, struct span text);
	uint32_t fields;
} files[] = {
	[HOST_STAT] = { "stat", NULL, 0 },
	[HOST_DISKSTATS] = { "diskstats", NULL, 0 },
	[HOST_NET_DEV] = { "net/dev", NULL, 0 },
	[HOST_UPTIME] = { "uptime", take_uptime, GIVES(UPTIME) },
	[HOST_LOADAVG] = { "loadavg", take_loadavg,
			   GIVES(LOAD_1) | GIVES(LOAD_5) | GIVES(LOAD_15) },
	[HOST_MEMINFO] = { "meminfo", memory_take_meminfo,
			   GIVES(MEM_TOTAL) | GIVES(MEM_FREE) | GIVES(MEM_AVAILABLE) |
				   GIVES(MEM_CACHE) | GIVES(SWAP_TOTAL) | GIVES(SWAP_FREE) |
				   GIVES(MEM_SHMEM) | GIVES(MEM_KERNEL) | GIVES(HUGETLB_TOTAL) |
				   GIVES(HUGETLB_FREE) },
	[HOST_ARCSTATS] = { "spl/kstat/zfs/arcstats", take_arcstats,
			    GIVES(MEM_AVAILABLE) | GIVES(MEM_CACHE) },
	[HOST_OVERCOMMIT] = { "sys/vm/overcommit_memory", take_overcommit, 0 },
	[HOST_VMSTAT] = { "vmstat", take_vmstat,
			  GIVES(SWAPPED_IN) | GIVES(SWAPPED_OUT) | GIVES(OOM_KILLS) },
	[HOST_PRESSURE_CPU] = { "pressure/cpu", NULL, GIVES(PRESSURE_CPU) },
	[HOST_PRESSURE_MEMORY] = { "pressure/memory", NULL, GIVES(PRESSURE_MEMORY) },
	[HOST_PRESSURE_IO] = { "pressure/io", NULL, GIVES(PRESSURE_IO) },
	[HOST_HOSTNAME] = { "sys/kernel/hostname", take_hostname, 0 },
	[HOST_BOOT_ID] = { "sys/kernel/random/boot_id", take_boot_id, 0 },
};

static void finish_file(struct provider_context *context, const struct quick_read *read, int result,
			struct span text)
{
	struct host_reader *host = host_of(context);

	for (size_t i = 0; result == -EWOULDBLOCK && i < SYSTEM_FIELD_COUNT; i++)
		if (files[read->file].fields >> i & 1)
			host->system[i] = value_missing(STATUS_BLOCKED);
	if (read->file == HOST_STAT)
		context->hints->births.forks = stat_forks(text);
	if (read->file <= HOST_NET_DEV)
		list_take(host, read->file, result, text);
	else if (files[read->file].take)
		files[read->file].take(host, text);
	else
		pressure_parse(text,
			       &host->system[SYSTEM_PRESSURE_CPU + read->file - HOST_PRESSURE_CPU]);
}

void host_read(struct host_reader *host, enum host_file file)
{
	context_read(&host->context,
		     (struct quick_read){ finish_file, .file = file, .path = files[file].path });
}

static void count_logins(void *data, struct buffer *scratch)
{
	struct login_count *count = data;

	count->value = logins_count(count->root_fd, scratch);
}

static void finish_logins(struct provider_context *context, const struct quick_read *read,
			  int result, struct span text)
{
	(void)read;
	(void)text;
	host_of(context)->system[SYSTEM_LOGINS] =
		result < 0 ? value_missing(STATUS_BLOCKED) : host_of(context)->logins.value;
}

static void sample(struct provider_context *context)
{
	struct host_reader *host = host_of(context);

	host->wall_ns = clock_read_ns(CLOCK_REALTIME);
	for (size_t i = 0; i < SYSTEM_FIELD_COUNT; i++)
		host->system[i] = value_missing(STATUS_UNSUPPORTED);
	for (enum host_file file = 0; file < HOST_LOGINS; file++) {
		if (file != HOST_MOUNTS)
			host_read(host, file);
		else if (!host->has_mounts)
			mounts_read(host);
	}
	host->logins.root_fd = context->root_fd;
	if (context->demand->of_all & PROC_FILE(FROM_LOGINS))
		context_read(context,
			     (struct quick_read){ finish_logins, .file = HOST_LOGINS,
						  .call = count_logins, .data = &host->logins,
						  .size = sizeof host->logins });
	host_read(host, HOST_HOSTNAME);
	if (!host->has_boot_id)
		host_read(host, HOST_BOOT_ID);
}

static void publish(struct provider_context *context, struct snapshot *snapshot)
{
	const struct host_reader *host = host_of(context);

	memcpy(snapshot->host, host->name, sizeof snapshot->host);
	memcpy(snapshot->boot_id, host->boot_id, sizeof snapshot->boot_id);
	memcpy(snapshot->system, host->system, sizeof snapshot->system);
	snapshot->wall_ns = host->wall_ns;
	snapshot->boot_ns = host->boot_ns;
	snapshot->restrictions.hides_others = context->hints->hides_others;
	for (size_t i = 0; i < LIST_COUNT; i++)
		if (host->lists[i])
			snapshot->lists[i] = entity_list_hold(host->lists[i]);
}

static void close_host(struct provider_context *context)
{
	struct host_reader *host = CONTAINER_OF(context, struct host_reader, context);

	buffer_free(&host->mountinfo);
	for (size_t i = 0; i < ARRAY_SIZE(host->drafts); i++)
		entity_list_drop(host->drafts[i].list);
	for (size_t i = 0; i < LIST_COUNT; i++)
		entity_list_drop(host->lists[i]);
}

const struct provider host_provider = {
	.name = "host",
	.state_size = sizeof(struct host_reader),
	.sample = sample,
	.publish = publish,
	.close = close_host,
};

struct host_reader *host_of(const struct provider_context *context)
{
	return CONTAINER_OF(context_of(context, &host_provider), struct host_reader, context);
}
