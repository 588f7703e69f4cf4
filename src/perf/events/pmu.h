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

struct pmu_walk {
	const struct perf_host *host;
	struct dir dir;
};

/* A walk that failed to start is an empty one. */
int pmu_walk_start(struct pmu_walk *walk, const struct perf_host *host);
bool pmu_walk_next(struct pmu_walk *walk, struct pmu *pmu);
void pmu_walk_end(struct pmu_walk *walk);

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
