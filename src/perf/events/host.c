#include "proctop/perf/host.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proctop/base/file.h"
#include "proctop/base/number_list.h"

#include "machine.h"

struct path host_path(const struct perf_host *host, const char *format, ...)
{
	struct path path;
	const size_t start = strlen(host->root);
	va_list arguments;

	memcpy(path.text, host->root, start);
	va_start(arguments, format);
	const int length =
		vsnprintf(path.text + start, sizeof path.text - start, format, arguments);
	va_end(arguments);
	if (length < 0 || (size_t)length >= sizeof path.text - start)
		path.text[0] = '\0';
	return path;
}

void host_close(const struct perf_host *host, int fd)
{
	host->system->close(host->system, fd);
}

int host_try_open(const struct perf_host *host, const struct perf_event_attr *attr,
		  struct perf_call call)
{
	const int fd = host->system->open(host->system, attr, call);

	if (fd >= 0)
		host_close(host, fd);
	return MIN(fd, 0);
}

int host_list_cpus(const struct perf_host *host, const char *state, int_array *cpus)
{
	const struct path path = host_path(host, "/sys/devices/system/cpu/%s", state);
	char list[4096];
	const int result = file_read_value(AT_FDCWD, path.text, list, sizeof list);

	cpus->count = 0;
	return result < 0 ? result : number_list_parse(span_of(list), HIGHEST_CPU, cpus);
}

int host_list_threads(const struct perf_host *host, pid_t pid, int_array *threads)
{
	const struct path path = host_path(host, "/proc/%d/task", pid);
	const int result = dir_list_numbers(AT_FDCWD, path.text, threads);

	return result == -ENOENT ? -ESRCH : result;
}

static int find_highest_cpu(const struct perf_host *host)
{
	int_array cpus = { 0 };
	const bool is_known = host_list_cpus(host, "possible", &cpus) == 0 && cpus.count;
	const int highest = is_known ? cpus.items[cpus.count - 1] : HIGHEST_CPU;

	free(cpus.items);
	return highest;
}

static void find_cores(struct perf_host *host)
{
	struct dir pmus;
	struct pmu pmu;

	/* Without sysfs, only trying tells whether there is a PMU. */
	if (pmus_open(host, &pmus) < 0)
		host->cores[host->core_count++] = pmu_usual_core();
	while (host->core_count < EVENT_CODE_LIMIT && pmus_next(host, &pmus, &pmu))
		if (pmu.source == EVENT_SOURCE_CORE)
			host->cores[host->core_count++] = pmu;
	dir_close(&pmus);
}

struct perf_host *perf_host_new_on(struct perf_system *system, const char *root)
{
	struct perf_host *host = calloc(1, sizeof *host);

	if (!host || !span_copy(span_of(root), host->root, sizeof host->root)) {
		free(host);
		return NULL;
	}
	host->real_system = perf_system_real();
	host->system = system ? system : &host->real_system;
	host->highest_cpu = find_highest_cpu(host);
	find_cores(host);
	return host;
}

struct perf_host *perf_host_new(void)
{
	return perf_host_new_on(NULL, "");
}

void perf_host_free(struct perf_host *host)
{
	free(host);
}
