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

/* Comes before each frame. 1 if that has to be a full one, since the file is another; else 0. */
int store_prepare(struct store *store, int64_t wall_ns, struct error *error);
int store_write(struct store *store, struct span frame, struct error *error);

/* Whether the path leads to the file that is being written. */
bool store_writes_to(const struct store *store, const char *path);

int store_close(struct store *store, struct error *error);
