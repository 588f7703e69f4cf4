/* One object on one line for each report. */
#include "json_object.h"
#include "proctop/base/clock.h"
#include "proctop/query/cell.h"
#include "proctop/query/jobs.h"
#include "proctop/query/notes.h"
#include "proctop/query/period.h"
#include "proctop/query/profile.h"

static bool has_exact_columns(const struct spec *spec)
{
	const char first = spec->layouts[spec->view].columns[0];

	return first && first != '+';
}

static void write_row(const struct query *query, const struct table *table, const struct row *row,
		      bool is_total, struct buffer *out)
{
	struct object object = open_object(out);

	if (is_total)
		put_text(&object, "of", total_label(row).text);
	for (size_t i = 0; i < table->column_count; i++) {
		const struct column *column = table->columns[i].column;
		const struct value value = query_value(query, column, row);

		if (!is_total || value.status != STATUS_NONE)
			put_value(&object, column->name, value, column->unit);
	}
	if (table->is_tree && !is_total && !has_exact_columns(query->spec))
		put_value(&object, "depth", value_of(row->depth), UNIT_INTEGER);
	close_object(&object);
}

static void put_rows(struct object *report, const char *key, const struct query *query,
		     const struct table *table, const row_array *rows, size_t count)
{
	put_key(report, key);
	buffer_add(report->out, "[");
	for (size_t i = 0; i < count; i++) {
		buffer_add(report->out, i ? ", " : "");
		write_row(query, table, &rows->items[i], rows == &table->totals, report->out);
	}
	buffer_add(report->out, "]");
}

static void put_each_cpu(struct object *system, const struct interval *interval)
{
	put_key(system, "per_cpu");
	buffer_add(system->out, "[");
	for (size_t i = 0; i < summary_cpu_count(interval); i++) {
		const struct cpu_load load = summary_cpu_load(interval, i);

		buffer_add(system->out, i ? ", " : "");
		struct object cpu = open_object(system->out);
		put_value(&cpu, "cpu_id", value_of(load.number), UNIT_INTEGER);
		put_value(&cpu, "cpu", load.busy, UNIT_PERCENT);
		put_value(&cpu, "cpu_user", load.user, UNIT_PERCENT);
		put_value(&cpu, "cpu_system", load.system, UNIT_PERCENT);
		put_value(&cpu, "cpu_iowait", load.iowait, UNIT_PERCENT);
		put_value(&cpu, "cpu_steal", load.steal, UNIT_PERCENT);
		close_object(&cpu);
	}
	buffer_add(system->out, "]");
}

static void put_container(struct object *system, const struct query *query)
{
	struct value figures[CONTAINER_FIGURE_COUNT];

	if (!container_figures(query, figures))
		return;
	put_key(system, "limits");

	struct object limits = open_object(system->out);
#define AS_MEMBER(id, name, unit) put_value(&limits, name, figures[CONTAINER_##id], unit);
	CONTAINER_FIGURES(AS_MEMBER)
#undef AS_MEMBER
	close_object(&limits);
}

static void put_system(struct object *report, const struct query *query)
{
	put_key(report, "system");

	struct object system = open_object(report->out);
	for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
		put_value(&system, figure_name(figure), query->summary.figures[figure], UNIT_COUNT);
	if (query->period) {
		put_value(&system, "mem_used_max", query->period->mem_used_max, UNIT_COUNT);
		put_value(&system, "swap_used_max", query->period->swap_used_max, UNIT_COUNT);
	}
	if (query->spec->shows_each_cpu)
		put_each_cpu(&system, &query->interval);
	put_container(&system, query);
	close_object(&system);
}

static void put_notes(struct object *report, const struct query *query, size_t row_count)
{
	struct notes notes;

	notes_collect(query, 0, row_count, &notes);
	put_key(report, "notes");
	buffer_add(report->out, "[");
	for (size_t i = 0; i < notes.count; i++) {
		buffer_add(report->out, i ? ", " : "");
		write_string(report->out, notes.lines[i]);
	}
	buffer_add(report->out, "]");
}

static void put_finding_numbers(struct object *object, const struct finding *finding)
{
	static const struct {
		const char *name;
		enum unit unit;
	} fields[] = {
#define AS_FIELD(id, name, unit) { name, unit },
		FINDING_NUMBERS(AS_FIELD)
#undef AS_FIELD
	};

	for (enum finding_number i = 0; i < FINDING_NUMBER_COUNT; i++)
		if (finding_has(finding, i))
			put_value(object, fields[i].name, value_of(finding->numbers[i]),
				  fields[i].unit);
}

static void write_finding(const struct finding *finding, struct buffer *out)
{
	struct object object = open_object(out);

	put_text(&object, "kind", finding_kind_name(finding->kind));
	put_key(&object, "pid");
	if (finding->task.pid)
		write_number(out, finding->task.pid, UNIT_INTEGER);
	else
		buffer_add(out, "null");
	put_key(&object, "job");
	if (finding->job[0])
		write_string(out, finding->job);
	else
		buffer_add(out, "null");
	if (finding->host[0])
		put_text(&object, "host", finding->host);
	put_time(&object, "since", finding->since_wall_ns);
	put_text(&object, "text", finding->text);
	put_finding_numbers(&object, finding);
	close_object(&object);
}

void report_findings_json(const finding_array *findings, struct buffer *out)
{
	buffer_add(out, "[");
	for (size_t i = 0; i < findings->count; i++) {
		buffer_add(out, i ? ", " : "");
		write_finding(&findings->items[i], out);
	}
	buffer_add(out, "]");
}

static void put_hosts(struct object *report, const struct snapshot *now)
{
	const enum status missing = now->hosts ? STATUS_NONE : STATUS_UNSUPPORTED;

	put_value(report, "host",
		  now->host[0] ? (struct value){ .text = now->host } : value_missing(missing),
		  UNIT_TEXT);
	if (!now->hosts)
		return;
	put_key(report, "hosts");
	buffer_add(report->out, "[");
	for (size_t i = 0; i < now->hosts->count; i++) {
		const struct host *host = &now->hosts->hosts[i];

		buffer_add(report->out, i ? ", " : "");
		struct object object = open_object(report->out);
		put_text(&object, "host", text_chars(host->name));
		put_text(&object, "state", host_state_name(host->state));
		if (host->cause)
			put_text(&object, "cause", text_chars(host->cause));
		close_object(&object);
	}
	buffer_add(report->out, "]");
}

static void put_events(struct object *object, const struct profile *profile)
{
	put_key(object, "events");
	buffer_add(object->out, "[");
	for (size_t i = 0; i < profile->events.count; i++) {
		buffer_add(object->out, i ? ", " : "");

		struct object event = open_object(object->out);
		put_text(&event, "name", profile->events.items[i].name->chars);
		put_value(&event, "samples", value_of((double)profile->events.items[i].samples),
			  UNIT_INTEGER);
		close_object(&event);
	}
	buffer_add(object->out, "]");
}

static void put_profile(struct object *report, const struct query *query)
{
	const struct profile *profile = query_profile(query);
	const struct profile_event *event = query_profile_event(query);

	if (!event || profile->refusal) {
		const enum status missing =
			query_profile_absence(query) ? STATUS_UNSUPPORTED : STATUS_PENDING;

		put_value(report, "profile",
			  value_missing(profile && profile->refusal
						? refusal_status(profile->refusal)
						: missing),
			  UNIT_TEXT);
		return;
	}
	put_key(report, "profile");

	struct object object = open_object(report->out);
	put_text(&object, "event", event->name->chars);
	put_value(&object, "samples", value_of((double)query_profile_sum(query).samples),
		  UNIT_INTEGER);
	put_value(&object, "lost", value_of((double)profile->lost), UNIT_INTEGER);
	put_value(&object, "duration", value_of(seconds(profile->duration_ns)), UNIT_SECONDS);
	put_events(&object, profile);
	close_object(&object);
}

static double interval_s(const struct query *query)
{
	const struct snapshot *now = query->interval.now;

	if (query->period)
		return query->period->recorded_s;
	return seconds(query->interval.before ? now->time_ns - query->interval.before->time_ns
					      : now->profile->duration_ns);
}

void json_write(const struct report *report)
{
	const struct query *query = report->query;
	const struct table *table = &query->table;
	const struct snapshot *now = query->interval.now;
	struct object object = open_object(report->out);

	put_value(&object, "schema", value_of(JSON_SCHEMA), UNIT_INTEGER);
	put_time(&object, "time", now->wall_ns);
	put_value(&object, "interval", value_of(interval_s(query)), UNIT_SECONDS);
	put_hosts(&object, now);
	put_text(&object, "view", table->view->name);
	if (!query->spec->profile.file[0])
		put_system(&object, query);
	if (table->view->is_sampled)
		put_profile(&object, query);
	put_rows(&object, "rows", query, table, &table->rows, report->row_count);
	if (table->view->has_total)
		put_rows(&object, "totals", query, table, &table->totals, table->totals.count);
	if (table->view->adds_devices)
		put_rows(&object, "devices", query, &query->devices, &query->devices.rows,
			 query->devices.rows.count);
	put_notes(&object, query, report->row_count);
	put_key(&object, "findings");
	report_findings_json(&query->findings, report->out);
	close_object(&object);
	buffer_add(report->out, "\n");
}
