/* Encodes samples and writes them to a store on its own thread, so that no disk delays them. */
#pragma once

#include "proctop/archive/store.h"
#include "proctop/model/snapshot.h"

struct writer_options {
	proc_file_set unrecorded; /* as for encoder_new() */
	size_t backlog_limit;	  /* of the frames that wait for a stalled store, in bytes */
	int warning_fd;
};

struct writer;

/* The store stays the caller's, to close after the writer. */
int writer_open(struct store *store, const struct writer_options *options, struct writer **writer);

/* Never waits for the store. A sample that finds no room is lost, with a warning. */
void writer_add(struct writer *writer, struct snapshot *snapshot, int findings);
/* No rate may lead from the samples so far to the next. */
void writer_break(struct writer *writer);
/* Readable once writing has failed. */
int writer_failure_fd(const struct writer *writer);

/* Waits until all has been written, and fails if anything has been lost. */
int writer_close(struct writer *writer, struct error *error);
