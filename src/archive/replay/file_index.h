/* The recordings that a replay is made of: whose they are, and what time they span. */
#pragma once

#include "proctop/base/array.h"
#include "proctop/base/error.h"
#include "proctop/base/file_reader.h"
#include "proctop/base/text.h"
#include "progress.h"

struct indexed_file {
	char *path;
	struct text *host;
	int64_t first_ns;
	int64_t last_ns; /* as it was opened; INT64_MAX for a stream */
	uint64_t size;
	bool is_stream;

	/* Only for the thread that plays. */
	struct file_reader reader; /* open while it is played; a stream's always is */
	uint64_t left_at;	   /* where playing left it, or else where it can begin */
};

struct file_index {
	ARRAY_OF(struct indexed_file) files; /* ordered by host, then by start */
	int64_t first_ns;
	int64_t last_ns;
	bool has_stream;
};

/* Each path is a file, a folder or "-". Files of a folder that cannot be read go to `news`. */
int file_index_fill(struct file_index *index, const char *const *paths, size_t count,
		    struct progress *progress, struct buffer *news, struct error *error);
/* Reads nothing, and takes no stream. False when memory runs out. */
bool file_index_copy(struct file_index *to, const struct file_index *from);
void file_index_free(struct file_index *index);

/* How many files from `first` on are of the same host. */
size_t file_index_count_of_host(const struct file_index *index, size_t first);
/* Adds the line "PATH: WORDS". */
void indexed_file_tell(const char *path, const char *words, struct buffer *news);
