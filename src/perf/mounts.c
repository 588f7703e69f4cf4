#include "mounts.h"

#include <errno.h>
#include <fcntl.h>

#include "proctop/base/file.h"

/* A line of /proc/PID/mountinfo. */
struct mount {
	struct span root; /* the part of the file system that it shows */
	struct span point;
	struct span type;
	struct span options;
};

struct wanted_mount {
	const char *type;
	const char *option; /* or NULL */
	const char *inside; /* a path from the root of the file system */
};

static struct mount parse_mount(struct span line)
{
	struct mount mount;

	for (int i = 0; i < 3; i++) /* its id, its parent and its device */
		span_word(&line);
	mount.root = span_word(&line);
	mount.point = span_word(&line);
	while (line.length && !span_is(span_word(&line), "-"))
		continue;
	mount.type = span_word(&line);
	span_word(&line); /* the source */
	mount.options = span_word(&line);
	return mount;
}

static bool has_option(struct span options, const char *option)
{
	while (options.length)
		if (span_is(span_cut(&options, ','), option))
			return true;
	return false;
}

/* Blanks and backslashes are written in octal, as "\040". */
static struct path unescape(struct span text)
{
	struct path path;
	size_t length = 0;

	for (size_t i = 0; i < text.length && length < sizeof path.text - 1; i++) {
		int byte = (unsigned char)text.at[i];

		if (byte == '\\' && i + 3 < text.length) {
			byte = 0;
			for (int digit = 0; digit < 3; digit++)
				byte = byte * 8 + (text.at[++i] - '0');
		}
		path.text[length++] = (char)byte;
	}
	path.text[length] = '\0';
	return path;
}

/* A container's mount may show just a subtree. */
static bool locate(const struct perf_host *host, const struct mount *mount, const char *inside,
		   struct path *found)
{
	const struct path root = unescape(mount->root);
	const struct path point = unescape(mount->point);
	struct span rest = span_of(inside);

	if (!span_is(mount->root, "/") &&
	    (!span_strip_prefix(&rest, root.text) || (rest.length && rest.at[0] != '/')))
		return false;
	*found = host_path(host, "%s%.*s", point.text, SPAN_ARG(rest));
	return true;
}

/* Takes the first kind of mount in `wanted` that exists, and -ENOENT where that lacks the path. */
static int find(const struct perf_host *host, const struct wanted_mount *wanted, size_t count,
		struct path *found)
{
	const struct path path = host_path(host, "/proc/self/mountinfo");
	struct line_reader reader;
	struct span line;
	size_t best = count;
	bool is_found = false;
	int result = line_reader_open(&reader, AT_FDCWD, path.text);

	while (result >= 0 && (result = line_reader_next(&reader, &line)) > 0) {
		const struct mount mount = parse_mount(line);

		for (size_t i = 0; i < count && i <= best; i++) {
			if (!span_is(mount.type, wanted[i].type) ||
			    (wanted[i].option && !has_option(mount.options, wanted[i].option)))
				continue;
			if (i < best || !is_found)
				is_found = locate(host, &mount, wanted[i].inside, found);
			best = i;
		}
	}
	line_reader_close(&reader);
	if (result < 0)
		return result;
	return is_found ? 0 : -ENOENT;
}

static bool climbs(struct span path)
{
	while (path.length)
		if (span_is(span_cut(&path, '/'), ".."))
			return true;
	return false;
}

int mounts_find_cgroup(const struct perf_host *host, const char *cgroup, struct path *directory)
{
	/* A controller that is bound to a version 1 hierarchy is absent from version 2. */
	const struct wanted_mount wanted[] = {
		{ "cgroup", "perf_event", cgroup },
		{ "cgroup2", NULL, cgroup },
	};

	/* The path of a cgroup outside our namespace starts with "/..". */
	if (cgroup[0] != '/' || climbs(span_of(cgroup)))
		return -ENOENT;
	return find(host, wanted, ARRAY_SIZE(wanted), directory);
}

int mounts_find_tracefs(const struct perf_host *host, struct path *directory)
{
	static const struct wanted_mount wanted[] = {
		{ "tracefs", NULL, "" },
		{ "debugfs", NULL, "/tracing" }, /* its only home before Linux 4.1 */
	};

	return find(host, wanted, ARRAY_SIZE(wanted), directory);
}
