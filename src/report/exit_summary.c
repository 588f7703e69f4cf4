#include "proctop/report/exit_summary.h"

#include <math.h>
#include <string.h>

#include "json_object.h"
#include "proctop/base/clock.h"
#include "proctop/query/cell.h"
#include "report/gpu_json.h"

enum {
	TITLE_CELLS = 12,
	LINE_CELLS = 79,
	FINDINGS_SHOWN = 6,
};

struct summary_page {
	const struct exit_summary *run;
	struct buffer *out;
	struct buffer line;
};

/* The kernel takes the counters off a setuid program without a word, but their time then stops. */
static bool has_lost_counters(const struct exit_summary *run)
{
	double counted_s = -1;

	for (size_t i = 0; run->events && i < run->events->count; i++)
		if (status_is_known(run->counts[i].status))
			counted_s = fmax(counted_s, seconds((int64_t)run->counts[i].enabled_ns));
	return counted_s >= 0 && run->outcome->has_run && !run->spec->selection.cpus.count &&
	       usage_outruns_counters(run->usage, run->outcome, counted_s);
}

/* For an event that perf refuses to this user: the same count, from the kernel's totals. */
static struct value total_for(const struct exit_summary *run, const struct event *event)
{
	const struct value *totals = run->verdict.totals;
	/* The context switches of processes that still run are not known. */
	const bool is_whole =
		value_is_known(run->verdict.running) && run->verdict.running.number == 0;
	const struct {
		const char *event;
		struct value total;
	} same[] = {
		{ "context-switches",
		  { .number = run->outcome->context_switches,
		    .status = is_whole ? STATUS_OK : STATUS_PARTIAL } },
		{ "page-faults", value_plus(totals[USED_MINOR_FAULTS], totals[USED_MAJOR_FAULTS]) },
		{ "minor-faults", totals[USED_MINOR_FAULTS] },
		{ "major-faults", totals[USED_MAJOR_FAULTS] },
		{ "task-clock", totals[USED_CPU] },
		{ "cpu-clock", totals[USED_CPU] },
	};

	for (size_t i = 0;
	     i < ARRAY_SIZE(same) && !event->modes && !run->spec->selection.cpus.count; i++)
		if (strcmp(event->base, same[i].event) == 0)
			return same[i].total;
	return value_missing(STATUS_NONE);
}

static struct value count_of(const struct exit_summary *run, size_t index)
{
	const struct event_count *count = &run->counts[index];
	const bool is_cut_short = status_is_known(count->status) && has_lost_counters(run);
	const struct value total = total_for(run, &run->events->events[index]);

	if (!status_is_known(count->status) && value_is_known(total))
		return total;
	return (struct value){ .number = count->count,
			       .status = is_cut_short ? STATUS_PARTIAL : count->status };
}

static void end_line(struct summary_page *page, const char *title)
{
	const enum charset charset = page->run->spec->charset;

	for (struct span rest = buffer_span(&page->line); rest.length; title = "") {
		const struct span part = utf8_wrap(&rest, LINE_CELLS - TITLE_CELLS, charset);

		buffer_printf(page->out, "  %-*s", TITLE_CELLS - 2, title);
		buffer_add_shown(page->out, part, charset);
		buffer_add(page->out, "\n");
	}
	page->line.length = 0;
}

static void add(struct summary_page *page, const char *words, struct value value, enum unit unit)
{
	buffer_add(&page->line, words);
	buffer_add(&page->line, (unit == UNIT_SECONDS ? run_time_label(value, page->run->spec)
						      : value_label(value, unit, page->run->spec))
					.text);
}

static void add_total(struct summary_page *page, const char *words, enum used used, enum unit unit)
{
	add(page, words, page->run->verdict.totals[used], unit);
}

static void write_heading(struct summary_page *page)
{
	const struct outcome *outcome = page->run->outcome;
	char name[200];

	utf8_clean(span_of(basename(page->run->command)), name, sizeof name);
	if (outcome->signal)
		buffer_printf(&page->line, "was ended by signal %d (%s)", outcome->signal,
			      strsignal(outcome->signal));
	else
		buffer_printf(&page->line, "exited with status %d", outcome->status);
	add(page, " after ", value_of(seconds(outcome->elapsed_ns)), UNIT_SECONDS);
	buffer_printf(page->out, "proctop: %s %s\n", name, buffer_string(&page->line));
	page->line.length = 0;
}

static void write_cpu(struct summary_page *page)
{
	add_total(page, "", USED_CPU, UNIT_SECONDS);
	add_total(page, " (user ", USED_USER, UNIT_SECONDS);
	add_total(page, ", system ", USED_SYSTEM, UNIT_SECONDS);
	add(page, "): ", page->run->verdict.cpus_mean, UNIT_RATIO);
	buffer_add(&page->line, " CPUs");
	if (value_is_known(page->run->verdict.cpus_peak))
		add(page, ", peak ", page->run->verdict.cpus_peak, UNIT_RATIO);
	end_line(page, "CPU");
}

static void write_memory(struct summary_page *page)
{
	if (page->run->verdict.pss_peak.status == STATUS_PENDING)
		buffer_add(&page->line, "peak PSS not sampled");
	else
		add(page, "peak PSS ", page->run->verdict.pss_peak, UNIT_MEMORY);
	if (page->run->verdict.pss_peak.status == STATUS_PARTIAL)
		add(page, " up to ", value_of(page->run->verdict.pss_peak_bound), UNIT_MEMORY);
	add(page, ", peak RSS ", page->run->verdict.rss_peak, UNIT_MEMORY);
	add(page, ", largest process ", value_of(page->run->verdict.largest_rss), UNIT_MEMORY);
	end_line(page, "Memory");
	add_total(page, "minor ", USED_MINOR_FAULTS, UNIT_COUNT);
	add_total(page, ", major ", USED_MAJOR_FAULTS, UNIT_COUNT);
	end_line(page, "Faults");
}

static void write_gpus(struct summary_page *page)
{
	const struct gpu_verdict *gpus = &page->run->verdict.gpus;

	if (!gpus->is_relevant)
		return;
	add(page, "used ", gpus->used, UNIT_INTEGER);
	if (value_is_known(gpus->allocated))
		add(page, " of ", gpus->allocated, UNIT_INTEGER);
	add(page, ", busy on average ", gpus->busy, UNIT_RATIO);
	add(page, ", peak memory ", gpus->mem_peak, UNIT_MEMORY);
	end_line(page, "GPUs");
}

/* One task of several does not know how many the node needs. */
static struct value gpus_to_ask_for(const struct exit_summary *run)
{
	return run->verdict.gpus.is_relevant && run->place.tasks_on_node <= 1 &&
			       !run->verdict.need.doubt
		       ? run->verdict.gpus.to_ask_for
		       : value_missing(STATUS_UNSUPPORTED);
}

static void write_io(struct summary_page *page)
{
	add_total(page, "read ", USED_READ, UNIT_BYTES);
	add_total(page, ", written ", USED_WRITE, UNIT_BYTES);
	add_total(page, "; from disk ", USED_DISK_READ, UNIT_BYTES);
	add_total(page, ", to disk ", USED_DISK_WRITE, UNIT_BYTES);
	end_line(page, "I/O");
}

static void write_counters(struct summary_page *page)
{
	const struct exit_summary *run = page->run;
	refusal_set refusals = 0;

	for (size_t i = 0; run->events && i < run->events->count; i++) {
		const struct event *event = &run->events->events[i];

		buffer_printf(&page->line, "%s%s", i ? ", " : "", event->name);
		add(page, "=", count_of(run, i),
		    strcmp(event->unit, "s") == 0 ? UNIT_SECONDS : UNIT_COUNT);
		if (status_is_known(run->counts[i].status) || !value_is_known(count_of(run, i)))
			refusals |= REFUSAL_BIT(run->counts[i].refusal);
	}
	end_line(page, "Counters");
	if (has_lost_counters(run))
		buffer_add(&page->line,
			   "not all was counted: the kernel takes counters off a program "
			   "that is setuid or has file capabilities");
	end_line(page, "");
	for (enum refusal refusal = REFUSAL_NONE + 1; refusal < REFUSAL_COUNT; refusal++) {
		if (refusals & REFUSAL_BIT(refusal)) {
			buffer_add(&page->line, refusal_text(refusal));
			end_line(page, "");
		}
	}
}

static void write_findings(struct summary_page *page)
{
	const finding_array *findings = &page->run->usage->findings;

	for (size_t i = 0; i < MIN(findings->count, FINDINGS_SHOWN); i++) {
		buffer_add(&page->line, findings->items[i].text);
		end_line(page, "Finding");
	}
	if (findings->count > FINDINGS_SHOWN)
		buffer_printf(&page->line, "and %zu more, which --summary FILE lists",
			      findings->count - FINDINGS_SHOWN);
	end_line(page, "");
}

static void write_left(struct summary_page *page)
{
	const double running = page->run->verdict.running.number;

	if (running > 0)
		buffer_printf(&page->line, "%.0f %s, counted up to now", running,
			      running == 1 ? "process that still runs"
					   : "processes that still run");
	end_line(page, "Left");
}

/* The string lasts as long as `out`. */
static const char *explain(const struct exit_summary *run, enum doubt doubt, struct buffer *out)
{
	buffer_printf(out, "%s%s", doubt == DOUBT_LAUNCHER ? run->usage->launcher : "",
		      doubt_reason(doubt));
	return buffer_string(out);
}

static void add_limit(struct summary_page *page, const char *words, double bytes)
{
	buffer_printf(&page->line, "%s%s", words, memory_limit_label(bytes).text);
}

static void write_advice(struct summary_page *page, const struct need *need)
{
	const struct site_rules site = page->run->site;
	const struct task_place place = page->run->place;
	const double by_rss = need_rss_limit(need, site);

	buffer_printf(&page->line, "--cpus-per-task=%.0f", need->cpus);
	add_limit(page, " --mem=", need_memory_limit(need, site));
	if (value_is_known(gpus_to_ask_for(page->run)))
		buffer_printf(&page->line, " --gres=gpu:%.0f", gpus_to_ask_for(page->run).number);
	if (place.tasks_on_node > 1)
		buffer_printf(&page->line, ", for this node's %u tasks", place.tasks_on_node);
	end_line(page, "Would fit");
	if (by_rss > 0)
		add_limit(page, "where Slurm kills by summed RSS (OverMemoryKill): --mem=", by_rss);
	else if (site.measure == MEASURE_RSS || site.measure == MEASURE_NOSHARE)
		buffer_add(&page->line,
			   "this Slurm counts forked and shared pages in each process");
	end_line(page, "");
	if (place.tasks > place.tasks_on_node)
		buffer_add(&page->line, "each node of the step has such a line: take the largest");
	end_line(page, "");
}

/* --mem is for a whole node, so one task's figure must not look like it. */
static void write_fit(struct summary_page *page)
{
	const struct exit_summary *run = page->run;
	const struct need *own = &run->verdict.need;
	const enum doubt doubt =
		own->doubt || !run->has_node_need ? own->doubt : run->node_need.doubt;

	if (doubt) {
		buffer_add(&page->line, "none: ");
		explain(run, doubt, &page->line);
		end_line(page, "Advice");
	} else if (run->has_node_need) {
		write_advice(page, &run->node_need);
	} else {
		add_limit(page, "needs ", need_memory_limit(own, run->site));
		buffer_printf(&page->line,
			      "; the last of this node's %u tasks to end gives the advice for all",
			      run->place.tasks_on_node);
		end_line(page, "This task");
	}
}

void exit_summary_write_text(const struct exit_summary *run, struct buffer *out)
{
	struct summary_page page = { run, out, { 0 } };

	write_heading(&page);
	write_cpu(&page);
	write_memory(&page);
	write_gpus(&page);
	write_io(&page);
	write_counters(&page);
	write_findings(&page);
	write_left(&page);
	write_fit(&page);
	out->failed |= page.line.failed;
	buffer_free(&page.line);
}

static void put_events(struct object *summary, const struct exit_summary *run)
{
	put_key(summary, "events");

	struct object events = open_object(summary->out);
	for (size_t i = 0; run->events && i < run->events->count; i++)
		put_value(&events, run->events->events[i].name, count_of(run, i), UNIT_COUNT);
	/* Every key here is an event, so their statuses go with the summary's own. */
	if (events.statuses.length)
		buffer_printf(&summary->statuses, "%s%s", summary->statuses.length ? ", " : "",
			      buffer_string(&events.statuses));
	events.statuses.length = 0;
	close_object(&events);
}

static struct value advised(const struct need *need, double number)
{
	return need->doubt ? value_missing(STATUS_UNSUPPORTED) : value_of(number);
}

static void put_fit(struct object *object, const struct exit_summary *run, const struct need *need)
{
	static const char *const measures[] = { [MEASURE_UNKNOWN] = "unknown",
						[MEASURE_CHARGE] = "charge",
						[MEASURE_RSS] = "rss",
						[MEASURE_NOSHARE] = "noshare" };
	const struct site_rules by_rss = { .measure = MEASURE_RSS };
	struct buffer reason = { 0 };

	put_value(object, "fit_cpus", advised(need, need->cpus), UNIT_INTEGER);
	put_value(object, "fit_mem", advised(need, need_memory_limit(need, run->site)),
		  UNIT_MEMORY);
	put_value(object, "fit_mem_rss", advised(need, need_memory_limit(need, by_rss)),
		  UNIT_MEMORY);
	put_text(object, "fit_measure", measures[run->site.measure]);
	if (need->doubt)
		put_text(object, "no_advice", explain(run, need->doubt, &reason));
	object->out->failed |= reason.failed;
	buffer_free(&reason);
}

static void put_place(struct object *summary, const struct exit_summary *run)
{
	if (!run->place.tasks)
		return;
	put_value(summary, "task", value_of(run->place.rank), UNIT_INTEGER);
	put_value(summary, "tasks", value_of(run->place.tasks), UNIT_INTEGER);
	if (!run->has_node_need)
		return;
	put_key(summary, "node");

	struct object node = open_object(summary->out);
	put_value(&node, "task_count", value_of(run->place.tasks_on_node), UNIT_INTEGER);
	put_fit(&node, run, &run->node_need);
	close_object(&node);
}

void exit_summary_write_json(const struct exit_summary *run, struct buffer *out)
{
	const struct outcome *outcome = run->outcome;
	const struct verdict verdict = run->verdict;
	struct object summary = open_object(out);

	put_value(&summary, "schema", value_of(JSON_SCHEMA), UNIT_INTEGER);
	put_value(&summary, "exit_status", value_of(outcome->status), UNIT_INTEGER);
	put_value(&summary, "elapsed", value_of(seconds(outcome->elapsed_ns)), UNIT_SECONDS);
	for (enum used used = 0; used < USED_COUNT; used++)
		put_value(&summary, used_name(used), verdict.totals[used], UNIT_COUNT);
	put_value(&summary, "cpus_mean", verdict.cpus_mean, UNIT_RATIO);
	put_value(&summary, "cpus_peak", verdict.cpus_peak, UNIT_RATIO);
	put_value(&summary, "rss_peak", verdict.rss_peak, UNIT_MEMORY);
	put_value(&summary, "pss_peak", verdict.pss_peak, UNIT_MEMORY);
	put_value(&summary, "pss_peak_max", value_of(verdict.pss_peak_bound), UNIT_MEMORY);
	put_value(&summary, "rss_largest", value_of(verdict.largest_rss), UNIT_MEMORY);
	put_gpus(&summary, &verdict.gpus, gpus_to_ask_for(run));
	put_fit(&summary, run, &verdict.need);
	put_place(&summary, run);
	put_value(&summary, "left_running", verdict.running, UNIT_INTEGER);
	put_events(&summary, run);
	put_key(&summary, "findings");
	report_findings_json(&run->usage->findings, out);
	close_object(&summary);
	buffer_add(out, "\n");
}
