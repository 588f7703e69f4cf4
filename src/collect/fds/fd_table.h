/* The descriptors of one process at one moment, from what the kernel has in memory. */
#pragma once

#include "proctop/base/array.h"
#include "proctop/base/refcount.h"
#include "proctop/base/text.h"
#include "proctop/model/open_file.h"
#include "proctop/model/task.h"
#include "proctop/procfs/locks.h"

/* In `struct file_id`, for what is on no mount. */
#define SOCKET_DEVICE UINT64_MAX
#define PIPE_DEVICE (UINT64_MAX - 1)

/* How an offset has risen, over all the walks that met the file. All zeros while it rests. */
struct read_pace {
	float bytes_per_s;
	float moving_s; /* for how long that has been averaged */
	float still_s;
	uint8_t doubts; /* it has gone back, and has to rise so often to count as in order */
};

/* A link alone gives `fd`, `kind`, `name`, and a socket's or pipe's `id` and direction. */
struct descriptor {
	int fd;
	enum fd_kind kind; /* FD_KIND_PATH until the details tell more */
	struct file_id id; /* the inode is 0 where it is not known */
	struct text *name; /* NULL for a socket or an unnamed pipe */
	bool has_access;
	bool reads;
	bool writes;
	bool has_offset;
	bool has_size;
	bool is_deleted;
	struct read_pace pace;
	uint64_t stat_device; /* it tells the subvolumes of Btrfs apart; 0 if it is not known */
	uint64_t offset;
	uint64_t size;
	uint64_t space; /* the bytes that its blocks take; known with the size */
};

struct held_lock {
	int fd;
	struct file_lock lock;
};

/* Immutable once the walk has ended. */
struct fd_table {
	struct refcount refs;
	struct task_id process;
	enum status status;		  /* partial where there were too many; denied, with none */
	bool has_details;		  /* the fdinfo and size of all that has a path */
	int64_t read_ns;		  /* when the walk began */
	ARRAY_OF(struct descriptor) all;  /* in rising order of fd */
	ARRAY_OF(struct held_lock) locks; /* likewise; only with the details */
};

struct mount_cache;

/* NULL when memory runs out. */
struct fd_table *fd_table_new(struct task_id process, bool has_details);
/* These three take NULL too. */
struct fd_table *fd_table_hold(struct fd_table *table);
void fd_table_drop(struct fd_table *table);
const struct descriptor *fd_table_find(const struct fd_table *table, int fd);

/*
 * Fills a new table, and can hang. -E2BIG where there are more descriptors than it takes. Names are
 * shared with `earlier`, which may be NULL; `mounts` is needed only for the details.
 */
int fd_table_read(struct fd_table *table, int process_fd, const struct fd_table *earlier,
		  struct mount_cache *mounts);

static inline struct file_id socket_id(uint64_t inode)
{
	return (struct file_id){ SOCKET_DEVICE, inode };
}
