/* Reads any run of a file by pread(), or of a pipe by read(), through one buffer. */
#pragma once

#include "proctop/base/buffer.h"

/* One thread at a time may use it. */
struct file_reader {
	int fd;
	bool is_stream; /* a pipe or the like: it has no size, and goes forward only */
	struct buffer held;
	uint64_t held_offset;
};

/* "-" is standard input. Opening a FIFO waits for its writer. -EISDIR for a folder. */
int file_reader_open(struct file_reader *reader, int dir_fd, const char *path);
/* The same for a descriptor, which it takes over even on failure. */
int file_reader_adopt(struct file_reader *reader, int fd);
void file_reader_close(struct file_reader *reader);

/* As it is at this moment; -ESPIPE for a stream. */
int64_t file_reader_size(const struct file_reader *reader);

/*
 * Gives `length` bytes from `offset`, or fewer where the file now ends before that. They last
 * until the next call, and have no alignment. Memory grows to the longest run that was given, so
 * bound any length that comes from the file itself.
 *
 * A stream waits for its bytes. It may be asked again from the offset of the last call, or from
 * any later one; before that, -ESPIPE.
 */
int file_reader_read(struct file_reader *reader, uint64_t offset, size_t length,
		     struct span *bytes);
/* What the buffer has from `offset` on. With `held` freed, the next read sees a file's changes. */
struct span file_reader_held(const struct file_reader *reader, uint64_t offset);
/* Of a file: the first offset from there that is not in a hole. */
uint64_t file_reader_skip_hole(const struct file_reader *reader, uint64_t offset);
