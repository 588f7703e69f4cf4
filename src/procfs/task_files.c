#include "proctop/procfs/task_files.h"

#include <string.h>
#include <unistd.h>

#include "proctop/base/array.h"
#include "proctop/base/clock.h"
#include "proctop/procfs/cgroup_files.h"

/* Far above any real figure, and low enough that sums of a few cannot overflow. */
#define LARGEST_FIGURE (INT64_C(1) << 60)

static int64_t product(int64_t count, int64_t unit)
{
	return CLAMP(count, 0, LARGEST_FIGURE / unit) * unit;
}

static int64_t figure(uint64_t number)
{
	return (int64_t)MIN(number, (uint64_t)LARGEST_FIGURE);
}

struct kernel_units kernel_units(void)
{
	return (struct kernel_units){ NS_PER_S / sysconf(_SC_CLK_TCK), sysconf(_SC_PAGESIZE) };
}

int64_t ticks_to_ns(int64_t ticks, struct kernel_units units)
{
	return product(ticks, units.tick_ns);
}

/* Takes " -12" from `rest`. The forty numbers of `stat` are most of all that is parsed. */
static bool take_stat_number(struct span *rest, int64_t *number)
{
	const char *end = rest->at + rest->length;
	const char *at = rest->at;
	uint64_t size = 0;

	while (at < end && *at == ' ')
		at++;

	const bool negative = at < end && *at == '-';
	const char *digits = at += negative;
	for (; at < end && *at >= '0' && *at <= '9'; at++)
		if (__builtin_mul_overflow(size, 10, &size) ||
		    __builtin_add_overflow(size, *at - '0', &size))
			return false;
	if (at == digits || (at < end && *at != ' ' && *at != '\n'))
		return false;
	*number = negative ? -figure(size) : figure(size);
	*rest = (struct span){ at, (size_t)(end - at) };
	return true;
}

bool stat_parse(struct span text, struct task_stat *stat)
{
	if (!text.length)
		return false;

	/* A name may hold anything, so it runs from the first '(' to the last ')'. */
	const char *open = memchr(text.at, '(', text.length);
	const char *close = memrchr(text.at, ')', text.length);
	if (!open || !close || close < open)
		return false;

	struct span rest = span_after(text, (size_t)(close + 1 - text.at));
	const struct span state = span_word(&rest);
	if (state.length != 1 || (state.at[0] | 0x20) < 'a' || (state.at[0] | 0x20) > 'z')
		return false;

	*stat = (struct task_stat){ .name = { open + 1, (size_t)(close - open - 1) },
				    .state = state.at[0],
				    .last = STAT_PPID - 1 };
	while (stat->last < STAT_BLKIO_TICKS && take_stat_number(&rest, &stat->at[stat->last + 1]))
		stat->last++;
	return stat->last >= STAT_RSS;
}

bool stat_wait_status(struct span text, int *wait_status)
{
	enum {
		AFTER_NAME = 3,
		WCHAN = 35,
		EXIT_CODE = 52
	};
	const char *name_end = text.length ? memrchr(text.at, ')', text.length) : NULL;
	struct span rest =
		span_after(text, name_end ? (size_t)(name_end - text.at) + 1 : text.length);
	bool may_look = false;
	int64_t code;

	for (int position = AFTER_NAME; position < EXIT_CODE; position++)
		may_look |= !span_is(span_word(&rest), "0") && position == WCHAN;
	if (!span_to_i64(span_word(&rest), &code))
		return false;
	*wait_status = (int)(code & UINT16_MAX);
	return may_look || code != 0;
}

int64_t stat_reaped_faults(const struct task_stat *stat)
{
	return stat->at[STAT_CMINFLT] + stat->at[STAT_CMAJFLT];
}

void stat_store(const struct task_stat *stat, struct kernel_units units, struct task *draft)
{
	const int64_t *at = stat->at;

	task_set(draft, FIELD_STATE, stat->state);
	task_set(draft, FIELD_PPID, at[STAT_PPID]);
	task_set(draft, FIELD_SESSION, at[STAT_SESSION]);
	task_set(draft, FIELD_FLAGS, at[STAT_FLAGS]);
	task_set(draft, FIELD_NICE, at[STAT_NICE]);
	task_set(draft, FIELD_PRIORITY, at[STAT_PRIORITY]);
	task_set(draft, FIELD_THREADS, at[STAT_THREADS]);
	task_set(draft, FIELD_MINOR_FAULTS, at[STAT_MINFLT]);
	task_set(draft, FIELD_MAJOR_FAULTS, at[STAT_MAJFLT]);
	task_set(draft, FIELD_REAPED_FAULTS, stat_reaped_faults(stat));
	task_set(draft, FIELD_USER_TIME, ticks_to_ns(at[STAT_UTIME], units));
	task_set(draft, FIELD_SYSTEM_TIME, ticks_to_ns(at[STAT_STIME], units));
	task_set(draft, FIELD_REAPED_TIME, ticks_to_ns(at[STAT_CUTIME] + at[STAT_CSTIME], units));
	task_set(draft, FIELD_VSIZE, at[STAT_VSIZE]);
	task_set(draft, FIELD_RSS, product(at[STAT_RSS], units.page_bytes));
	if (stat->last >= STAT_PROCESSOR)
		task_set(draft, FIELD_LAST_CPU, at[STAT_PROCESSOR]);
}

bool statm_store(struct span text, struct kernel_units units, struct task *draft)
{
	enum {
		SIZE,
		RESIDENT,
		SHARED,
		WANTED
	};
	uint64_t pages[WANTED];

	if (span_numbers(&text, pages, WANTED) != WANTED)
		return false;
	/* The RSS of `stat` leaves out per-CPU batches; on newer kernels this one is exact. */
	task_set(draft, FIELD_RSS, product(figure(pages[RESIDENT]), units.page_bytes));
	task_set(draft, FIELD_NOSHARE,
		 product(figure(pages[RESIDENT]) - figure(pages[SHARED]), units.page_bytes));
	return true;
}

bool keyed_find(struct span text, const char *key, struct span *value)
{
	while (text.length) {
		struct span line = span_cut(&text, '\n');

		if (span_strip_prefix(&line, key) && span_strip_prefix(&line, ":")) {
			*value = span_trim(line);
			return true;
		}
	}
	return false;
}

bool keyed_number(struct span value, int64_t *number)
{
	uint64_t count;

	if (!span_to_u64(span_word(&value), &count))
		return false;
	*number = product(figure(count), span_is(span_word(&value), "kB") ? 1024 : 1);
	return true;
}

static void store_size(struct span text, const char *key, enum field field, struct task *draft)
{
	struct span value;
	int64_t size;

	if (keyed_find(text, key, &value) && keyed_number(value, &size))
		task_set(draft, field, size);
	else if (!task_has_memory(draft) && (field == FIELD_SWAP || field == FIELD_HUGETLB))
		task_set(draft, field, 0);
}

void status_store_sizes(struct span text, struct task *draft)
{
	store_size(text, "VmSwap", FIELD_SWAP, draft);
	store_size(text, "RssFile", FIELD_RSS_FILE, draft);
	store_size(text, "VmData", FIELD_DATA, draft);
	store_size(text, "HugetlbPages", FIELD_HUGETLB, draft);
	store_size(text, "VmHWM", FIELD_RSS_PEAK, draft);
}

/* False where the limit is not set. */
static bool soft_limit(struct span text, const char *name, uint64_t *soft)
{
	while (text.length) {
		struct span line = span_cut(&text, '\n');

		if (span_strip_prefix(&line, name))
			return span_to_u64(span_word(&line), soft);
	}
	return false;
}

static void store_limit(struct span text, const char *name, enum field field, struct task *draft)
{
	uint64_t soft;

	if (soft_limit(text, name, &soft))
		task_set(draft, field, figure(soft));
	else
		bits_put(draft->known, field, false);
}

void limits_store(struct span text, struct task *draft)
{
	store_limit(text, "Max address space", FIELD_VSIZE_LIMIT, draft);
	store_limit(text, "Max data size", FIELD_DATA_LIMIT, draft);
}

bool limits_resident_set(struct span text, uint64_t *bytes)
{
	return soft_limit(text, "Max resident set", bytes) && *bytes;
}

bool status_effective_uid(struct span text, int64_t *uid)
{
	struct span value;
	uint64_t uids[2];

	if (!keyed_find(text, "Uid", &value) || span_numbers(&value, uids, 2) != 2)
		return false;
	*uid = figure(uids[1]);
	return true;
}

unsigned io_parse(struct span text, int64_t counts[IO_COUNTER_COUNT])
{
	static const char *const keys[IO_COUNTER_COUNT] = {
		[IO_READ] = "rchar",	       [IO_WRITE] = "wchar",
		[IO_READ_OPS] = "syscr",       [IO_WRITE_OPS] = "syscw",
		[IO_DISK_READ] = "read_bytes", [IO_DISK_WRITE] = "write_bytes",
	};
	unsigned present = 0;

	for (unsigned i = 0; i < IO_COUNTER_COUNT; i++) {
		struct span value;

		counts[i] = 0;
		if (keyed_find(text, keys[i], &value) && keyed_number(value, &counts[i]))
			present |= 1U << i;
	}
	return present;
}

bool schedstat_parse(struct span text, struct schedstat *schedstat)
{
	uint64_t numbers[3];

	/* A kernel that does not keep these prints three zeros. */
	if (span_numbers(&text, numbers, 3) != 3 || !(numbers[0] | numbers[1] | numbers[2]))
		return false;
	*schedstat = (struct schedstat){ figure(numbers[0]), figure(numbers[1]) };
	return true;
}

/* Limits on memory say most about what a task belongs to; the root says nothing. */
static int hierarchy_rank(struct cgroup_line line)
{
	if (span_is(line.path, "/"))
		return 1;
	if (cgroup_line_is_of(line, HIERARCHY_MEMORY))
		return 5;
	if (cgroup_line_is_of(line, HIERARCHY_UNIFIED))
		return 4;
	return span_is(line.controllers, "name=systemd") ? 3 : 2;
}

struct span cgroup_join_paths(struct span text, char *out, size_t size)
{
	struct span last = span_of("");
	size_t length = 0;

	for (struct cgroup_line line; cgroup_next_line(&text, &line);) {
		const struct span path = line.path;

		if (path.length < 2 || length + path.length >= size || span_equals(path, last))
			continue;
		memcpy(out + length, path.at, path.length);
		length += path.length;
		out[length++] = '/';
		last = path;
	}
	return (struct span){ out, length };
}

bool cgroup_parse(struct span text, struct span *path)
{
	int best = 0;

	for (struct cgroup_line line; cgroup_next_line(&text, &line);) {
		if (hierarchy_rank(line) <= best)
			continue;
		best = hierarchy_rank(line);
		*path = line.path;
	}
	return best > 0;
}

struct span cmdline_join(char *bytes, size_t length)
{
	/* Programs that rewrite their title pad it with NULs or spaces. */
	while (length && (bytes[length - 1] == '\0' || bytes[length - 1] == ' '))
		length--;
	for (size_t i = 0; i < length; i++)
		if (bytes[i] == '\0')
			bytes[i] = ' ';
	return (struct span){ bytes, length };
}

struct span environ_find(struct span environment, const char *start)
{
	while (environment.length) {
		struct span value = span_cut(&environment, '\0');

		if (span_strip_prefix(&value, start))
			return value;
	}
	return span_of("");
}
