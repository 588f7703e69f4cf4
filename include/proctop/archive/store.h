/* Where a recording goes: a file, a folder with a file for each day, or standard output. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proctop/base/error.h"

struct store_options {
	const char *path; /* a folder if it is one, or ends in a slash; "-" for standard output */
	/* The rest is for a folder. A limit of 0 is none. */
	const char *host;
	int64_t age_limit_ns;
	uint64_t size_limit;
};

struct store;

bool store_path_is_folder(const char *path);

/* Fails with -EINVAL where the path names something that must not be written to. */
int store_open(const struct store_options *options, int64_t wall_ns, struct store **store,
	       struct error *error);

/*
 * Comes before a frame. 1 if that has to be a full one, since the file is another; else 0. Where
 * someone has deleted, moved or cut the file, it puts a warning into `words`, as it does a failure.
 */
int store_prepare(struct store *store, int64_t wall_ns, struct error *words);
int store_write(struct store *store, struct span frame, struct error *error);

/* Whether a crash of the node could lose something for which no sync has been started. */
bool store_needs_sync(const struct store *store);
/* It does not wait for the disk, and so fails for an earlier sync. */
int store_start_sync(struct store *store, struct error *error);

/* Whether the path leads to the file that is being written. */
bool store_writes_to(const struct store *store, const char *path);

/* Waits until all is on the disk. */
int store_close(struct store *store, struct error *error);
