/* The PMUs that sysfs describes, and the events that its files spell out. */
#pragma once

#include "proctop/base/dir.h"
#include "proctop/base/error.h"
#include "proctop/model/counters.h"
#include "proctop/perf/host.h"

#define PMU_DIRECTORY "/sys/bus/event_source/devices"

struct pmu {
	char name[64];
	uint32_t type;
	enum event_source source;
	char cpus[EVENT_CPUS_SIZE];
};

/* Lists the PMUs. A directory that failed to open is an empty list. */
int pmus_open(const struct perf_host *host, struct dir *dir);
bool pmus_next(const struct perf_host *host, struct dir *dir, struct pmu *pmu);

bool pmu_find(const struct perf_host *host, struct span name, struct pmu *pmu);

/* The core PMU of most machines, for where sysfs shows none. */
struct pmu pmu_usual_core(void);

/* Whether a name from the user is safe as one part of a path. */
bool is_file_name(struct span name);

/* Lists the names of a PMU's events. A PMU without any gives an empty list. */
void pmu_aliases_open(const struct perf_host *host, const struct pmu *pmu, struct dir *dir);
bool pmu_aliases_next(struct dir *dir, const char **alias);

/* Makes `event` one of this PMU, and returns its one code, with no bit of it set yet. */
struct event_code *pmu_adopt(const struct perf_host *host, const struct pmu *pmu,
			     struct event *event);
