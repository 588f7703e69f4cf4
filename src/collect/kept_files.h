/*
 * Open files of the processes that are read at nearly every sample. Opening and closing a file of
 * /proc costs about as much as reading it.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum kept_file {
	KEPT_STAT,
	KEPT_STATM,
	KEPT_IO,
	KEPT_MAIN_THREAD_IO,
	KEPT_CMDLINE,
	KEPT_FILE_COUNT,
	KEPT_NEVER = KEPT_FILE_COUNT,
};

/* Of one process. All zeros is an empty one. */
struct kept_files {
	int fds[KEPT_FILE_COUNT]; /* 0 for none */
	uint16_t read_in;	  /* the sample, modulo 65,536 */
	uint8_t samples_read;	  /* in the present streak */
};

struct keeper {
	size_t room; /* for more descriptors */
	uint16_t sample;
};

/* For a read on another thread. Thousands can be queued, so each reserves room for its file. */
struct loan {
	enum kept_file file; /* KEPT_NEVER where it has none */
	int fd;
};

/* The part of a descriptor limit that goes to kept files. */
size_t kept_files_share(size_t descriptor_limit);

/* Hands the descriptor over, or -1: whoever hangs in a read must be the one to close it. */
int kept_files_take(struct keeper *keeper, struct kept_files *files, enum kept_file file);
/* Keeps the descriptor or closes it. */
void kept_files_offer(struct keeper *keeper, struct kept_files *files, enum kept_file file, int fd);
struct loan kept_files_lend(struct keeper *keeper, struct kept_files *files, enum kept_file file);
/* On the reading thread: closes the file unless it is to be kept. */
void loan_conclude(struct loan *loan, int result);
/* `files` is NULL where the process has ended. */
void kept_files_settle(struct keeper *keeper, struct kept_files *files, struct loan *loan);
/* Closes them if the process is no longer read regularly. */
void kept_files_expire(struct keeper *keeper, struct kept_files *files);
void kept_files_close(struct keeper *keeper, struct kept_files *files);
