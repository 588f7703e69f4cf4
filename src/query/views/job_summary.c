/* A job's or a container's figures in a line of words, for the screen and for text. */
#include "proctop/derive/job_figures.h"
#include "proctop/model/job.h"
#include "proctop/query/cell.h"
#include "proctop/query/jobs.h"

static void add(struct job_summary *summary, const char *words, struct label figure,
		bool is_alarming)
{
	summary->parts[summary->count].words = words;
	summary->parts[summary->count].figure = figure;
	summary->parts[summary->count++].is_alarming = is_alarming;
}

enum prominence {
	PROMINENCE_ALARMING,
	PROMINENCE_USUAL,
	PROMINENCE_HARMLESS, /* it could be alarming, and is not */
	PROMINENCE_COUNT,
};

static enum prominence prominence_of(double number, double alarming)
{
	if (alarming <= 0)
		return PROMINENCE_USUAL;
	return number >= alarming ? PROMINENCE_ALARMING : PROMINENCE_HARMLESS;
}

struct job_summary job_summary_of(const struct query *query, const struct row *row)
{
	static const struct {
		const char *words;
		const char *column;
		double alarming; /* 0 for never */
	} lines[] = {
		{ "  OOM kills ", "oom_kills", 1 },
		{ "  throttled ", "cpu_throttled", 5 },
		{ "  peak PSS ", "pss_peak", 0 },
		{ "  NoShare ", "noshare", 0 },
		{ "  cache ", "mem_cache", 0 },
		{ "  CPU pressure ", "pressure_cpu", 50 },
		{ "  memory pressure ", "pressure_memory", 10 },
		{ "  I/O pressure ", "pressure_io", 20 },
	};
	struct job_summary summary = { 0 };

	for (enum prominence turn = 0; turn < PROMINENCE_COUNT; turn++) {
		for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
			const struct column *column =
				query_column(query, SUBJECT_TASK, lines[i].column);
			const struct value value = query_value(query, column, row);

			if (value_is_known(value) &&
			    prominence_of(value.number, lines[i].alarming) == turn)
				add(&summary, lines[i].words,
				    value_label_with_unit(value, column->unit, query->spec),
				    turn == PROMINENCE_ALARMING);
		}
	}
	return summary;
}

static bool has_limit(const struct entity *container, enum alloc_field limit)
{
	return entity_has(container, limit) ||
	       (limit == ALLOC_MEM_LIMIT && entity_has(container, ALLOC_MEM_HIGH));
}

bool container_figures(const struct query *query, struct value figures[CONTAINER_FIGURE_COUNT])
{
	static const struct {
		enum alloc_field field;
		enum alloc_field limit; /* without which it does not apply */
	} sources[CONTAINER_FIGURE_COUNT] = {
		[CONTAINER_CPU] = { ALLOC_CPU_TIME, ALLOC_QUOTA },
		[CONTAINER_CPU_ALLOC] = { ALLOC_CPUS, ALLOC_CPUS },
		[CONTAINER_THROTTLED] = { ALLOC_THROTTLED_PERIODS, ALLOC_QUOTA },
		[CONTAINER_CHARGED] = { ALLOC_MEM_CHARGED, ALLOC_MEM_LIMIT },
		[CONTAINER_CACHE] = { ALLOC_MEM_CACHE, ALLOC_MEM_LIMIT },
		[CONTAINER_LIMIT] = { ALLOC_MEM_LIMIT, ALLOC_MEM_LIMIT },
	};
	const struct entity *container = query->now ? snapshot_container(query->now) : NULL;

	for (size_t i = 0; container && i < CONTAINER_FIGURE_COUNT; i++)
		figures[i] =
			has_limit(container, sources[i].limit)
				? allocation_figure(&query->interval, container, sources[i].field)
				: value_missing(STATUS_NONE);
	return container != NULL;
}

static void describe_cpus(struct job_summary *summary, const struct value *figures,
			  const struct spec *spec)
{
	const struct label allowed = value_label(figures[CONTAINER_CPU_ALLOC], UNIT_COUNT, spec);
	struct value used = figures[CONTAINER_CPU];

	used.number /= 100;
	if (value_is_known(used))
		add(summary, "  CPUs ", value_label(used, UNIT_RATIO, spec), false);
	add(summary, value_is_known(used) ? " of " : "  CPUs ", allowed, false);
	if (figures[CONTAINER_THROTTLED].number > 0)
		add(summary, "  throttled ",
		    value_label_with_unit(figures[CONTAINER_THROTTLED], UNIT_PERCENT, spec), true);
}

static void describe_memory(struct job_summary *summary, const struct value *figures,
			    const struct spec *spec)
{
	const struct value charged = figures[CONTAINER_CHARGED];

	if (value_is_known(charged))
		add(summary, "  memory ", value_label(charged, UNIT_MEMORY, spec),
		    charged.number > 0.9 * figures[CONTAINER_LIMIT].number);
	add(summary, value_is_known(charged) ? " of " : "  memory limit ",
	    value_label(figures[CONTAINER_LIMIT], UNIT_MEMORY, spec), false);
	if (value_is_known(figures[CONTAINER_CACHE]))
		add(summary, "  cache ", value_label(figures[CONTAINER_CACHE], UNIT_MEMORY, spec),
		    false);
}

static struct job_summary describe(const struct value *figures, const struct spec *spec)
{
	struct job_summary summary = { 0 };

	if (value_is_known(figures[CONTAINER_CPU_ALLOC]))
		describe_cpus(&summary, figures, spec);
	if (value_is_known(figures[CONTAINER_LIMIT]))
		describe_memory(&summary, figures, spec);
	return summary;
}

struct job_summary job_summary_of_allocation(const struct query *query)
{
	static const char *const names[CONTAINER_FIGURE_COUNT] = {
#define AS_NAME(id, name, unit) name,
		CONTAINER_FIGURES(AS_NAME)
#undef AS_NAME
	};
	const member_array *listed = &query->table.listed;
	const struct row all = { ROW_TOTAL, listed->items, .member_count = listed->count };
	struct value figures[CONTAINER_FIGURE_COUNT];

	if (!query->spec->selection.jobs[0] || query->spec->view != VIEW_PROCESSES ||
	    !listed->count)
		return (struct job_summary){ 0 };
	for (size_t i = 0; i < CONTAINER_FIGURE_COUNT; i++)
		figures[i] = query_value(query, query_column(query, SUBJECT_TASK, names[i]), &all);
	return describe(figures, query->spec);
}

struct job_summary job_summary_of_container(const struct query *query)
{
	struct value figures[CONTAINER_FIGURE_COUNT];

	return container_figures(query, figures) ? describe(figures, query->spec)
						 : (struct job_summary){ 0 };
}
