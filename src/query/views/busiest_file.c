#include "proctop/query/busiest_file.h"

#include <fcntl.h>

#include "proctop/derive/open_files.h"
#include "proctop/derive/rates.h"

enum {
	LEAST_BYTE_RATE = 16 << 10,
	/* The top row can change at every sample, and must not bring a walk each time. */
	SAMPLES_ON_TOP = 3,
	LEAST_PAUSE_SAMPLES = 5,
	/* Beyond that, the pause grows with the descriptors, so that the mean cost does not. */
	FILES_PER_SAMPLE = 4,
	/* A writer that works in bursts keeps its file's name between them. */
	SAMPLES_REMEMBERED = 10,
};

/* pwrite moves no offset, but an append by it makes the file longer. */
static double traffic_of(const struct member *file)
{
	const double moved = file_rate(file).number;

	return moved > 0 || file->entity->fields[FILE_FLAGS] == O_RDONLY
		       ? moved
		       : entity_rate(file, FILE_SIZE).number;
}

static void keep_path(struct busiest_file *busiest, const char *path)
{
	struct span end = span_of(path);

	while (end.length >= sizeof busiest->path)
		utf8_next(&end, CHARSET_UNICODE);
	span_copy(end, busiest->path, sizeof busiest->path);
}

/* A log that gets a line now and then must not be blamed for the I/O of a pipe. */
static void choose(struct busiest_file *busiest, const struct file_run *files, double io_rate)
{
	busiest->status = STATUS_NONE;
	busiest->rate = 0;
	for (size_t i = 0; i < files->count; i++) {
		const struct member file = file_run_member(files, i);
		const double rate = MIN(traffic_of(&file), io_rate); /* a seek moves it too */

		if (rate <= busiest->rate || rate < io_rate / 100)
			continue;
		busiest->status = STATUS_OK;
		busiest->rate = rate;
		keep_path(busiest, text_chars(file.entity->name));
	}
}

static double io_rate_of(const struct interval *interval, const struct member *process)
{
	return task_rate(interval, process, FIELD_READ).number +
	       task_rate(interval, process, FIELD_WRITE).number;
}

bool busiest_file_update(struct busiest_file *busiest, const struct query *query,
			 const struct row *row, bool is_chosen)
{
	if (!row || row->kind != ROW_PROCESS) {
		busiest->row = (struct row_id){ 0 };
		return false;
	}

	const struct interval *interval = member_interval(&query->interval, row->members);
	const uint64_t sample = query->interval.now->sample;
	const double io_rate = io_rate_of(interval, row->members);
	if (!row_id_equal(busiest->row, row_id_of(row)) ||
	    sample - busiest->seen_in > SAMPLES_REMEMBERED)
		*busiest = (struct busiest_file){ row_id_of(row),
						  is_chosen ? 0 : sample + SAMPLES_ON_TOP,
						  .status = STATUS_PENDING };
	/* proctop is often on top, and reads only the thousands of /proc files that it keeps. */
	if (io_rate < LEAST_BYTE_RATE ||
	    (!is_chosen && row->members->task->id.pid == query->spec->selection.own_pid))
		return false;
	busiest->seen_in = sample;
	if (sample < busiest->next_sample && !interval->is_past)
		return false;

	const struct file_run files = file_run_of(interval, row->members);
	const bool has_two_readings =
		status_is_known(files.before.status) && files.before.read_ns != files.now.read_ns;
	if (files.status == STATUS_PENDING || (status_is_known(files.status) && !has_two_readings))
		return true;
	busiest->next_sample = sample + MAX(LEAST_PAUSE_SAMPLES, files.count / FILES_PER_SAMPLE);
	if (status_is_known(files.status))
		choose(busiest, &files, io_rate);
	return false;
}
