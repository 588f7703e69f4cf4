/* The tables of an account, but for those of its tallies. */
#include "document.h"
#include "proctop/base/clock.h"
#include "proctop/base/timestamp.h"
#include "proctop/derive/rates.h"
#include "proctop/model/ended.h"

/* In per cent. */
#define LEAST_SHARE_SHOWN 0.05

struct label moment_text(const struct account_result *result, int64_t wall_ns)
{
	const bool is_long = result->end_ns - result->begin_ns > NS_PER_DAY / 2;

	return timestamp_label(wall_ns, is_long ? TIMESTAMP_IN_FULL : TIMESTAMP_TIME);
}

struct label finding_period(const struct account_result *result, const struct finding *finding)
{
	const double lasted_s = seconds(finding->seen_wall_ns - finding->since_wall_ns);
	struct label label = moment_text(result, finding->since_wall_ns);

	if (lasted_s >= 1)
		string_append(label.text, sizeof label.text, " for %s",
			      units_duration(lasted_s).text);
	return label;
}

struct label figure_text(const struct account_result *result, struct value value, enum unit unit)
{
	struct label label;

	if (value.status == STATUS_UNRECORDED || value.status == STATUS_PENDING)
		span_copy(span_of(value.status == STATUS_PENDING ? "unknown" : "unrecorded"),
			  label.text, sizeof label.text);
	else if (unit == UNIT_TIME && value_is_known(value))
		label = moment_text(result, (int64_t)(value.number * (double)NS_PER_S));
	else if (unit == UNIT_SECONDS)
		label = run_time_label(value, result->spec);
	else
		label = value_label_with_unit(value, unit, result->spec);
	return label;
}

size_t sheet_row_count(const struct sheet *sheet)
{
	return sheet->column_count ? sheet->cells.count / sheet->column_count : 0;
}

const struct cell *sheet_cell(const struct sheet *sheet, size_t row, size_t column)
{
	return &sheet->cells.items[row * sheet->column_count + column];
}

bool sheet_shows(const struct sheet *sheet, size_t column)
{
	for (size_t row = 0; row < sheet_row_count(sheet); row++)
		if (sheet_cell(sheet, row, column)->value.status != STATUS_NONE)
			return !(sheet->columns[column].flags & SHEET_JSON_ONLY);
	return false;
}

void sheet_put_cell(struct sheet *sheet, struct sheet_column column, struct cell cell)
{
	if (!sheet->has_columns)
		sheet->columns[sheet->column_count++] = column;
	sheet->has_failed |= !ARRAY_PUSH(&sheet->cells, cell);
}

void sheet_put(struct sheet *sheet, struct sheet_column column, struct value value)
{
	const bool is_text = value.text && value_is_known(value);

	if (value.status == STATUS_PENDING && sheet->result->is_past)
		value.status = STATUS_UNRECORDED;
	sheet_put_cell(
		sheet, column,
		(struct cell){ .value = value,
			       .text = is_text ? value.text : NULL,
			       .label = is_text ? (struct label){ "" }
						: figure_text(sheet->result, value, column.unit) });
}

void sheet_put_words(struct sheet *sheet, const char *name, const char *title, unsigned flags,
		     const char *words)
{
	sheet_put(sheet, (struct sheet_column){ name, title, UNIT_TEXT, flags },
		  words ? (struct value){ .text = words } : value_missing(STATUS_NONE));
}

bool sheet_start_row(struct sheet *sheet)
{
	const bool has_room = sheet_row_count(sheet) < sheet->row_limit && !sheet->has_failed;

	sheet->has_columns = sheet->column_count > 0;
	sheet->left_out += !has_room;
	return has_room;
}

static void put_resource(struct sheet *sheet, const char *name, enum unit unit, struct value asked,
			 struct value used)
{
	struct value share = value_plus(asked, used);

	share.number = asked.number > 0 ? 100 * used.number / asked.number : 0;
	if (!sheet_start_row(sheet))
		return;
	sheet_put_words(sheet, NULL, "", 0, name);
	sheet_put(sheet,
		  (struct sheet_column){ NULL, "Requested", unit == UNIT_RATIO ? UNIT_COUNT : unit,
					 0 },
		  asked);
	sheet_put(sheet, (struct sheet_column){ NULL, "Used", unit, 0 }, used);
	sheet_put(sheet, (struct sheet_column){ NULL, "Share", UNIT_SHARE, SHEET_HAS_BAR },
		  value_is_known(share) && asked.number > 0 ? share : value_missing(STATUS_NONE));
}

void sheet_of_resources(struct sheet *sheet, int unused)
{
	const struct account_result *result = sheet->result;
	const bool sums_rss = result->site.measure == MEASURE_RSS;

	(void)unused;
	put_resource(sheet, "CPUs, on average", UNIT_RATIO, result->cpu_alloc, result->cpus_mean);
	put_resource(sheet, "CPUs, at the peak", UNIT_RATIO, result->cpu_alloc, result->cpus_peak);
	put_resource(sheet,
		     result->node_count > 1 ? "Memory, on the fullest node" : "Memory, at the peak",
		     UNIT_MEMORY, result->mem_limit, result->mem_needed);
	if (result->gpus.is_relevant) {
		put_resource(sheet, "GPUs, busy on average", UNIT_RATIO, result->gpus.allocated,
			     result->gpus.busy);
		put_resource(sheet, "GPUs, used at all", UNIT_COUNT, result->gpus.allocated,
			     result->gpus.used);
		put_resource(sheet, "GPU memory, at the peak", UNIT_MEMORY,
			     value_missing(STATUS_NONE), result->gpus.mem_peak);
	}
	put_resource(sheet, "Time", UNIT_SECONDS, result->time_limit, result->elapsed);
	if (sums_rss)
		sheet->remark =
			"This Slurm compares summed RSS with the limit, in which a shared page "
			"counts once for each process.";
}

void sheet_of_totals(struct sheet *sheet, int unused)
{
	const struct account_result *result = sheet->result;

	(void)unused;
	sheet_start_row(sheet);
	sheet_put(sheet, (struct sheet_column){ NULL, "CPU time", UNIT_SECONDS, 0 },
		  result->flows[FLOW_CPU]);
	sheet_put(sheet, (struct sheet_column){ NULL, "Peak PSS", UNIT_MEMORY, 0 },
		  result->pss_peak);
	sheet_put(sheet, (struct sheet_column){ NULL, "Peak RSS", UNIT_MEMORY, 0 },
		  result->rss_peak);
	for (enum flow flow = FLOW_READ; flow < FLOW_COUNT; flow++)
		sheet_put(sheet,
			  (struct sheet_column){ NULL, flow_label(flow)->title,
						 flow_label(flow)->unit, 0 },
			  result->flows[flow]);
}

void sheet_of_time_shares(struct sheet *sheet, int unused)
{
	static const char *const titles[WAIT_KIND_COUNT] = {
		[WAIT_NONE] = "Running",
		[WAIT_CPU] = "Waiting for a CPU",
		[WAIT_LOCK] = "Waiting for a file lock",
		[WAIT_PIPE] = "Waiting on a pipe",
		[WAIT_SOCKET] = "Waiting on a socket",
		[WAIT_FUTEX] = "Waiting for other threads",
		[WAIT_CHILD] = "Waiting for a child",
		[WAIT_SLEEP] = "Sleeping",
		[WAIT_POLL] = "Waiting for input or events",
		[WAIT_DISK] = "Waiting for a disk",
		[WAIT_NETFS] = "Waiting for a network file system",
		[WAIT_TERMINAL] = "Waiting for the terminal",
		[WAIT_STOPPED] = "Stopped",
		[WAIT_THROTTLED] = "Held back by a CPU quota",
		[WAIT_OTHER] = "Waiting for something else",
		[WAIT_UNKNOWN] = "Asleep or blocked",
	};
	const struct account_result *result = sheet->result;

	(void)unused;
	sheet->status = result->time_status == STATUS_NONE ? STATUS_NONE : STATUS_OK;
	for (enum wait_kind kind = 0; kind < WAIT_KIND_COUNT && !sheet->status; kind++) {
		if (result->time_shares[kind] < LEAST_SHARE_SHOWN || !sheet_start_row(sheet))
			continue;
		sheet_put_words(sheet, "state", NULL, SHEET_JSON_ONLY,
				kind == WAIT_NONE ? "running" : wait_kind_name(kind));
		sheet_put_words(sheet, "text", "", 0,
				titles[kind] ? titles[kind] : wait_kind_name(kind));
		sheet_put(sheet,
			  (struct sheet_column){ "share", "Share", UNIT_SHARE, SHEET_HAS_BAR },
			  value_of(result->time_shares[kind]));
	}
	if (result->time_status == STATUS_PARTIAL && result->is_past)
		sheet->remark = "What it was blocked on is unrecorded.";
}

void sheet_of_peaks(struct sheet *sheet, int unused)
{
	(void)unused;
	for (enum series_id id = 0; id < SERIES_COUNT; id++) {
		const struct time_series *series = &sheet->result->series[id];
		const struct figure_label *label = series_label(id);
		/* JSON has one unit for a column, and this one rounds nothing away. */
		const enum unit unit = sheet->is_for_json ? UNIT_COUNT : label->unit;

		if (!series->bin_count ||
		    (!sheet->is_for_json && (series_is_limit(id) || series->peak == 0)) ||
		    !sheet_start_row(sheet))
			continue;
		sheet_put_words(sheet, "name", NULL, SHEET_JSON_ONLY, label->name);
		sheet_put_words(sheet, "text", "", 0, label->title);
		sheet_put(sheet, (struct sheet_column){ "mean", "Mean", unit, 0 },
			  series_mean(series));
		sheet_put(sheet, (struct sheet_column){ "peak", "Peak", unit, 0 },
			  series_peak(series));
		sheet_put(sheet, (struct sheet_column){ "time", "At", UNIT_TIME, 0 },
			  value_of(seconds(series->peak_ns)));
	}
}

static struct value text_of(const struct task *task, enum task_text text)
{
	const enum status status = task->status[task_text_proc_file(text)];

	if (task->texts[text])
		return (struct value){ .text = task->texts[text]->chars };
	return value_missing(status_is_known(status) || text != TEXT_COMMAND ? STATUS_NONE
									     : status);
}

static void put_ended(struct sheet *sheet, const struct ended_process *ended)
{
	static const struct sheet_column io[] = {
		{ "read_total", NULL, UNIT_BYTES, SHEET_JSON_ONLY },
		{ "write_total", NULL, UNIT_BYTES, SHEET_JSON_ONLY },
	};
	const struct account_result *result = sheet->result;
	const struct task *task = ended->task;
	const unsigned of_many = result->ending.kind == ENDING_NONE ? 0 : SHEET_JSON_ONLY;
	struct value cpu_time = task_gauge(task, FIELD_CPU_TIME);

	cpu_time.number /= (double)NS_PER_S;
	sheet_put(sheet, (struct sheet_column){ "ended", "Ended", UNIT_TIME, 0 }, ended_time(task));
	sheet_put_words(sheet, "host", "Node", result->node_count > 1 ? 0 : SHEET_JSON_ONLY,
			ended->host ? ended->host->chars : NULL);
	sheet_put(sheet, (struct sheet_column){ "pid", "PID", UNIT_INTEGER, 0 },
		  value_of(task->id.pid));
	sheet_put(sheet, (struct sheet_column){ "name", "Program", UNIT_TEXT, 0 },
		  text_of(task, TEXT_NAME));
	sheet_put_words(sheet, "user", "User", of_many, ended->user ? ended->user->chars : NULL);
	sheet_put(sheet, (struct sheet_column){ "job", "Job", UNIT_TEXT, of_many },
		  text_of(task, TEXT_JOB));
	sheet_put(sheet,
		  (struct sheet_column){ "exit_status", NULL, UNIT_INTEGER, SHEET_JSON_ONLY },
		  ended_exit_status(task));
	sheet_put(sheet, (struct sheet_column){ "exit_signal", "Signal", UNIT_SIGNAL, 0 },
		  ended_exit_signal(task));
	sheet_put(sheet, (struct sheet_column){ "elapsed", "Lived", UNIT_SECONDS, 0 },
		  ended_elapsed(task));
	sheet_put(sheet, (struct sheet_column){ "cpu_time", "CPU time", UNIT_SECONDS, 0 },
		  cpu_time);
	sheet_put(sheet, (struct sheet_column){ "rss_peak", "Peak RSS", UNIT_MEMORY, 0 },
		  task_gauge(task, FIELD_RSS_PEAK));
	for (unsigned i = 0; i < ARRAY_SIZE(io); i++)
		sheet_put(sheet, io[i], task_gauge(task, FIELD_READ_TOTAL + i));
	sheet_put(sheet, (struct sheet_column){ "command", "Command", UNIT_TEXT, SHEET_IS_CODE },
		  text_of(task, TEXT_COMMAND));
}

/* People are shown those that died, and JSON has the largest of the others too. */
void sheet_of_ended(struct sheet *sheet, int unused)
{
	const struct account_result *result = sheet->result;

	(void)unused;
	for (size_t i = 0; i < result->ended->count; i++)
		if ((sheet->is_for_json || i < result->died_count) && sheet_start_row(sheet))
			put_ended(sheet, &result->ended->items[i]);
	if (!value_is_known(result->ended_count))
		sheet->status = result->ended_count.status;
	if (sheet->cells.count)
		sheet->left_out =
			sheet->is_for_json ? 0 : result->died_count - sheet_row_count(sheet);
	else if (!result->has_exit_records)
		sheet->remark = "How processes ended is unrecorded.";
	else
		sheet->remark = "No process was seen to end by a signal.";
}
