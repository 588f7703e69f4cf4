/* The memory of a made-up CPython with one thread, for the tests and the fuzzer's seeds. */
#pragma once

#include "profile/python/stack.h"

enum {
	IMAGE_START = MEMORY_PAGE_BYTES, /* the address of its first byte, and of the runtime */
	IMAGE_CODE_TYPE = IMAGE_START + 1024,
	IMAGE_INTERPRETER = IMAGE_CODE_TYPE + 64,
	IMAGE_THREAD = IMAGE_INTERPRETER + 128,
};

struct python_image {
	unsigned minor;
	struct python_layout layout; /* as the objects have it */
	struct buffer bytes;
	uint64_t top; /* the innermost frame */
};

/* Its thread has no frames yet. Free `bytes` afterwards. */
struct python_image image_new(unsigned minor);
void image_put(struct python_image *image, uint64_t address, uint64_t value, size_t size);
/* A word. */
void image_set(struct python_image *image, uint64_t object, enum python_member member,
	       uint64_t value);
/* Of characters that are `width` bytes each; 0 for ASCII. */
uint64_t image_string(struct python_image *image, const void *characters, size_t length,
		      unsigned width);
/* In /src/job.py. Its second instruction is two lines after its first line. */
uint64_t image_code(struct python_image *image, uint64_t name, int first_line);
/* Pushes a frame that is at the second instruction. */
uint64_t image_call(struct python_image *image, uint64_t code);

/* Makes `memory` read those bytes, and learns the layout. The caller closes memory->fd. */
int image_open(unsigned minor, struct span bytes, struct remote_memory *memory,
	       struct cpython *interpreter, struct error *error);
