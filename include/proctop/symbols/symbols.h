/* Address to function name. For one thread at a time, and not one that must never block. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "proctop/base/buffer.h"
#include "proctop/base/mapping.h"

struct symbols;
/* A program, a library, a process's generated code, or the kernel. */
struct binary;

/* The strings are copied. */
struct symbols_options {
	/* The pids are those of running processes, so /proc leads to their files. */
	bool is_live;
	/* Of the kernel in a recording; NULL or empty where not known. */
	const char *kernel_release;
	/* These two help to tell a recorded file from its successor where there is no build id. */
	bool is_from_this_host;
	int64_t recorded_ns; /* since the epoch: the recording had ended by then; or 0 */

	/* In place of "/" for /proc, /sys, /tmp and /usr/lib/debug. */
	const char *root;
};

/* The strings are clean, and last as long as the symbols. One function has one pointer. */
struct function {
	const char *name;   /* NULL with no symbol: show binary+offset */
	const char *binary; /* "libc.so.6", "[kernel]", "[ext4]", "[jit]" */
	/* In the file: with no symbol, of the function's start if the unwind table has that. For
	 * the kernel and generated code, the address. */
	uint64_t offset;
};

/* NULL when memory runs out. */
struct symbols *symbols_new(const struct symbols_options *options);
void symbols_free(struct symbols *symbols);

/* The binary behind a mapping, the same for all that map it. No I/O. NULL when memory runs out. */
struct binary *symbols_binary(struct symbols *symbols, pid_t pid, const struct mapping *mapping);

/* The binary for every address in kernel mode. */
struct binary *symbols_kernel(struct symbols *symbols);
/* Starts to read its names on another thread. True while symbols_find() would wait for that. */
bool symbols_kernel_is_loading(struct symbols *symbols);
/* Takes note of a recorded mapping in kernel mode, which says what kernel that was, and where. */
void symbols_map_kernel(struct symbols *symbols, const struct mapping *mapping);

/*
 * `file_offset` is address - start + file_offset of the mapping; the kernel needs none. The first
 * call for a binary reads its files. A call costs a binary search: keep the answers.
 */
struct function symbols_find(struct symbols *symbols, struct binary *binary, uint64_t address,
			     uint64_t file_offset);

/*
 * Adds "file.c:12" and a NUL for each offset, or just the NUL where it has no line. Returns NULL,
 * or why the binary has no lines. Each call reads the debug information anew, in a child process.
 */
const char *symbols_lines(struct symbols *symbols, struct binary *binary,
			  const uint64_t *file_offsets, size_t count, struct buffer *places);

/* Reads again the JIT maps that have changed. True if any did: earlier answers may be outdated. */
bool symbols_refresh(struct symbols *symbols);

/* One line for each index from 0, then NULL: why a binary that was asked about has no names. */
const char *symbols_warning(const struct symbols *symbols, size_t index);
