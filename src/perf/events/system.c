#include "proctop/perf/system.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "proctop/base/clock.h"
#include "proctop/base/file.h"

enum {
	CGROUP_V1_MAGIC = 0x27e0eb,
	CGROUP_V2_MAGIC = 0x63677270,
};

static int real_open(struct perf_system *system, const struct perf_event_attr *attr,
		     struct perf_call call)
{
	struct perf_event_attr copy = *attr; /* the kernel may write its own size into it */
	const long fd =
		syscall(SYS_perf_event_open, &copy, call.pid, call.cpu, call.leader_fd, call.flags);

	(void)system;
	if (fd < 0)
		return -errno;
	if (!(call.flags & PERF_FLAG_FD_CLOEXEC))
		(void)fcntl((int)fd, F_SETFD, FD_CLOEXEC);
	return (int)fd;
}

static int real_enable(struct perf_system *system, int fd)
{
	(void)system;
	return ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) < 0 ? -errno : 0;
}

static int real_read(struct perf_system *system, int fd, uint64_t *words, size_t most)
{
	const ssize_t length = read(fd, words, most * sizeof *words);

	(void)system;
	return length < 0 ? -errno : (int)((size_t)length / sizeof *words);
}

static void real_close(struct perf_system *system, int fd)
{
	(void)system;
	close(fd);
}

static bool real_has_task(struct perf_system *system, pid_t tid)
{
	(void)system;
	return kill(tid, 0) == 0 || errno != ESRCH;
}

static bool real_is_cgroup(struct perf_system *system, int fd)
{
	struct statfs about;

	(void)system;
	return fstatfs(fd, &about) == 0 &&
	       (about.f_type == CGROUP_V1_MAGIC || about.f_type == CGROUP_V2_MAGIC);
}

/* A thread's CPU clock is for its own process only, and its `stat` waits for an exec. */
static int64_t thread_time_ns(pid_t pid, pid_t tid)
{
	char path[64];
	char line[128];
	int64_t time_ns;

	string_printf(path, sizeof path, "/proc/%d/task/%d/schedstat", pid, tid);
	const int result = file_read_value(AT_FDCWD, path, line, sizeof line);
	if (result < 0)
		return result;
	struct span rest = span_of(line);
	return span_to_i64(span_word(&rest), &time_ns) ? time_ns : -EINVAL;
}

static int64_t real_cpu_time_ns(struct perf_system *system, pid_t pid, pid_t tid)
{
	clockid_t clock;

	(void)system;
	if (tid)
		return thread_time_ns(pid, tid);
	const int error = clock_getcpuclockid(pid, &clock);
	return error ? -error : clock_read_ns(clock);
}

struct perf_system perf_system_real(void)
{
	return (struct perf_system){
		.open = real_open,
		.enable = real_enable,
		.read = real_read,
		.close = real_close,
		.has_task = real_has_task,
		.is_cgroup = real_is_cgroup,
		.cpu_time_ns = real_cpu_time_ns,
	};
}

void perf_attr_set_inherit_thread(struct perf_event_attr *attr)
{
	/* A bit-field like the kernel's own, so that it holds for either byte order. */
	struct {
		__extension__ uint64_t earlier : 35, inherit_thread : 1, later : 28;
	} flags;
	char *place = (char *)attr + offsetof(struct perf_event_attr, read_format) +
		      sizeof attr->read_format;

	memcpy(&flags, place, sizeof flags);
	flags.inherit_thread = 1;
	memcpy(place, &flags, sizeof flags);
}
