/* The kernel's perf interface, as this process may use it. */
#pragma once

struct perf_host;
struct perf_system;

/*
 * Opens no event yet. The host is shared: any thread may use it, at the same time as others.
 * NULL when memory runs out.
 */
struct perf_host *perf_host_new(void);

/* The same on other system calls, which must outlive it, with /proc and /sys below `root`. */
struct perf_host *perf_host_new_on(struct perf_system *system, const char *root);

void perf_host_free(struct perf_host *host);
