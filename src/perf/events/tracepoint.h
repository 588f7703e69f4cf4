/* Tracepoints, which tracefs names and numbers. */
#pragma once

#include "proctop/base/error.h"
#include "proctop/model/counters.h"

#include "machine.h"

struct tracefs {
	const struct perf_host *host;
	int fd;
};

/* A tracefs that was refused needs no closing. */
enum refusal tracefs_open(struct tracefs *tracefs, const struct perf_host *host);
void tracefs_close(struct tracefs *tracefs);

/* Takes "SYSTEM:NAME". Fills in the code of `event`, or returns a negative errno. */
int tracefs_find(const struct tracefs *tracefs, struct span name, struct event *event);

struct tracepoint_walk {
	struct dir systems;
	struct dir events;
	char system[NAME_MAX + 1];
	char name[2 * (NAME_MAX + 1)];
};

void tracepoint_walk_start(struct tracepoint_walk *walk, const struct tracefs *tracefs);
/* The next "SYSTEM:NAME", which lasts until the next call; NULL at the end. */
const char *tracepoint_walk_next(struct tracepoint_walk *walk);
void tracepoint_walk_end(struct tracepoint_walk *walk);
