/* The recordings that a replay is made of: whose they are, and what time they span. */
#pragma once

#include "proctop/base/array.h"
#include "proctop/base/error.h"
#include "proctop/base/text.h"
#include "proctop/base/window.h"
#include "teller.h"

struct tape {
	char *path;
	struct text *host;
	int64_t first_ns;
	int64_t last_ns; /* as it was opened; INT64_MAX for a stream */
	uint64_t size;
	bool is_stream;

	/* Only for the thread that plays. */
	struct window window; /* open while it is played; a stream's always is */
	uint64_t left_at;     /* where playing left it, or else where it can begin */
};

struct shelf {
	ARRAY_OF(struct tape) tapes; /* host after host, and each host's by their start */
	int64_t first_ns;
	int64_t last_ns;
	bool has_stream;
};

/* Each path is a file, a folder or "-". Files of a folder that cannot be read go to `news`. */
int shelf_fill(struct shelf *shelf, const char *const *paths, size_t count, struct teller *teller,
	       struct buffer *news, struct error *error);
void shelf_free(struct shelf *shelf);

/* How many tapes from `first` on are of the same host. */
size_t shelf_host_tapes(const struct shelf *shelf, size_t first);
/* Adds the line "PATH: WORDS". */
void tape_tell(const char *path, const char *words, struct buffer *news);
