#include "pmu.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "proctop/base/file.h"

#include "machine.h"

bool is_file_name(struct span name)
{
	return name.length && name.at[0] != '.' && !span_has(name, '/') && !span_has(name, '\0');
}

static bool read_cpus(const struct perf_host *host, struct pmu *pmu, const char *file)
{
	const struct path path = host_path(host, PMU_DIRECTORY "/%s/%s", pmu->name, file);
	const int result = file_read_value(AT_FDCWD, path.text, pmu->cpus, sizeof pmu->cpus);

	return result == 0 || result == -EFBIG;
}

/* For the core PMUs that have no `cpus` file: those of s390 and of older kernels on Arm. */
static bool is_named_like_core(struct span name)
{
	return span_is(name, "cpum_cf") || span_strip_prefix(&name, "armv");
}

static enum event_source find_source(const struct perf_host *host, struct pmu *pmu)
{
	if (pmu->type == PERF_TYPE_SOFTWARE || pmu->type == PERF_TYPE_TRACEPOINT)
		return EVENT_SOURCE_KERNEL;
	if (read_cpus(host, pmu, "cpus") || pmu->type == PERF_TYPE_RAW ||
	    is_named_like_core(span_of(pmu->name)))
		return EVENT_SOURCE_CORE;
	return read_cpus(host, pmu, "cpumask") ? EVENT_SOURCE_UNCORE : EVENT_SOURCE_OTHER;
}

bool pmu_find(const struct perf_host *host, struct span name, struct pmu *pmu)
{
	int64_t type;

	if (!is_file_name(name) || !span_copy(name, pmu->name, sizeof pmu->name))
		return false;
	const struct path path = host_path(host, PMU_DIRECTORY "/%s/type", pmu->name);
	if (file_read_number(AT_FDCWD, path.text, &type) < 0 || type < 0 || type > UINT32_MAX)
		return false;
	pmu->type = (uint32_t)type;
	pmu->cpus[0] = '\0';
	pmu->source = find_source(host, pmu);
	/* A list that was cut would leave out CPUs without a sign. */
	return strlen(pmu->cpus) < sizeof pmu->cpus - 1;
}

struct pmu pmu_usual_core(void)
{
	return (struct pmu){ .name = "cpu", .type = PERF_TYPE_RAW, .source = EVENT_SOURCE_CORE };
}

int pmus_open(const struct perf_host *host, struct dir *dir)
{
	const struct path path = host_path(host, PMU_DIRECTORY);

	return dir_open(dir, AT_FDCWD, path.text);
}

bool pmus_next(const struct perf_host *host, struct dir *dir, struct pmu *pmu)
{
	const char *name;

	while (dir->fd >= 0 && dir_next(dir, &name) > 0)
		if (pmu_find(host, span_of(name), pmu))
			return true;
	return false;
}

void pmu_aliases_open(const struct perf_host *host, const struct pmu *pmu, struct dir *dir)
{
	const struct path path = host_path(host, PMU_DIRECTORY "/%s/events", pmu->name);

	(void)dir_open(dir, AT_FDCWD, path.text);
}

bool pmu_aliases_next(struct dir *dir, const char **alias)
{
	while (dir->fd >= 0 && dir_next(dir, alias) > 0)
		if (!strchr(*alias, '.')) /* NAME.scale, NAME.unit and the like */
			return true;
	return false;
}

struct event_code *pmu_adopt(const struct perf_host *host, const struct pmu *pmu,
			     struct event *event)
{
	const bool is_everywhere = pmu->source == EVENT_SOURCE_CORE && host->core_count < 2;

	span_copy(span_of(is_everywhere ? "" : pmu->cpus), event->cpus, sizeof event->cpus);
	event->source = pmu->source;
	event->code_count = 1;
	event->codes[0] = (struct event_code){ .type = pmu->type, .pmu = pmu->type };
	return &event->codes[0];
}
