#include "host.h"

#include <errno.h>
#include <string.h>
#include <sys/utsname.h>

#include "proctop/base/file.h"
#include "proctop/base/utf8.h"

static bool is_stuck(const struct host_reader *host, unsigned file)
{
	return host->context.stuck >> file & 1;
}

static void take_uptime(struct host_reader *host, struct span text)
{
	(void)text;
	/* Containers fake /proc/uptime, but not the clock that start times are on. */
	host->boot_ns = host->context.is_local
				? clock_read_ns(CLOCK_BOOTTIME)
				: (int64_t)(MIN(host->system[SYSTEM_UPTIME].number, 1e9) * 1e9);
}

static void take_loadavg(struct host_reader *host, struct span text)
{
	host->context.hints->births.last_pid = loadavg_last_pid(text);
}

static void take_stat(struct host_reader *host, struct span text)
{
	host->context.hints->births.forks = stat_forks(text);
}

static void take_arcstats(struct host_reader *host, struct span text)
{
	if (is_stuck(host, HOST_ARCSTATS))
		host->system[SYSTEM_MEM_AVAILABLE] = host->system[SYSTEM_MEM_CACHE] =
			value_missing(STATUS_BLOCKED);
	arcstats_parse(text, host->system);
}

static void take_overcommit(struct host_reader *host, struct span text)
{
	if (!span_is(span_trim(text), "2"))
		return;
	host->system[SYSTEM_COMMITTED] = host->meminfo.committed;
	host->system[SYSTEM_COMMIT_LIMIT] = host->meminfo.commit_limit;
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
	host->has_boot_id = !is_stuck(host, HOST_BOOT_ID) && !context_has_failed(&host->context);
	utf8_clean(span_trim(text), host->boot_id, sizeof host->boot_id);
}

/* A file that cannot be read gives both functions an empty text. Either may be NULL. */
static const struct {
	const char *path;
	void (*parse_metrics)(struct span text, enum host_file file,
			      const struct metric_sink *sink);
	void (*take)(struct host_reader *host, struct span text);
} files[] = {
	[HOST_STAT] = { "stat", keyed_metrics_parse, take_stat },
	[HOST_DISKSTATS] = { "diskstats", NULL, NULL },
	[HOST_NET_DEV] = { "net/dev", NULL, NULL },
	[HOST_VMSTAT] = { "vmstat", keyed_metrics_parse, NULL },
	[HOST_SNMP] = { "net/snmp", keyed_metrics_parse, NULL },
	[HOST_SNMP6] = { "net/snmp6", keyed_metrics_parse, NULL },
	[HOST_UPTIME] = { "uptime", word_metrics_parse, take_uptime },
	[HOST_LOADAVG] = { "loadavg", word_metrics_parse, take_loadavg },
	[HOST_MEMINFO] = { "meminfo", NULL, memory_take_meminfo },
	[HOST_ARCSTATS] = { "spl/kstat/zfs/arcstats", NULL, take_arcstats },
	[HOST_OVERCOMMIT] = { "sys/vm/overcommit_memory", NULL, take_overcommit },
	[HOST_PRESSURE_CPU] = { "pressure/cpu", word_metrics_parse, NULL },
	[HOST_PRESSURE_MEMORY] = { "pressure/memory", word_metrics_parse, NULL },
	[HOST_PRESSURE_IO] = { "pressure/io", word_metrics_parse, NULL },
	[HOST_HOSTNAME] = { "sys/kernel/hostname", NULL, take_hostname },
	[HOST_BOOT_ID] = { "sys/kernel/random/boot_id", NULL, take_boot_id },
};

static bool has_wanted_metrics(const struct host_reader *host, enum host_file file)
{
	for (size_t i = 0; i < host->sink.count; i++)
		if (system_sources[i].file == file)
			return true;
	return false;
}

static void finish_file(struct provider_context *context, const struct quick_read *read, int result,
			struct span text)
{
	struct host_reader *host = host_of(context);
	const enum host_file file = read->file == HOST_SNMP6 ? HOST_SNMP : read->file;

	/* An earlier read that hangs delays this one, which would distort the rates. */
	if (read->file <= HOST_SNMP)
		host->system_ns[file] =
			host->sink.count == SYSTEM_FIELD_COUNT ? context->now_ns() : 0;
	if (files[read->file].parse_metrics && has_wanted_metrics(host, file))
		files[read->file].parse_metrics(text, file, &host->sink);
	if (files[read->file].take)
		files[read->file].take(host, text);
	for (size_t i = 0; result == -EWOULDBLOCK && i < host->sink.count; i++)
		if (system_sources[i].file == file)
			host->system[i] = value_missing(STATUS_BLOCKED);
	if (file <= HOST_NET_DEV)
		list_take(host, file, result, text);
}

void host_read(struct host_reader *host, unsigned file)
{
	context_read(&host->context,
		     (struct quick_read){ finish_file, .file = file, .path = files[file].path,
					  .kept_fd = &host->fds[file] });
}

static void sample(struct provider_context *context)
{
	struct host_reader *host = host_of(context);
	const bool wants_all = context->demand->of_all & PROC_FILE(FROM_NODE_METRICS);

	host->wall_ns = clock_read_ns(CLOCK_REALTIME);
	host->sink =
		(struct metric_sink){ host->system,
				      wants_all ? SYSTEM_FIELD_COUNT : SYSTEM_ALWAYS_READ_COUNT,
				      context->units.page_bytes };
	metrics_clear(&host->sink);
	for (enum host_file file = 0; file < HOST_LOGINS; file++) {
		if (file <= HOST_NET_DEV || has_wanted_metrics(host, file))
			host_read(host, file);
		else if (file == HOST_MOUNTS && !host->has_mounts)
			mounts_read(host);
		if (file == HOST_SNMP && wants_all)
			host_read(host, HOST_SNMP6);
	}
	if (context->demand->of_all & PROC_FILE(FROM_LOGINS))
		logins_read(host);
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
	memcpy(snapshot->system_ns, host->system_ns, sizeof snapshot->system_ns);
	snapshot->wall_ns = host->wall_ns;
	snapshot->boot_ns = host->boot_ns;
	snapshot->restrictions.hides_others = context->hints->hides_others;
	for (size_t i = 0; i < LIST_COUNT; i++)
		if (host->lists[i])
			snapshot->lists[i] = entity_list_hold(host->lists[i]);
}

static void open_host(struct provider_context *context, const struct live_options *options)
{
	struct host_reader *host = CONTAINER_OF(context, struct host_reader, context);

	(void)options;
	for (size_t i = 0; i < ARRAY_SIZE(host->fds); i++)
		host->fds[i] = -1;
}

static void close_host(struct provider_context *context)
{
	struct host_reader *host = CONTAINER_OF(context, struct host_reader, context);

	buffer_free(&host->mountinfo);
	for (size_t i = 0; i < ARRAY_SIZE(host->fds); i++)
		file_close(host->fds[i]);
	for (size_t i = 0; i < ARRAY_SIZE(host->drafts); i++)
		entity_list_drop(host->drafts[i].list);
	for (size_t i = 0; i < LIST_COUNT; i++)
		entity_list_drop(host->lists[i]);
}

DEFINE_PROVIDER(host) = {
	.state_size = sizeof(struct host_reader),
	.open = open_host,
	.sample = sample,
	.publish = publish,
	.close = close_host,
};

struct host_reader *host_of(const struct provider_context *context)
{
	return CONTAINER_OF(context_of(context, &host_provider), struct host_reader, context);
}
