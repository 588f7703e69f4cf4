/* The kernel's perf interface, as this process may use it. */
#pragma once

struct perf_host;

/*
 * Opens no event yet. The host is shared: any thread may use it, at the same time as others.
 * NULL when memory runs out.
 */
struct perf_host *perf_host_new(void);
void perf_host_free(struct perf_host *host);
