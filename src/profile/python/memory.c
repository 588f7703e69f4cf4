#include "memory.h"

#include <string.h>
#include <unistd.h>

#include "proctop/base/array.h"

void memory_forget(struct remote_memory *memory)
{
	memory->reads = 0;
	memory->has_failed = false;
}

/* NULL where it cannot be read. */
static const char *page_at(struct remote_memory *memory, uint64_t start)
{
	const size_t oldest = memory->reads % MEMORY_PAGES_KEPT;

	for (size_t i = 0; i < MIN(memory->reads, MEMORY_PAGES_KEPT); i++)
		if (memory->starts[i] == start)
			return memory->pages[i];
	if (!start || start > INT64_MAX - MEMORY_PAGE_BYTES ||
	    pread(memory->fd, memory->pages[oldest], MEMORY_PAGE_BYTES, (off_t)start) !=
		    MEMORY_PAGE_BYTES)
		return NULL;
	memory->starts[oldest] = start;
	memory->reads++;
	return memory->pages[oldest];
}

void memory_copy(struct remote_memory *memory, uint64_t address, void *into, size_t size)
{
	for (size_t done = 0; done < size && !memory->has_failed;) {
		const size_t offset = (address + done) % MEMORY_PAGE_BYTES;
		const size_t part = MIN(size - done, MEMORY_PAGE_BYTES - offset);
		const char *page = page_at(memory, address + done - offset);

		if (page)
			memcpy((char *)into + done, page + offset, part);
		memory->has_failed = !page;
		done += part;
	}
	if (memory->has_failed)
		memset(into, 0, size);
}

uint64_t memory_word(struct remote_memory *memory, uint64_t address)
{
	uint64_t word;

	memory_copy(memory, address, &word, sizeof word);
	return word;
}

int32_t memory_int(struct remote_memory *memory, uint64_t address)
{
	int32_t number;

	memory_copy(memory, address, &number, sizeof number);
	return number;
}

uint8_t memory_byte(struct remote_memory *memory, uint64_t address)
{
	uint8_t byte;

	memory_copy(memory, address, &byte, sizeof byte);
	return byte;
}
