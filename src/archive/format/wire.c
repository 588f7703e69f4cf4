#include "wire.h"

enum {
	LONGEST_NUMBER = 10,
	MORE_FOLLOWS = 0x80,
};

void wire_put_number(struct buffer *out, uint64_t number)
{
	if (!buffer_reserve(out, LONGEST_NUMBER))
		return;
	for (; number >= MORE_FOLLOWS; number >>= 7)
		out->bytes[out->length++] = (char)(number | MORE_FOLLOWS);
	out->bytes[out->length++] = (char)number;
}

void wire_put_difference(struct buffer *out, uint64_t from, uint64_t to)
{
	const uint64_t difference = to - from;

	wire_put_number(out, difference >> 63 ? ~(difference << 1) : difference << 1);
}

void wire_put_bytes(struct buffer *out, struct span bytes)
{
	wire_put_number(out, bytes.length);
	buffer_add_span(out, bytes);
}

uint64_t wire_take_number(struct bytes *in)
{
	uint64_t number = 0;

	for (size_t i = 0; i < LONGEST_NUMBER && i < in->rest.length; i++) {
		const uint8_t byte = (uint8_t)in->rest.at[i];

		number |= (uint64_t)(byte & (MORE_FOLLOWS - 1)) << 7 * i;
		if (byte < MORE_FOLLOWS) {
			in->rest = span_after(in->rest, i + 1);
			return number;
		}
	}
	bytes_take(in, UINT64_MAX); /* an overrun */
	return 0;
}

uint64_t wire_take_difference(struct bytes *in, uint64_t from)
{
	const uint64_t folded = wire_take_number(in);

	return from + (folded & 1 ? ~(folded >> 1) : folded >> 1);
}

struct span wire_take_bytes(struct bytes *in)
{
	return bytes_take(in, wire_take_number(in));
}

void wire_store(char *at, size_t size, uint64_t number)
{
	for (size_t i = 0; i < size; i++)
		at[i] = (char)(number >> 8 * i);
}

uint64_t wire_load(const char *at, size_t size)
{
	uint64_t number = 0;

	for (size_t i = 0; i < size; i++)
		number |= (uint64_t)(uint8_t)at[i] << 8 * i;
	return number;
}
