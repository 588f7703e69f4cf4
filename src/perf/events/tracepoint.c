#include "tracepoint.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "proctop/base/file.h"

#include "builtin.h"
#include "mounts.h"

enum refusal tracefs_open(struct tracefs *tracefs, const struct perf_host *host)
{
	struct path path;
	int result = mounts_find_tracefs(host, &path);

	tracefs->host = host;
	tracefs->fd = result < 0 ? result : file_open_dir(AT_FDCWD, path.text);
	result = tracefs->fd < 0 ? tracefs->fd : file_open_dir(tracefs->fd, "events");
	file_close(result);
	if (result >= 0)
		return REFUSAL_NONE;
	tracefs_close(tracefs);
	if (result == -EMFILE || result == -ENFILE)
		return REFUSAL_DESCRIPTORS;
	return error_is_denial(result) ? REFUSAL_TRACEFS_DENIED : REFUSAL_NO_TRACEFS;
}

void tracefs_close(struct tracefs *tracefs)
{
	file_close(tracefs->fd);
	tracefs->fd = -1;
}

/* Lines read "p:SYSTEM/NAME /bin/sh:0x4245c0". */
static bool is_uprobe(const struct tracefs *tracefs, struct span system, struct span name)
{
	char wanted[2 * (NAME_MAX + 1)];
	struct line_reader reader;
	struct span line;
	bool is_found = false;

	if (line_reader_open(&reader, tracefs->fd, "uprobe_events") < 0)
		return false;
	string_printf(wanted, sizeof wanted, "%.*s/%.*s", SPAN_ARG(system), SPAN_ARG(name));
	while (!is_found && line_reader_next(&reader, &line) > 0) {
		span_cut(&line, ':');
		is_found = span_is(span_word(&line), wanted);
	}
	line_reader_close(&reader);
	return is_found;
}

int tracefs_find(const struct tracefs *tracefs, struct span name, struct event *event)
{
	const struct span system = span_cut(&name, ':');
	char path[PATH_MAX];
	int64_t id;

	if (!is_file_name(system) || !is_file_name(name))
		return -ENOENT;
	string_printf(path, sizeof path, "events/%.*s/%.*s/id", SPAN_ARG(system), SPAN_ARG(name));
	const int result = file_read_number(tracefs->fd, path, &id);
	if (result < 0)
		return result;
	builtin_encode(tracefs->host, PERF_TYPE_TRACEPOINT, (uint64_t)id, event);
	/* These two kinds fire with the registers of user mode. */
	if (span_is(system, "syscalls") || is_uprobe(tracefs, system, name))
		event->user_share = EVENT_USER_ALL;
	return 0;
}

void tracepoint_walk_start(struct tracepoint_walk *walk, const struct tracefs *tracefs)
{
	(void)dir_open(&walk->systems, tracefs->fd, "events");
	walk->events.fd = -1;
}

static bool enter_next_system(struct tracepoint_walk *walk)
{
	const char *system;

	dir_close(&walk->events);
	while (walk->systems.fd >= 0 && dir_next(&walk->systems, &system) > 0) {
		/* "ftrace" holds the tracer's own record formats. */
		if (strcmp(system, "ftrace") != 0 &&
		    dir_open(&walk->events, walk->systems.fd, system) == 0) {
			span_copy(span_of(system), walk->system, sizeof walk->system);
			return true;
		}
	}
	return false;
}

const char *tracepoint_walk_next(struct tracepoint_walk *walk)
{
	const char *name;

	do {
		while (walk->events.fd >= 0 && dir_next(&walk->events, &name) > 0) {
			string_printf(walk->name, sizeof walk->name, "%s/id", name);
			if (faccessat(walk->events.fd, walk->name, F_OK, 0) == 0)
				return string_printf(walk->name, sizeof walk->name, "%s:%s",
						     walk->system, name);
		}
	} while (enter_next_system(walk));
	return NULL;
}

void tracepoint_walk_end(struct tracepoint_walk *walk)
{
	dir_close(&walk->events);
	dir_close(&walk->systems);
}
