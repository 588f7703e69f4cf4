/* The format's numbers and strings, the same on every architecture. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proctop/base/buffer.h"

/* Bytes being taken apart. A failure sticks and leaves nothing to read, so one check will do. */
struct input {
	struct span rest;
	bool failed;
};

void wire_put_number(struct buffer *out, uint64_t number);
/* Of two numbers that may wrap around; short in either direction. */
void wire_put_difference(struct buffer *out, uint64_t from, uint64_t to);
void wire_put_bytes(struct buffer *out, struct span bytes);

uint64_t wire_take_number(struct input *in);
uint64_t wire_take_difference(struct input *in, uint64_t from);
struct span wire_take_bytes(struct input *in);

/* Little-endian, in `size` bytes. */
void wire_store(char *at, size_t size, uint64_t number);
uint64_t wire_load(const char *at, size_t size);
