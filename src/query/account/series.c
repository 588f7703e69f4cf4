#include "proctop/query/series.h"

#include "proctop/base/array.h"
#include "proctop/base/clock.h"

#define FIRST_BIN_NS (5 * NS_PER_MS)
/* A value that is higher by no more than this share is the same peak. */
#define ROUNDING 1e-6

static void widen_bins(struct time_series *series)
{
	for (size_t i = 0; i < SERIES_BINS / 2; i++) {
		const struct series_bin a = series->bins[2 * i];
		const struct series_bin b = series->bins[2 * i + 1];

		series->bins[i] = (struct series_bin){ a.sum + b.sum, a.covered_s + b.covered_s,
						       MAX(a.peak, b.peak) };
	}
	for (size_t i = SERIES_BINS / 2; i < SERIES_BINS; i++)
		series->bins[i] = (struct series_bin){ 0 };
	series->bin_ns *= 2;
}

void series_add(struct time_series *series, int64_t from_ns, int64_t to_ns, struct value value)
{
	if (value.status >= STATUS_PARTIAL && value.status != STATUS_NONE &&
	    (value.status != STATUS_PENDING || !series->bin_count))
		series->missing = status_worse(series->missing, value.status);
	if (!value_is_known(value) || to_ns <= from_ns)
		return;
	if (!series->bin_count) {
		series->origin_ns = from_ns;
		series->bin_ns = FIRST_BIN_NS;
		series->missing = series->missing == STATUS_PENDING ? STATUS_OK : series->missing;
	}
	if (!series->bin_count || value.number > series->peak * (1 + ROUNDING))
		series->peak_ns = to_ns;
	series->peak = MAX(series->peak, value.number);

	const int64_t start = MAX(from_ns - series->origin_ns, 0);
	const int64_t end = MAX(to_ns - series->origin_ns, start + 1);
	while ((end - 1) / series->bin_ns >= SERIES_BINS)
		widen_bins(series);
	series->bin_count = (size_t)((end - 1) / series->bin_ns) + 1;
	series->end_ns = to_ns;
	for (size_t i = (size_t)(start / series->bin_ns); i < series->bin_count; i++) {
		struct series_bin *bin = &series->bins[i];
		const int64_t left = (int64_t)i * series->bin_ns;
		const double covered_s =
			seconds(MIN(end - left, series->bin_ns) - MAX(start - left, 0));

		bin->sum += value.number * covered_s;
		bin->covered_s += covered_s;
		bin->peak = MAX(bin->peak, value.number);
	}
}

static struct value marked(const struct time_series *series, double number)
{
	if (!series->bin_count)
		return value_missing(series->missing ? status_worse(series->missing, STATUS_PENDING)
						     : STATUS_NONE);
	return (struct value){ .number = number,
			       .status = series->missing ? STATUS_PARTIAL : STATUS_OK };
}

struct value series_peak(const struct time_series *series)
{
	return marked(series, series->peak);
}

struct value series_mean(const struct time_series *series)
{
	double sum = 0;
	double covered_s = 0;

	for (size_t i = 0; i < series->bin_count; i++) {
		sum += series->bins[i].sum;
		covered_s += series->bins[i].covered_s;
	}
	return marked(series, covered_s > 0 ? sum / covered_s : 0);
}
