/* Serves a file reader from one small mapping that slides along its file. */
#pragma once

#include "proctop/base/file_reader.h"

enum {
	WINDOW_BYTES = 256 * 1024
};

/* All zeros is a new one. It serves one reader only. */
struct window {
	char *mapped;
	uint64_t offset;
};

/* As file_reader_read(), which still serves pipes, very short or long runs, and a file's end. */
int window_read(struct window *window, struct file_reader *reader, uint64_t offset, size_t length,
		struct span *bytes);
void window_close(struct window *window);

/* Whoever handles SIGBUS calls this first. It does not return if a window caused the fault. */
void window_catch_fault(void);
