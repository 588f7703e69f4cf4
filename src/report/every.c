#include "every.h"

#include <errno.h>

#include "proctop/query/period.h"

struct every {
	struct sink sink;
	struct sink *printer;
	const struct report_options *options;
	struct period *period;
	bool has_samples;
	int64_t end_wall_ns; /* of this period */
	uint64_t printed;
};

static int print_period(struct every *every)
{
	const struct query *query = period_conclude(every->period);
	const int result =
		query ? every->printer->take(every->printer, query, every->printed++ == 0)
		      : -ENOMEM;

	period_clear(every->period);
	every->has_samples = false;
	/* The loop would count samples, not reports. */
	return result == 0 && every->printed == every->options->iterations ? -ECANCELED : result;
}

/* The periods count from the first sample, and an interval belongs to the one that has its middle.
 */
static int take(struct sink *sink, const struct query *query, bool is_first)
{
	struct every *every = CONTAINER_OF(sink, struct every, sink);
	const int64_t length_ns = every->options->every_ns;
	const int64_t interval_ns = query->now->time_ns - query->before->time_ns;
	const int64_t middle_ns = query->now->wall_ns - interval_ns / 2;

	if (is_first)
		every->end_wall_ns = query->now->wall_ns - interval_ns + length_ns;
	if (middle_ns >= every->end_wall_ns) {
		const int result = every->has_samples ? print_period(every) : 0;

		if (result < 0)
			return result;
		every->end_wall_ns +=
			((middle_ns - every->end_wall_ns) / length_ns + 1) * length_ns;
	}
	every->has_samples = true;
	return period_add(every->period, query);
}

int every_run(struct query *query, struct source *source, const struct report_options *options,
	      struct sink *sink, struct error *error)
{
	struct every every = { .sink = { .take = take, .fd = sink->fd },
			       .printer = sink,
			       .options = options,
			       .period = period_new(query) };
	struct report_options to_the_end = *options;

	if (!every.period)
		return error_from(error, ENOMEM);
	to_the_end.iterations = 0;

	int result = batch_loop_run(query, source, &to_the_end, &every.sink, error);
	if (result == 0 && every.has_samples && (result = print_period(&every)) < 0)
		error_set(error, "cannot write the report: %s", error_name(result));
	period_free(every.period);
	return result == -ECANCELED || result == -EPIPE ? 0 : result;
}
