#include "proctop/perf/data.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "proctop/base/clock.h"
#include "proctop/base/dir.h"
#include "proctop/base/file.h"

#include "data_parts.h"
#include "perf/sampling/run_heap.h"

void perf_data_close(struct perf_data *data)
{
	if (!data)
		return;
	for (size_t i = 0; i < data->parts.count; i++) {
		data_stream_close(&data->parts.items[i].stream);
		record_queue_free(&data->parts.items[i].queue);
	}
	data_header_free(&data->header);
	free(data->parts.items);
	free(data->heads.items);
	free(data);
}

/* NULL when memory runs out. */
static struct data_part *add_part(struct perf_data *data, int number)
{
	const struct data_part part = {
		.number = number,
		.stream = { .input.file.fd = -1, .end = UINT64_MAX },
	};

	return ARRAY_PUSH(&data->parts, part) ? &data->parts.items[data->parts.count - 1] : NULL;
}

static int open_in_directory(struct perf_data *data, int dir_fd, int number, struct error *error)
{
	struct data_part *part = number < 0 ? &data->parts.items[0] : add_part(data, number);
	char name[32] = "data";

	if (!part)
		return error_from(error, ENOMEM);
	if (number >= 0)
		string_append(name, sizeof name, ".%d", number);

	/* A FIFO of that name must not make us wait. */
	const int fd = openat(dir_fd, name, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	const int result = file_reader_adopt(&part->stream.input.file, fd < 0 ? -errno : fd);
	if (result == -ENOENT && number < 0)
		return error_set(error,
				 "%s: no file 'data' in it; give a file, or what perf record "
				 "--threads wrote",
				 data->path);
	if (!result && !part->stream.input.file.is_stream)
		return 0;
	error_set(error, "%s", result < 0 ? error_name(result) : "not a regular file");
	return data_part_blame(data, part, error);
}

static int list_parts(struct dir *dir, int_array *numbers)
{
	const char *entry;
	int result;

	while ((result = dir_next(dir, &entry)) > 0) {
		struct span name = span_of(entry);
		uint64_t number;

		if (span_strip_prefix(&name, "data.") && span_to_u64(name, &number) &&
		    number <= INT_MAX && (name.length == 1 || name.at[0] != '0') &&
		    !ARRAY_PUSH(numbers, (int)number))
			return -ENOMEM;
	}
	ARRAY_SORT(numbers, array_compare_ints);
	return result;
}

static int open_directory(struct perf_data *data, const char *path, struct error *error)
{
	int_array numbers = { 0 };
	struct dir dir;
	int result = dir_open(&dir, AT_FDCWD, path);

	data->is_directory = true;
	if (!result)
		result = list_parts(&dir, &numbers);
	if (result < 0)
		error_set(error, "%s: %s", data->path, error_name(result));
	else
		result = open_in_directory(data, dir.fd, -1, error);
	for (size_t i = 0; !result && i < numbers.count; i++) {
		result = open_in_directory(data, dir.fd, numbers.items[i], error);
		data->misses_files |= (size_t)numbers.items[i] != i;
	}
	dir_close(&dir);
	free(numbers.items);
	return result;
}

static int open_path(struct perf_data *data, const char *path, struct error *error)
{
	const int result =
		file_reader_open(&data->parts.items[0].stream.input.file, AT_FDCWD, path);

	if (result == -EISDIR)
		return open_directory(data, path, error);
	if (result < 0)
		error_set(error, "%s: %s", data->path, error_name(result));
	return MIN(result, 0);
}

static void measure_part(struct perf_data *data, struct data_part *part)
{
	const struct data_input *input = &part->stream.input;
	struct perf_data_host *host = &data->header.host;
	struct stat status;

	if (input->file.is_stream)
		return;
	part->size = MIN(data_input_size(input), part->stream.end);
	if (!fstat(input->file.fd, &status) && status.st_mtime < INT64_MAX / NS_PER_S &&
	    status.st_mtime > 0)
		host->written_ns = MAX(host->written_ns,
				       status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec);
}

static int read_header(struct perf_data *data, struct error *error)
{
	struct data_part *part = &data->parts.items[0];
	struct raw_record first;
	int result = data_header_read(&data->header, &part->stream, &first, error);

	if (!result && data->header.is_of_directory && data->parts.count == 1)
		result = error_set(error, "the samples of perf record --threads are in data.0 and "
					  "so on; give the directory that has them all");
	if (!result && first.type)
		result = data_part_take(data, part, &first, error);
	if (result < 0)
		return data_part_blame(data, part, error);
	for (size_t i = 0; i < data->parts.count; i++)
		measure_part(data, &data->parts.items[i]);
	data_parts_set_limits(data);
	return 0;
}

/* Of `path`, or without one of `bytes`. */
static int open_data(const char *path, struct span bytes, struct perf_data **opened,
		     struct error *error)
{
	struct perf_data *data = calloc(1, sizeof *data);
	int result = 0;

	*opened = NULL;
	if (!data || !add_part(data, -1)) {
		perf_data_close(data);
		return error_from(error, ENOMEM);
	}
	string_printf(data->path, sizeof data->path, "%s",
		      path && !path_is_stream(path) ? path : "standard input");
	data->header.host.machine = OWN_MACHINE;
	if (path)
		result = open_path(data, path, error);
	else
		data->parts.items[0].stream.input.bytes = bytes.at ? bytes : span_of("");
	if (!result)
		result = read_header(data, error);
	if (result < 0)
		perf_data_close(data);
	else
		*opened = data;
	return result;
}

int perf_data_open(const char *path, struct perf_data **data, struct error *error)
{
	return open_data(path, span_of(""), data, error);
}

int perf_data_open_bytes(struct span bytes, struct perf_data **data, struct error *error)
{
	return open_data(NULL, bytes, data, error);
}

static struct error *new_warning(struct perf_data *data)
{
	return &data->warnings[data->warning_count++];
}

/* One line, however many of its files have lost their ends. */
static void warn_of_ending(struct perf_data *data)
{
	const struct data_part *cut = NULL;
	const struct data_part *first = &data->parts.items[0];
	struct error *warning = &data->warnings[data->warning_count];

	for (size_t i = 0; !cut && i < data->parts.count; i++)
		if (data->parts.items[i].stream.is_cut_short)
			cut = &data->parts.items[i];
	if (data->header.is_unfinished)
		error_set(
			warning,
			"unfinished: perf record was killed, or still runs; showing what it wrote");
	else if (cut)
		error_set(warning,
			  "cut short at offset %" PRIu64 "; showing the samples before that",
			  cut->size ? cut->size : cut->stream.offset + cut->stream.ahead.length);
	else if (data->header.lacks_features && first->stream.input.file.is_stream)
		error_set(warning, "its build ids are at its end, out of a pipe's reach; give the "
				   "file's name to have them checked");
	else if (data->header.lacks_features)
		error_set(warning,
			  "cut short at offset %" PRIu64
			  ", after the last sample; build ids may be missing",
			  data_input_size(&first->stream.input));
	else
		return;
	data_part_blame(data, cut && !data->header.is_unfinished ? cut : first, new_warning(data));
}

static void write_warnings(struct perf_data *data)
{
	const char *path = data->path;

	data->warning_count = 0;
	warn_of_ending(data);
	if (data->misses_files)
		error_set(new_warning(data),
			  "%s: some of its files data.N are missing, and their samples with them",
			  path);
	if (data->stray_samples)
		error_set(new_warning(data),
			  "%s: samples of no known event are left out (%" PRIu64 ")", path,
			  data->stray_samples);
	if (data->late_records)
		error_set(new_warning(data),
			  "%s: %" PRIu64 " records are too far out of order, and may be given to "
			  "the wrong function; record with a smaller -m",
			  path, data->late_records);
	if (data->header.lacks_user_stacks)
		error_set(new_warning(data),
			  "%s: this kind of stack is not read; record with --call-graph dwarf to "
			  "have the callers",
			  path);
	if (data->has_hardware_trace)
		error_set(new_warning(data),
			  "%s: its hardware trace is not decoded; perf inject --itrace turns it "
			  "into samples",
			  path);
}

static int start_merging(struct perf_data *data, struct error *error)
{
	data->has_started = true;
	for (size_t i = 0; i < data->parts.count; i++) {
		struct data_part *part = &data->parts.items[i];
		const int result = data_part_advance(data, part, error);

		if (result < 0)
			return result;
		if (part->head &&
		    !run_heap_add(&data->heads, (struct record_run){ part->head->time_ns, i, 0 }))
			return error_from(error, ENOMEM);
	}
	return 0;
}

/* Moves on the part whose record was given out last. */
static int advance_earliest(struct perf_data *data, struct error *error)
{
	const size_t index = data->heads.items[0].first;
	struct data_part *part = &data->parts.items[index];
	const int result = data_part_advance(data, part, error);

	if (!part->head)
		run_heap_remove_top(&data->heads);
	else if (data->heads.count > 1)
		run_heap_replace_top(&data->heads,
				     (struct record_run){ part->head->time_ns, index, 0 });
	return result;
}

int perf_data_next(struct perf_data *data, const struct record **record, struct error *error)
{
	int result = 0;

	if (!data->has_started)
		result = start_merging(data, error);
	else if (data->heads.count)
		result = advance_earliest(data, error);
	if (result < 0)
		return result;
	if (!data->heads.count) {
		write_warnings(data);
		return 0;
	}
	*record = data->parts.items[data->heads.items[0].first].head;
	if ((*record)->kind == RECORD_MAPPING) {
		data->mapping = **record;
		data_header_identify(&data->header, &data->mapping.mapping);
		*record = &data->mapping;
	}
	return 1;
}

size_t perf_data_event_count(const struct perf_data *data)
{
	return data->header.events.count;
}

const struct perf_data_event *perf_data_event(const struct perf_data *data, size_t index)
{
	return &data->header.events.items[index];
}

const struct perf_data_host *perf_data_host(const struct perf_data *data)
{
	return &data->header.host;
}

struct perf_data_progress perf_data_progress(const struct perf_data *data)
{
	struct perf_data_progress progress = { 0 };

	for (size_t i = 0; i < data->parts.count; i++) {
		const struct data_part *part = &data->parts.items[i];
		const uint64_t offset = part->has_ended ? MAX(part->size, part->stream.offset)
							: part->stream.offset;

		/* A file that perf still writes grows past its first size. */
		progress.done_bytes +=
			part->stream.input.file.is_stream ? offset : MIN(offset, part->size);
		progress.total_bytes += part->size;
	}
	return progress;
}

const char *perf_data_warning(const struct perf_data *data, size_t index)
{
	return index < data->warning_count ? data->warnings[index].text : NULL;
}
