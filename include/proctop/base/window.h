/* Reads a file of any size through one small mapping that slides along it. Pipes work too. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "proctop/base/buffer.h"
#include "proctop/base/span.h"

enum {
	WINDOW_BYTES = 256 * 1024
};

/* One thread at a time may use it. */
struct window {
	int fd;
	bool is_stream; /* a pipe or the like: it has no size, and goes forward only */
	char *mapped;
	uint64_t mapped_offset;
	/* Callers see copies, which no later change of the file can take away or alter. */
	struct buffer held;
	uint64_t held_offset;
};

/* "-" is standard input. Opening a FIFO waits for its writer. -EISDIR for a folder. */
int window_open(struct window *window, int dir_fd, const char *path);
/* The same for a descriptor, which it takes over even on failure. */
int window_adopt(struct window *window, int fd);
void window_close(struct window *window);

/* As it is at this moment; -ESPIPE for a stream. */
int64_t window_size(const struct window *window);

/*
 * Gives `length` bytes from `offset`, or fewer where the file now ends before that. They last
 * until the next call, and have no alignment. Memory grows to the longest run that was given, so
 * bound any length that comes from the file itself.
 *
 * A stream waits for its bytes. It may be asked again from the offset of the last call, or from
 * any later one; before that, -ESPIPE.
 */
int window_read(struct window *window, uint64_t offset, size_t length, struct span *bytes);
/* Of a file: the first offset from there that is not in a hole. */
uint64_t window_skip_hole(const struct window *window, uint64_t offset);
/* Waits a while for a stream to go on past `offset`, where its last read ended, or to close. */
bool window_await(const struct window *window, uint64_t offset, int timeout_ms);

/* Of a file: gives back the mapping and the copy, and so sees changes at the next read. */
void window_release(struct window *window);

/* Whoever handles SIGBUS calls this first. It does not return if a window caused the fault. */
void window_catch_fault(void);
