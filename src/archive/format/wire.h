/* The format's numbers and strings, the same on every architecture. */
#pragma once

#include "proctop/base/buffer.h"
#include "proctop/base/bytes.h"

void wire_put_number(struct buffer *out, uint64_t number);
/* Of two numbers that may wrap around; short in either direction. */
void wire_put_difference(struct buffer *out, uint64_t from, uint64_t to);
void wire_put_bytes(struct buffer *out, struct span bytes);

uint64_t wire_take_number(struct bytes *in);
uint64_t wire_take_difference(struct bytes *in, uint64_t from);
struct span wire_take_bytes(struct bytes *in);

/* Little-endian, in `size` bytes. */
void wire_store(char *at, size_t size, uint64_t number);
uint64_t wire_load(const char *at, size_t size);
