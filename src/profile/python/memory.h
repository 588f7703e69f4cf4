/* Another process's memory, a page at a time. A failure sticks, so that a walk checks it once. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	MEMORY_PAGE_BYTES = 4096,
	MEMORY_PAGES_KEPT = 16,
};

struct remote_memory {
	int fd;
	bool has_failed;
	size_t reads; /* of pages, since the last memory_forget() */
	uint64_t starts[MEMORY_PAGES_KEPT];
	char pages[MEMORY_PAGES_KEPT][MEMORY_PAGE_BYTES];
};

/* Drops the kept pages and the failure. With `fd` set, it also makes a new one ready. */
void memory_forget(struct remote_memory *memory);

/* After a failure these give zeros. */
void memory_copy(struct remote_memory *memory, uint64_t address, void *into, size_t size);
uint64_t memory_word(struct remote_memory *memory, uint64_t address);
int32_t memory_int(struct remote_memory *memory, uint64_t address);
uint8_t memory_byte(struct remote_memory *memory, uint64_t address);
