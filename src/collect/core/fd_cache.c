#include "fd_cache.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "proctop/base/array.h"
#include "proctop/base/file.h"

enum {
	MOST_DESCRIPTORS = 65536,
	/* Each holds a page of kernel memory. */
	MOST_CACHED = 4096,
	/* Below this limit, counters need the descriptors more. */
	LEAST_LIMIT = 4096,
	/* A short-lived process would not pay its descriptors back. */
	STREAK_TO_KEEP = 2,
	SAMPLES_TO_EXPIRE = 4,
};

static size_t descriptor_limit(void)
{
	struct rlimit limit = { .rlim_cur = 1024 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return (size_t)MIN(limit.rlim_cur, MOST_DESCRIPTORS);
}

size_t cached_fds_share(void)
{
	const size_t limit = descriptor_limit();

	return limit < LEAST_LIMIT ? 0 : MIN(limit / 4, MOST_CACHED);
}

size_t other_fds_share(void)
{
	return descriptor_limit() - cached_fds_share();
}

int cached_fd_slot(enum proc_file file)
{
	int slot = 0;

	if (!proc_file_has(file, KEEP_OPEN))
		return CACHED_NEVER;
	for (unsigned earlier = 0; earlier < file; earlier++)
		slot += proc_file_has(earlier, KEEP_OPEN);
	return slot;
}

static bool may_keep(const struct fd_cache *cache, const struct cached_fds *files)
{
	return cache->room && files->samples_read >= STREAK_TO_KEEP;
}

int *cached_fd_place(struct cached_fds *files, int slot)
{
	return slot == CACHED_NEVER ? NULL : &files->fds[slot];
}

static bool is_before_tid(const void *kept, const void *tid)
{
	return ((const struct thread_fd *)kept)->tid < *(const pid_t *)tid;
}

int *cached_schedstat_place(const struct fd_cache *cache, struct cached_fds *files, pid_t pid,
			    pid_t tid)
{
	/* Further threads leave half of the room to the processes. */
	const bool may_add =
		may_keep(cache, files) && (tid == pid || cache->room > MOST_CACHED / 2);

	if (!files->schedstats && may_add)
		files->schedstats = calloc(1, sizeof *files->schedstats);

	thread_fd_array *all = files->schedstats;
	if (!all)
		return NULL;

	const size_t i = ARRAY_BISECT(all, &tid, is_before_tid);
	if (i < all->count && all->items[i].tid == tid)
		return &all->items[i].fd;
	if (!may_add || !ARRAY_RESERVE(all, all->count + 1))
		return NULL;
	memmove(&all->items[i + 1], &all->items[i], (all->count++ - i) * sizeof all->items[i]);
	all->items[i] = (struct thread_fd){ tid, 0 };
	return &all->items[i].fd;
}

int cached_fds_take(struct fd_cache *cache, int *place)
{
	if (!place || !*place)
		return -1;

	const int fd = *place;
	*place = 0;
	cache->room++;
	return fd;
}

void cached_fds_offer(struct fd_cache *cache, struct cached_fds *files, int *place, int fd)
{
	if (files->read_in != cache->sample && files->samples_read < STREAK_TO_KEEP)
		files->samples_read++;
	files->read_in = cache->sample;
	if (!fd || !place || !may_keep(cache, files)) {
		close(fd);
		return;
	}
	*place = fd;
	cache->room--;
}

void cached_fds_prune(struct fd_cache *cache, struct cached_fds *files, size_t thread_count)
{
	thread_fd_array *all = files->schedstats;

	if (!all || (thread_count && all->count <= 2 * thread_count))
		return;
	for (size_t i = 0; i < all->count; i++)
		file_close(cached_fds_take(cache, &all->items[i].fd));
	free(all->items);
	free(all);
	files->schedstats = NULL;
}

struct borrowed_fd cached_fds_lend(struct fd_cache *cache, struct cached_fds *files, int slot)
{
	const int fd = cached_fds_take(cache, cached_fd_place(files, slot));

	if (slot == CACHED_NEVER || !may_keep(cache, files))
		return (struct borrowed_fd){ CACHED_NEVER, fd };
	cache->room--;
	return (struct borrowed_fd){ slot, fd };
}

void borrowed_fd_conclude(struct borrowed_fd *loan, int result)
{
	if (result == 0 && loan->slot != CACHED_NEVER)
		return;
	file_close(loan->fd);
	loan->fd = -1;
}

void cached_fds_settle(struct fd_cache *cache, struct cached_fds *files, struct borrowed_fd *loan)
{
	cache->room += loan->slot != CACHED_NEVER;
	if (files && loan->fd >= 0)
		cached_fds_offer(cache, files, cached_fd_place(files, loan->slot), loan->fd);
	else
		file_close(loan->fd);
	loan->fd = -1;
}

void cached_fds_expire(struct fd_cache *cache, struct cached_fds *files)
{
	if (files->samples_read && (uint16_t)(cache->sample - files->read_in) > SAMPLES_TO_EXPIRE)
		cached_fds_close(cache, files);
}

void cached_fds_close(struct fd_cache *cache, struct cached_fds *files)
{
	for (int slot = 0; slot < CACHED_FILE_COUNT; slot++)
		file_close(cached_fds_take(cache, &files->fds[slot]));
	cached_fds_prune(cache, files, 0);
	*files = (struct cached_fds){ 0 };
}
