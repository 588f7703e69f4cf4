#include "oom_kills.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "proctop/base/dir.h"
#include "proctop/base/file.h"

/* A user can make cgroups without end. */
enum {
	DEEPEST_SEARCH = 12,
	MOST_SEARCHED = 1 << 16,
	EVENTS_FILE_LIMIT = 4096,
};

struct kill_search {
	enum hierarchy hierarchy;
	struct buffer *text;
	kill_counts *found;
	size_t searched;
};

static int search_below(struct kill_search *search, int dir_fd, int depth);

/* A cgroup that is gone, or closed to this user, has nothing to tell. */
static int passing_error(int result)
{
	return status_of_errno(result) == STATUS_PENDING ? result : 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by DEEPEST_SEARCH */
static int search_cgroup(struct kill_search *search, int dir_fd, const char *name, int depth)
{
	const bool is_v1 = search->hierarchy == HIERARCHY_MEMORY;
	const int result = file_read_record(dir_fd, is_v1 ? "memory.oom_control" : "memory.events",
					    EVENTS_FILE_LIMIT, search->text);
	struct kill_count count = { 0 };
	struct stat status;

	search->searched++;
	if (passing_error(result) || fstat(dir_fd, &status))
		return passing_error(result);
	/* Old kernels reuse inode numbers at once. */
	count.cgroup_id = span_hash(span_of(name)) ^ status.st_ino;
	if (result == 0 && cgroup_flat_key(buffer_span(search->text), "oom_kill", &count.kills) &&
	    count.kills && !ARRAY_PUSH(search->found, count))
		return -ENOMEM;
	/* In version 2 only leaves have processes, so any other count is that of all below. */
	if (status.st_nlink == 2 || depth == DEEPEST_SEARCH || (count.kills && !is_v1))
		return 0;
	return search_below(search, dir_fd, depth + 1);
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by DEEPEST_SEARCH */
static int search_below(struct kill_search *search, int dir_fd, int depth)
{
	struct dir *dir = malloc(sizeof *dir);
	const char *name;

	if (!dir)
		return -ENOMEM;

	int result = dir_open(dir, dir_fd, ".");
	while (result >= 0 && search->searched < MOST_SEARCHED &&
	       (result = dir_next(dir, &name)) > 0) {
		const int child_fd = file_open_dir(dir->fd, name);

		result = child_fd < 0 ? passing_error(child_fd)
				      : search_cgroup(search, child_fd, name, depth);
		file_close(child_fd);
	}
	dir_close(dir);
	free(dir);
	return passing_error(result);
}

static int compare_ids(const void *left, const void *right)
{
	const struct kill_count *a = left;
	const struct kill_count *b = right;

	return COMPARE(a->cgroup_id, b->cgroup_id);
}

int oom_kills_search(int dir_fd, enum hierarchy hierarchy, struct buffer *scratch,
		     kill_counts *found)
{
	const int result =
		search_below(&(struct kill_search){ hierarchy, scratch, found, 0 }, dir_fd, 1);

	ARRAY_SORT(found, compare_ids);
	return result;
}

uint64_t oom_kills_since(const kill_counts *before, const kill_counts *now)
{
	uint64_t kills = 0;

	for (size_t i = 0; i < now->count; i++) {
		const struct kill_count *is = &now->items[i];
		const struct kill_count *was = ARRAY_FIND(before, is, compare_ids);

		kills += is->kills - (was && was->kills <= is->kills ? was->kills : 0);
	}
	return kills;
}
