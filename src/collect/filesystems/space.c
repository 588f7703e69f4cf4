#include "space.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proctop/base/dir.h"
#include "proctop/base/file.h"
#include "proctop/procfs/task_files.h"

enum {
	CHILD_STACK_BYTES = 64 * 1024
};

struct statfs_call {
	const char *point;
	int result;
	struct statfs figures;
};

/* Before Linux 3.15 fdinfo has no id, and the mount is taken on trust. */
static int check_mount(int proc_fd, int fd, uint64_t mount_id)
{
	char path[40];
	char info[256];
	struct span value;
	uint64_t id;
	const int result = file_read_value(
		proc_fd, string_printf(path, sizeof path, "self/fdinfo/%d", fd), info, sizeof info);

	if (result < 0)
		return result;
	return keyed_find(span_of(info), "mnt_id", &value) && span_to_u64(value, &id) &&
			       id != mount_id
		       ? -EXDEV
		       : 0;
}

static void ask(struct statfs_call *call)
{
	call->result = statfs(call->point, &call->figures) < 0 ? -errno : 0;
}

/* A child that hangs must not keep a pipe of ours open, or a lock. It may not allocate. */
static int run_child(void *call)
{
	struct dir dir;
	const char *name;
	uint64_t fd;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (dir_open(&dir, AT_FDCWD, "/proc/self/fd") < 0)
		return 1;
	while (dir_next(&dir, &name) > 0)
		if (span_to_u64(span_of(name), &fd) && (int)fd != dir.fd)
			close((int)fd);
	ask(call);
	return 0;
}

/* As with vfork(), nothing is copied, and this thread's wait for the child is one that can end. */
static void ask_in_child(struct statfs_call *call)
{
	_Alignas(16) char stack[CHILD_STACK_BYTES];
	const pid_t child = clone(run_child, stack + sizeof stack, CLONE_VM | CLONE_VFORK, call);

	if (child > 0)
		waitpid(child, NULL, __WALL);
}

int space_read(int proc_fd, const char *point, uint64_t mount_id, bool in_child,
	       struct space *space)
{
	/* O_PATH asks nothing of the file system itself, and sets off no automount. */
	const int fd = open(point, O_PATH | O_CLOEXEC);
	const int result = fd < 0 ? -errno : check_mount(proc_fd, fd, mount_id);

	file_close(fd);
	if (result < 0)
		return result == -ENOENT ? -EXDEV : result;

	struct statfs_call call = { point, .result = -ENOMEM }; /* unless a child can be started */
	(in_child ? ask_in_child : ask)(&call);

	const struct statfs *figures = &call.figures;
	const uint64_t unit = (uint64_t)(figures->f_frsize ? figures->f_frsize : figures->f_bsize);
	*space = (struct space){
		.size = figures->f_blocks * unit,
		.used = (figures->f_blocks - MIN(figures->f_bfree, figures->f_blocks)) * unit,
		.available = MIN(figures->f_bavail, figures->f_blocks) * unit,
		.inodes = figures->f_files,
		.inodes_free = MIN(figures->f_ffree, figures->f_files),
		.is_read_only = figures->f_flags & ST_RDONLY,
	};
	return call.result;
}
