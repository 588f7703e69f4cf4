#include "proc_maps.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/sysmacros.h>

#include "proctop/base/array.h"
#include "proctop/base/file.h"

bool maps_parse_line(struct span line, struct mapping *mapping)
{
	struct span range = span_word(&line);
	const struct span permissions = span_word(&line);
	const struct span offset = span_word(&line);
	struct span device = span_word(&line);
	uint64_t end;
	uint64_t high;
	uint64_t low;

	*mapping = (struct mapping){ 0 };
	if (!span_has(permissions, 'x') || !span_to_hex(span_cut(&range, '-'), &mapping->start) ||
	    !span_to_hex(range, &end) || end < mapping->start ||
	    !span_to_hex(offset, &mapping->file_offset) ||
	    !span_to_hex(span_cut(&device, ':'), &high) || !span_to_hex(device, &low) ||
	    !span_to_u64(span_word(&line), &mapping->inode))
		return false;
	mapping->length = end - mapping->start;
	mapping->device = makedev((unsigned)high, (unsigned)low);
	mapping->path = span_trim(line);
	return true;
}

static struct maps_reading *reading_of(struct async_call *call)
{
	return CONTAINER_OF(call, struct maps_reading, call);
}

static void read_maps(struct async_call *call)
{
	struct maps_reading *self = reading_of(call);
	struct line_reader reader;
	struct mapping mapping;
	struct span line;
	char path[64];

	string_printf(path, sizeof path, "/proc/%d/task/%d/maps", self->pid, self->tid);
	self->result = line_reader_open(&reader, AT_FDCWD, path);
	if (self->result == -ENOENT) {
		string_printf(path, sizeof path, "/proc/%d/maps", self->pid);
		self->result = line_reader_open(&reader, AT_FDCWD, path);
	}
	if (self->result < 0)
		return;
	while ((self->result = line_reader_next(&reader, &line)) > 0)
		if (maps_parse_line(line, &mapping))
			buffer_printf(&self->lines, "%.*s\n", SPAN_ARG(line));
	line_reader_close(&reader);
}

static void destroy(struct async_call *call)
{
	buffer_free(&reading_of(call)->lines);
	free(reading_of(call));
}

struct maps_reading *maps_reading_start(pid_t pid, pid_t tid)
{
	struct maps_reading *reading = calloc(1, sizeof *reading);

	if (!reading)
		return NULL;
	reading->call.run = read_maps;
	reading->call.destroy = destroy;
	reading->pid = pid;
	reading->tid = tid;
	return async_call_start(&reading->call) < 0 ? NULL : reading;
}
