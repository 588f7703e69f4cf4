#include "group.h"

#include <errno.h>
#include <stdlib.h>

#include "proctop/base/clock.h"

enum {
	QUICK_READS = 8,
	PATIENT_READS = 8,
	PATIENCE_NS = 50 * NS_PER_US,
};

/* The words of a read with PERF_FORMAT_GROUP and both times. */
enum {
	WORD_MEMBERS,
	WORD_ENABLED,
	WORD_RUNNING,
	WORD_FIRST_COUNT,
	WORD_LIMIT = WORD_FIRST_COUNT + GROUP_LIMIT,
};

struct counter group_add(struct group *group, struct opener *opener, struct target target,
			 const struct event *event, const struct event_code *code, unsigned index)
{
	const size_t count = group->members.count;

	if (!ARRAY_RESERVE(&group->members, count + 1))
		return (struct counter){ -ENOMEM, REFUSAL_NO_MEMORY };

	const int leader_fd = count ? group->members.items[0].fd : -1;
	const struct counter counter = counter_open(opener, target, event, code, leader_fd);
	if (counter.fd >= 0)
		group->members.items[group->members.count++] =
			(struct group_member){ .fd = counter.fd, .event = index };
	return counter;
}

void group_truncate(struct group *group, struct opener *opener, size_t kept)
{
	/* The leader goes last, or the kernel would make a group of each member. */
	while (group->members.count > kept)
		counter_close(opener, group->members.items[--group->members.count].fd);
	if (kept)
		return;
	free(group->members.items);
	*group = (struct group){ 0 };
}

int group_enable(const struct group *group, struct perf_system *system)
{
	return system->enable(system, group->members.items[0].fd);
}

/*
 * ECHILD says that a thread is half way through taking or dropping its copy of the group. That
 * is over in microseconds, unless the thread needs our CPU to finish.
 */
static int read_words(struct perf_system *system, int fd, uint64_t words[WORD_LIMIT])
{
	const struct timespec pause = clock_timespec(PATIENCE_NS);
	int result = -ECHILD;

	for (int i = 0; i < QUICK_READS + PATIENT_READS && result == -ECHILD; i++) {
		if (i >= QUICK_READS)
			nanosleep(&pause, NULL);
		result = system->read(system, fd, words, WORD_LIMIT);
	}
	return result;
}

int group_read(struct group *group, struct perf_system *system)
{
	struct group_member *members = group->members.items;
	uint64_t words[WORD_LIMIT];
	int length = read_words(system, members[0].fd, words);

	if (length < 0)
		return length;
	/* An event that is read without PERF_FORMAT_GROUP has its count first. */
	if (length == WORD_FIRST_COUNT)
		words[length++] = words[0];
	if ((size_t)length != WORD_FIRST_COUNT + group->members.count)
		return -ENODEV;
	group->enabled_ns = MAX(group->enabled_ns, words[WORD_ENABLED]);
	group->running_ns = MAX(group->running_ns, words[WORD_RUNNING]);
	for (size_t i = 0; i < group->members.count; i++)
		members[i].count = MAX(members[i].count, words[WORD_FIRST_COUNT + i]);
	return 0;
}
