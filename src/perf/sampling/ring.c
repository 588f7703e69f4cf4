#include "ring.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "proctop/base/array.h"

int ring_map(struct ring *ring, int fd, size_t size)
{
	const size_t page = (size_t)sysconf(_SC_PAGESIZE);
	/* Writable, or the kernel would overwrite what we have not read and count no loss. */
	struct perf_event_mmap_page *control =
		mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (control == MAP_FAILED)
		return -errno;
	*ring = (struct ring){ .control = control, .bytes = (char *)control + page, .size = size };
	return 0;
}

void ring_unmap(struct ring *ring)
{
	if (ring->control)
		munmap(ring->control, (size_t)sysconf(_SC_PAGESIZE) + ring->size);
	*ring = (struct ring){ 0 };
}

void ring_look(struct ring *ring)
{
	ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

static const char *bytes_at_tail(const struct ring *ring, size_t length, char *spare)
{
	const size_t start = (size_t)(ring->tail & (ring->size - 1));
	const size_t to_end = ring->size - start;

	if (length <= to_end)
		return ring->bytes + start;
	memcpy(spare, ring->bytes + start, to_end);
	memcpy(spare + to_end, ring->bytes, length - to_end);
	return spare;
}

bool ring_next(struct ring *ring, char *spare, struct span *record)
{
	const uint64_t unread = MIN(ring->head - ring->tail, ring->size);
	struct perf_event_header header = { 0 };

	if (unread >= sizeof header)
		memcpy(&header, bytes_at_tail(ring, sizeof header, spare), sizeof header);
	if (header.size < sizeof header || header.size > unread) {
		ring->tail = ring->head;
		__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
		return false;
	}
	*record = (struct span){ bytes_at_tail(ring, header.size, spare), header.size };
	ring->tail += header.size;
	return true;
}
