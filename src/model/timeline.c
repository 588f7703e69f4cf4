#include "proctop/model/timeline.h"

#include "proctop/base/array.h"
#include "proctop/base/clock.h"

/* An interval that is both this long and four times the one before is a gap. */
#define LEAST_GAP_NS (2 * NS_PER_S)

/* Times come from files, so their difference may not fit. */
static int64_t distance_ns(int64_t from_ns, int64_t to_ns)
{
	return to_ns <= from_ns ? 0 : (int64_t)MIN((uint64_t)to_ns - (uint64_t)from_ns, INT64_MAX);
}

void timeline_init(struct timeline *timeline, int64_t first_ns, int64_t last_ns)
{
	*timeline = (struct timeline){
		.first_ns = first_ns,
		.last_ns = MAX(first_ns, last_ns),
		.bin_ns = distance_ns(first_ns, last_ns) / TIMELINE_BINS + 1,
		.share_read = 1,
	};
}

static void merge(struct timeline_bin *into, struct timeline_bin bin)
{
	into->cpu_sum += bin.cpu_sum;
	into->cpu_count += bin.cpu_count;
	into->memory_peak = MAX(into->memory_peak, bin.memory_peak);
	into->has_memory |= bin.has_memory;
	into->has_samples |= bin.has_samples;
	into->has_findings |= bin.has_findings;
	into->closes_job |= bin.closes_job;
	into->follows_gap |= bin.follows_gap;
}

static int64_t bin_at(const struct timeline *timeline, int64_t wall_ns)
{
	return distance_ns(timeline->first_ns, wall_ns) / timeline->bin_ns;
}

static void double_bins(struct timeline *timeline)
{
	for (size_t i = 1; i < TIMELINE_BINS; i++) {
		const struct timeline_bin bin = timeline->bins[i];

		timeline->bins[i] = (struct timeline_bin){ 0 };
		merge(&timeline->bins[i / 2], bin);
	}
	timeline->bin_ns *= 2;
}

static struct timeline_bin bin_of(struct frame_summary frame_summary)
{
	const bool has_cpu = frame_summary.cpu_percent != FRAME_SUMMARY_UNKNOWN;
	const bool has_memory = frame_summary.memory_percent != FRAME_SUMMARY_UNKNOWN;

	return (struct timeline_bin){
		.cpu_sum = has_cpu ? (float)frame_summary.cpu_percent : 0,
		.cpu_count = has_cpu,
		.memory_peak = has_memory ? (float)frame_summary.memory_percent : 0,
		.has_memory = has_memory,
		.has_samples = true,
		.closes_job = frame_summary.closes_job,
		.has_findings =
			frame_summary.findings && frame_summary.findings != FRAME_SUMMARY_UNKNOWN,
	};
}

void timeline_add(struct timeline *timeline, struct timeline_pen *pen, int64_t wall_ns,
		  struct frame_summary frame_summary, bool follows_break)
{
	timeline_add_bin(timeline, pen, wall_ns, bin_of(frame_summary), follows_break);
}

void timeline_add_bin(struct timeline *timeline, struct timeline_pen *pen, int64_t wall_ns,
		      struct timeline_bin bin, bool follows_break)
{
	const int64_t interval_ns = pen->wall_ns ? distance_ns(pen->wall_ns, wall_ns) : 0;
	const bool is_late = pen->interval_ns && interval_ns > LEAST_GAP_NS &&
			     interval_ns / 4 > pen->interval_ns;
	const bool follows_gap = pen->wall_ns && (follows_break || is_late);

	while (bin_at(timeline, wall_ns) >= TIMELINE_BINS)
		double_bins(timeline);
	timeline->last_ns = MAX(timeline->last_ns, wall_ns);

	/* A sample's figures are those of the interval that it ends. */
	const int64_t last = bin_at(timeline, wall_ns);
	const int64_t first =
		interval_ns && !follows_gap ? bin_at(timeline, pen->wall_ns) + 1 : last;
	merge(&timeline->bins[last], bin);
	bin.closes_job = false; /* an event has one place */
	for (int64_t i = first; i < last; i++)
		merge(&timeline->bins[i], bin);
	timeline->bins[last].follows_gap |= follows_gap;
	*pen = (struct timeline_pen){ wall_ns, follows_break ? 0 : interval_ns };
}

static size_t bins_in_use(const struct timeline *timeline)
{
	return (size_t)bin_at(timeline, timeline->last_ns) + 1;
}

/* Rounded up, so that timeline_cell_at() agrees. */
static size_t first_bin(const struct timeline *timeline, size_t cell, size_t cells)
{
	return MIN((cell * bins_in_use(timeline) + cells - 1) / cells, bins_in_use(timeline));
}

struct timeline_bin timeline_cell(const struct timeline *timeline, size_t cell, size_t cells)
{
	const size_t end = first_bin(timeline, cell + 1, cells);
	struct timeline_bin sum = { 0 };

	for (size_t i = MIN(first_bin(timeline, cell, cells), end - 1); i < end; i++)
		merge(&sum, timeline->bins[i]);
	return sum;
}

size_t timeline_cell_at(const struct timeline *timeline, int64_t wall_ns, size_t cells)
{
	const size_t bin = (size_t)bin_at(timeline, MIN(wall_ns, timeline->last_ns));

	return bin * cells / bins_in_use(timeline);
}

int64_t timeline_cell_start(const struct timeline *timeline, size_t cell, size_t cells)
{
	const size_t bin = MIN(first_bin(timeline, cell, cells), bins_in_use(timeline) - 1);

	return timeline->first_ns + (int64_t)bin * timeline->bin_ns;
}
