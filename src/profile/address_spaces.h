/* The threads that the records tell of, and the executable mappings of their processes. */
#pragma once

#include <sys/types.h>

#include "proctop/base/array.h"
#include "proctop/base/text.h"

enum {
	ADDRESS_SPACES_BUCKETS = 4096,
	/* Samples can follow the record of an exit, so this many of the ended are remembered. */
	ADDRESS_SPACES_ENDED_KEPT = 1024,
	ADDRESS_SPACES_THREAD_LIMIT = 1 << 18,
	ADDRESS_SPACES_AREA_LIMIT = 1 << 20,
};

struct area {
	uint64_t start;
	uint64_t end;
	uint64_t file_offset;
	uint32_t image; /* what is mapped, in the numbering of whoever maps it */
};

/* A process. It lasts as long as one of its threads. */
struct address_space {
	pid_t pid; /* first, so that a pointer to a PID is a key */
	size_t thread_count;
	struct text *name;	     /* NULL while it is not known */
	bool is_known;		     /* its mappings have been read, inherited or begun anew */
	uint64_t version;	     /* the same only for the same mappings; never 0 */
	ARRAY_OF(struct area) areas; /* apart, and in rising order */
};

struct address_space_thread {
	struct address_space_thread *next;
	pid_t tid;
	struct address_space *space;
	struct text *name; /* NULL while it is not known */
	bool has_ended;
	/* Its place in a histogram, and which histogram that is; 0 for none. */
	uint32_t place;
	uint64_t placed_in;
};

/* All zeros is an empty one. */
struct address_spaces {
	void *by_pid; /* a tsearch() tree of the spaces */
	struct address_space_thread *threads[ADDRESS_SPACES_BUCKETS]; /* searched at each sample */
	pid_t ended[ADDRESS_SPACES_ENDED_KEPT];
	size_t ended_count;
	size_t thread_count;
	size_t area_count;
	uint64_t version;
};

void address_spaces_free(struct address_spaces *spaces);

/* NULL for what has not been heard of. */
struct address_space *address_spaces_find(const struct address_spaces *spaces, pid_t pid);
/*
 * Adds the thread if it is new. NULL without memory, or past the bound. Pointers to threads and
 * spaces last until the next call of this or of address_spaces_end_thread().
 */
struct address_space_thread *address_spaces_thread(struct address_spaces *spaces, pid_t pid,
						   pid_t tid);
void address_spaces_end_thread(struct address_spaces *spaces, pid_t tid);

/* These two fail with -ENOMEM, past the bound too. */

/* The area replaces whatever it overlaps. */
int address_spaces_map(struct address_spaces *spaces, struct address_space *space,
		       struct area area);
/* Replaces the mappings with those of `model`, or with none if that is NULL. */
int address_spaces_copy(struct address_spaces *spaces, struct address_space *space,
			const struct address_space *model);

const struct area *address_space_area_at(const struct address_space *space, uint64_t address);
