/* Follows processes through their records, and knows what is mapped where in each. */
#pragma once

#include "address_spaces.h"
#include "lookup.h"
#include "proctop/base/error.h"
#include "proctop/model/profile.h"
#include "proctop/perf/record.h"
#include "proctop/symbols/symbols.h"

enum {
	TRACKER_STUCK_LIMIT = 64
};

/* A mapped file, as `struct area` numbers them. */
struct image {
	struct binary *binary;
	struct text *path;
};

/* All zeros but for the first two is a new one. */
struct tracker {
	struct symbols *symbols;
	bool is_live; /* what the records have not told can be read in /proc */
	struct address_spaces spaces;
	ARRAY_OF(struct image) images;
	struct lookup image_places;
	size_t stuck_count;
	struct maps_reading *stuck[TRACKER_STUCK_LIMIT];
	struct error warning; /* the last reason for a process's lack of mappings */
};

void tracker_free(struct tracker *tracker);

/* With a name, its process's name and mappings. NULL where there is no room for it. */
struct address_space_thread *tracker_thread(struct tracker *tracker, pid_t pid, pid_t tid);
/* Takes in a mapping, a name, a fork or an exit. */
void tracker_follow(struct tracker *tracker, const struct record *record);
/* Takes in the mappings whose reading had hung, and has now ended. */
void tracker_catch_up(struct tracker *tracker);
/* Adds why some processes lack their mappings. */
void tracker_warn(const struct tracker *tracker, struct profile *profile);
