/* A piece of a process's address space, and what tells the file behind it from any other. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "proctop/base/span.h"

enum {
	BUILD_ID_MOST = 20
};

/* A length of 0 is "not known". The bytes past the length are 0. */
struct build_id {
	uint8_t length;
	uint8_t bytes[BUILD_ID_MOST];
};

struct mapping {
	uint64_t start;
	uint64_t length;
	uint64_t file_offset;
	/* Both 0 where not known. */
	uint64_t device; /* as makedev() gives it */
	uint64_t inode;
	struct build_id build_id;
	/* As the kernel gives it: also "", "//anon", "[vdso]" or "/a/b (deleted)". */
	struct span path;
};

/* Takes as many of the bytes as perf records. */
static inline struct build_id build_id_of(struct span bytes)
{
	struct build_id id = { .length = BUILD_ID_MOST };

	if (bytes.length < BUILD_ID_MOST)
		id.length = (uint8_t)bytes.length;
	memcpy(id.bytes, bytes.at, id.length);
	return id;
}

/* Ignores the lengths, as an old perf pads a short id with zeros and does not say so. */
static inline bool build_id_equals(const struct build_id *a, const struct build_id *b)
{
	return !memcmp(a->bytes, b->bytes, BUILD_ID_MOST);
}
