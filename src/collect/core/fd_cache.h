/*
 * Open files of the processes that are read at nearly every sample. Opening and closing a file of
 * /proc costs about as much as reading it.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "proctop/base/array.h"
#include "proctop/model/proc_files.h"

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a term of a sum */
#define AS_ONE_IF_KEPT(id, word, refresh, traits, how) +(((traits)&KEEP_OPEN) != 0)

/* Slots. The files with KEEP_OPEN have those before the first of these. */
enum {
	CACHED_MAIN_THREAD_IO = PROC_FILES(AS_ONE_IF_KEPT),
	CACHED_FILE_COUNT,
	CACHED_NEVER = CACHED_FILE_COUNT,
};

struct thread_fd {
	pid_t tid;
	int fd; /* 0 for none */
};

typedef ARRAY_OF(struct thread_fd) thread_fd_array;

/* Of one process. All zeros is an empty one. */
struct cached_fds {
	int fds[CACHED_FILE_COUNT];  /* 0 for none */
	thread_fd_array *schedstats; /* in rising order of tid; may be NULL */
	uint16_t read_in;	     /* the sample, modulo 65,536 */
	uint8_t samples_read;	     /* in the present streak */
};

struct fd_cache {
	size_t room; /* for more descriptors */
	uint16_t sample;
};

/* For a read on another thread. Thousands can be queued, so each reserves room for its file. */
struct borrowed_fd {
	int slot; /* CACHED_NEVER where it has none */
	int fd;
};

/* The part of the descriptor limit that goes to cached files, and the rest of it. */
size_t cached_fds_share(void);
size_t other_fds_share(void);

int cached_fd_slot(enum proc_file file);
/* Where a descriptor of the process, or one of its threads' `schedstat`, is kept; NULL for nowhere.
 */
int *cached_fd_place(struct cached_fds *files, int slot);
int *cached_schedstat_place(const struct fd_cache *cache, struct cached_fds *files, pid_t pid,
			    pid_t tid);
/* Hands the descriptor over, or -1: whoever hangs in a read must be the one to close it. */
int cached_fds_take(struct fd_cache *cache, int *place);
/* Keeps the descriptor or closes it. */
void cached_fds_offer(struct fd_cache *cache, struct cached_fds *files, int *place, int fd);
/* Closes the files of threads, if most of those threads have ended. */
void cached_fds_prune(struct fd_cache *cache, struct cached_fds *files, size_t thread_count);
struct borrowed_fd cached_fds_lend(struct fd_cache *cache, struct cached_fds *files, int slot);
/* On the reading thread: closes the file unless it is to be kept. */
void borrowed_fd_conclude(struct borrowed_fd *loan, int result);
/* `files` is NULL where the process has ended. */
void cached_fds_settle(struct fd_cache *cache, struct cached_fds *files, struct borrowed_fd *loan);
/* Closes them if the process is no longer read regularly. */
void cached_fds_expire(struct fd_cache *cache, struct cached_fds *files);
void cached_fds_close(struct fd_cache *cache, struct cached_fds *files);
