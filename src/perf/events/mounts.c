#include "mounts.h"

#include <errno.h>
#include <fcntl.h>

#include "proctop/base/file.h"
#include "proctop/base/mountinfo.h"

struct wanted_mount {
	const char *type;
	const char *option; /* or NULL */
	const char *inside; /* a path from the root of the file system */
};

/* Takes the first kind of mount in `wanted` that exists, and -ENOENT where that lacks the path. */
static int find(const struct perf_host *host, const struct wanted_mount *wanted, size_t count,
		struct path *found)
{
	const struct path path = host_path(host, "/proc/self/mountinfo");
	struct line_reader reader;
	struct span line;
	char located[PATH_MAX];
	size_t best = count;
	bool is_found = false;
	int result = line_reader_open(&reader, AT_FDCWD, path.text);

	while (result >= 0 && (result = line_reader_next(&reader, &line)) > 0) {
		struct mount mount;

		if (!mountinfo_line_parse(line, &mount))
			continue;
		for (size_t i = 0; i < count && i <= best; i++) {
			if (!span_is(mount.type, wanted[i].type) ||
			    (wanted[i].option && !span_lists(mount.options, wanted[i].option)))
				continue;
			if (i < best || !is_found)
				is_found = mount_locate(&mount, span_of(wanted[i].inside), located);
			best = i;
		}
	}
	line_reader_close(&reader);
	if (result < 0)
		return result;
	if (!is_found)
		return -ENOENT;
	*found = host_path(host, "%s", located);
	return 0;
}

int mounts_find_cgroup(const struct perf_host *host, const char *cgroup, struct path *directory)
{
	/* A controller that is bound to a version 1 hierarchy is absent from version 2. */
	const struct wanted_mount wanted[] = {
		{ "cgroup", "perf_event", cgroup },
		{ "cgroup2", NULL, cgroup },
	};

	if (cgroup[0] != '/')
		return -ENOENT;
	return find(host, wanted, ARRAY_SIZE(wanted), directory);
}

int mounts_open_cgroup(const struct perf_host *host, const char *cgroup)
{
	struct path path;
	const int result = mounts_find_cgroup(host, cgroup, &path);

	return result < 0 ? result : file_open_dir(AT_FDCWD, path.text);
}

int mounts_find_tracefs(const struct perf_host *host, struct path *directory)
{
	static const struct wanted_mount wanted[] = {
		{ "tracefs", NULL, "" },
		{ "debugfs", NULL, "/tracing" }, /* its only home before Linux 4.1 */
	};

	return find(host, wanted, ARRAY_SIZE(wanted), directory);
}
