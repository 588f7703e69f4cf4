/* One host's recordings in a folder: HOST-DAY.proctop, then HOST-DAY.2.proctop if a day is long. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "proctop/archive/store.h"

struct folder {
	int fd;
	char host[128]; /* fit for a file name */
	int64_t age_limit_ns;
	uint64_t size_limit;
};

struct day_file {
	char day[sizeof "2026-12-25"]; /* in local time */
	unsigned part;		       /* from 1 */
};

struct file_name {
	char text[NAME_MAX + 1];
};

void folder_init(struct folder *folder, const struct store_options *options);
/* Creates it, for its owner alone, if it is missing. On failure one that was open stays so. */
int folder_open(struct folder *folder, const char *path, struct error *error);

struct day_file day_file_at(int64_t wall_ns);
struct file_name folder_file_name(const struct folder *folder, struct day_file file);
/* The last part that the day has so far; its first where it has none. */
struct day_file folder_last_part(const struct folder *folder, struct day_file day);

/*
 * Deletes those beyond the age limit, and then the oldest until the rest fit in `room` bytes.
 * `current` is neither deleted nor counted. Returns the size of the rest.
 */
uint64_t folder_prune(const struct folder *folder, struct day_file current, int64_t wall_ns,
		      uint64_t room);
