#include "proctop/procfs/taskstats.h"

#include <errno.h>
#include <linux/genetlink.h>
#include <linux/taskstats.h>
#include <string.h>

#include "proctop/base/array.h"
#include "proctop/base/bytes.h"
#include "proctop/base/clock.h"

/* Offsets in struct taskstats, which grows at its end, and so is shorter in older headers. */
enum {
	AT_EXIT_CODE = 4,
	AT_FLAGS = 8,
	AT_RUN_TIME = 72,
	AT_NAME = 80,
	AT_UID = 120,
	AT_TID = 128,
	AT_PPID = 132,
	AT_ELAPSED = 144,
	AT_USER_TIME = 152,
	AT_SYSTEM_TIME = 160,
	AT_RSS_PEAK = 200,
	AT_IO = 216, /* in the order of enum io_counter */
	LEAST_SIZE = 272,
	AT_PID = 368,
	AT_GROUP_ELAPSED = 376,
	SIZE_WITH_PID = 384,
};

enum {
	VERSION_WITH_PID = 12,
	VERSION_OUT_OF_ORDER =
		15, /* Linux 6.14 put new fields in the middle, and 6.15 undid that */
	FLAG_LAST_THREAD = 0x20,
};

/* No true figure is larger, and so no sum of them overflows. */
#define LARGEST_FIGURE (INT64_C(1) << 60)

/* Empty where there is none of that type. */
static struct span find_attribute(struct span attributes, uint16_t type)
{
	while (attributes.length >= sizeof(struct nlattr)) {
		struct nlattr header;

		memcpy(&header, attributes.at, sizeof header);
		if (header.nla_len < sizeof header || header.nla_len > attributes.length)
			break;
		if ((header.nla_type & NLA_TYPE_MASK) == type)
			return span_after((struct span){ attributes.at, header.nla_len },
					  sizeof header);
		attributes = span_after(
			attributes,
			MIN(roundup((size_t)header.nla_len, sizeof(uint32_t)), attributes.length));
	}
	return span_of("");
}

static struct span attributes_of(struct span datagram)
{
	const size_t headers = sizeof(struct nlmsghdr) + sizeof(struct genlmsghdr);

	return datagram.length < headers || taskstats_parse_ack(datagram) <= 0
		       ? span_of("")
		       : span_after(datagram, headers);
}

static uint32_t u32_at(struct span stats, size_t offset)
{
	return bytes_u32(&(struct bytes){ .rest = span_after(stats, offset) });
}

static pid_t pid_at(struct span stats, size_t offset)
{
	return (pid_t)(u32_at(stats, offset) & INT32_MAX);
}

static int64_t figure_at(struct span stats, size_t offset, int64_t unit)
{
	const uint64_t number = bytes_u64(&(struct bytes){ .rest = span_after(stats, offset) });

	return (int64_t)MIN(number, (uint64_t)(LARGEST_FIGURE / unit)) * unit;
}

static void take_use(struct span stats, struct thread_exit *thread)
{
	thread->user_ns = figure_at(stats, AT_USER_TIME, NS_PER_US);
	thread->system_ns = figure_at(stats, AT_SYSTEM_TIME, NS_PER_US);
	/* The scheduler's clock is exact, and the other two are counts of ticks. */
	thread->cpu_ns = figure_at(stats, AT_RUN_TIME, 1);
	if (!thread->cpu_ns)
		thread->cpu_ns = thread->user_ns + thread->system_ns;
	thread->rss_peak = figure_at(stats, AT_RSS_PEAK, 1024);
	for (size_t i = 0; i < IO_COUNTER_COUNT; i++)
		thread->io[i] = figure_at(stats, AT_IO + i * sizeof(uint64_t), 1);
}

bool taskstats_parse(struct span datagram, struct thread_exit *thread)
{
	const struct span attributes = attributes_of(datagram);
	const struct span stats = find_attribute(
		find_attribute(attributes, TASKSTATS_TYPE_AGGR_PID), TASKSTATS_TYPE_STATS);
	const struct span group = find_attribute(
		find_attribute(attributes, TASKSTATS_TYPE_AGGR_TGID), TASKSTATS_TYPE_STATS);
	uint16_t version;

	if (stats.length < LEAST_SIZE)
		return false;
	memcpy(&version, stats.at, sizeof version);

	const bool has_pid = version >= VERSION_WITH_PID && stats.length >= SIZE_WITH_PID;
	*thread = (struct thread_exit){
		.tid = pid_at(stats, AT_TID),
		.pid = has_pid ? pid_at(stats, AT_PID) : 0,
		.ppid = pid_at(stats, AT_PPID),
		.uid = u32_at(stats, AT_UID),
		.is_last = has_pid && stats.at[AT_FLAGS] & FLAG_LAST_THREAD,
		.wait_status = (int)(u32_at(stats, AT_EXIT_CODE) & UINT16_MAX),
		.elapsed_ns = figure_at(stats, has_pid ? AT_GROUP_ELAPSED : AT_ELAPSED, NS_PER_US),
		.had_siblings = group.length >= LEAST_SIZE,
		.group_cpu_ns = group.length >= LEAST_SIZE ? figure_at(group, AT_RUN_TIME, 1) : 0,
	};
	memcpy(thread->name, stats.at + AT_NAME,
	       strnlen(stats.at + AT_NAME, sizeof thread->name - 1));
	take_use(stats, thread);
	return version != VERSION_OUT_OF_ORDER;
}

int taskstats_parse_family(struct span datagram)
{
	const struct span found = find_attribute(attributes_of(datagram), CTRL_ATTR_FAMILY_ID);
	const int error = taskstats_parse_ack(datagram);
	uint16_t id;

	if (found.length < sizeof id)
		return error < 0 ? error : -EBADMSG;
	memcpy(&id, found.at, sizeof id);
	return id;
}

int taskstats_parse_ack(struct span datagram)
{
	struct bytes in = { .rest = datagram };
	struct nlmsghdr header = { 0 };

	bytes_copy(&in, &header, sizeof header);

	const int error = (int)bytes_u32(&in);
	return in.overran || header.nlmsg_type != NLMSG_ERROR || error > 0 ? 1 : error;
}
