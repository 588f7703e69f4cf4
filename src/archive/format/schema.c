/* Names are part of the format: never change or reuse one, nor change its unit or coding. */
#include "schema.h"

#include <string.h>

#define MEMBER(row, path) (((row *)0)->path)
#define PLACE(row, path) \
	.offset = offsetof(row, path), .size = sizeof(__typeof__(MEMBER(row, path)))
#define SLOT(row, path, name, unit, type)          \
	{                                          \
		name, unit, type, PLACE(row, path) \
	}
#define INTEGER(row, path, name, unit)          \
	SLOT(row, path, name, unit,             \
	     _Generic(MEMBER(row, path), bool   \
		      : SLOT_FLAG, int          \
		      : SLOT_SIGNED, int64_t    \
		      : SLOT_SIGNED, uint8_t    \
		      : SLOT_UNSIGNED, uint16_t \
		      : SLOT_UNSIGNED, unsigned \
		      : SLOT_UNSIGNED, uint64_t \
		      : SLOT_UNSIGNED))
#define TEXT(row, path, name) SLOT(row, path, name, "", SLOT_TEXT)
#define CHARS(row, path, name) SLOT(row, path, name, "", SLOT_CHARS)
#define CHOICE(row, path, name, among)                            \
	{                                                         \
		name, "", SLOT_CHOICE, PLACE(row, path), &(among) \
	}
/* NOLINTBEGIN(bugprone-macro-parentheses): the name of a member takes none */
#define TASK_ID(row, path, prefix)                                                          \
	INTEGER(row, path.pid, prefix "pid", ""), INTEGER(row, path.tid, prefix "tid", ""), \
		INTEGER(row, path.start_ns, prefix "start", "ns")
/* NOLINTEND(bugprone-macro-parentheses) */

#define AS_NAME(id, name) name,
#define CHOICES(variable, table, fallback)                                                       \
	static const char *const variable##_names[] = { table(AS_NAME) };                        \
	static const struct choices variable = { variable##_names, ARRAY_SIZE(variable##_names), \
						 fallback }

CHOICES(statuses, STATUSES, STATUS_UNSUPPORTED);
/* A recording that lacks an on-demand metric was made by a proctop that did not read it. */
static const struct choices on_demand_statuses = { statuses_names, ARRAY_SIZE(statuses_names),
						   STATUS_UNRECORDED };
CHOICES(refusals, REFUSALS, REFUSAL_NONE);
CHOICES(event_sources, EVENT_SOURCES, EVENT_SOURCE_OTHER);
CHOICES(user_shares, EVENT_USER_SHARES, EVENT_USER_SOME);
/* A new kind of entity or reading needs a table of its own, which older readers skip. */
CHOICES(entity_kinds, ENTITY_KINDS, -1);
CHOICES(counted_kinds, COUNTED_KINDS, -1);

#define AS_RESTRICTION(id, name, type) \
	INTEGER(struct snapshot, restrictions.id, "limits." name, ""),
#define IS(type, other) (METRIC_##type == METRIC_##other)
#define RECORDED_UNIT(type)                                            \
	(IS(type, BYTES) || IS(type, PAGES) || IS(type, KIB) ? "bytes" \
	 : IS(type, PRESSURE)				     ? "%"     \
	 : IS(type, UPTIME)				     ? "s"     \
							     : "")
#define METRIC(field, name, unit, slot_type, among)                         \
	SLOT(struct snapshot, system[field].number, name, unit, slot_type), \
		CHOICE(struct snapshot, system[field].status, name ".status", among),
#define AS_REAL_METRIC(id, name, title, type, ...) \
	METRIC(SYSTEM_##id, name, RECORDED_UNIT(type), SLOT_REAL, statuses)
#define AS_WHOLE_METRIC(id, name, title, type, ...) \
	METRIC(SYSTEM_##id, name, RECORDED_UNIT(type), SLOT_WHOLE, on_demand_statuses)

static const struct slot node_slots[] = {
	INTEGER(struct snapshot, sample, "sample", ""),
	INTEGER(struct snapshot, demand_serial, "demand_serial", ""),
	INTEGER(struct snapshot, unfinished_ns, "unfinished", "ns"),
	INTEGER(struct snapshot, time_ns, "time", "ns"),
	INTEGER(struct snapshot, wall_ns, "wall", "ns"),
	INTEGER(struct snapshot, boot_ns, "since_boot", "ns"),
	CHARS(struct snapshot, host, "host"),
	CHARS(struct snapshot, boot_id, "boot_id"),
	TASK_ID(struct snapshot, detail, "detail."),
	SLOT(struct snapshot, system_ns[HOST_STAT], "stat.read", "ns", SLOT_MOMENT),
	SLOT(struct snapshot, system_ns[HOST_VMSTAT], "vmstat.read", "ns", SLOT_MOMENT),
	SLOT(struct snapshot, system_ns[HOST_SNMP], "snmp.read", "ns", SLOT_MOMENT),
	RESTRICTIONS(AS_RESTRICTION) ALWAYS_READ_METRICS(AS_REAL_METRIC)
		ON_DEMAND_METRICS(AS_WHOLE_METRIC)
};

#define AS_LIST_HEAD(id, name, fields)                                                       \
	INTEGER(struct lists_row, items[LIST_##id].is_listed, name ".listed", ""),           \
		CHOICE(struct lists_row, items[LIST_##id].status, name ".status", statuses), \
		SLOT(struct lists_row, items[LIST_##id].read_ns, name ".read", "ns", SLOT_MOMENT),

static const struct slot lists_slots[] = {
	INTEGER(struct lists_row, has_counters, "events.listed", ""),
	CHOICE(struct lists_row, hardware, "events.hardware_refusal", refusals), LISTS(AS_LIST_HEAD)
};

#define AS_TASK_FIELD(id, name, proc_file, unit) { name, unit, .type = SLOT_FIELD },
#define AS_TASK_TEXT(id, name, proc_file) TEXT(struct task, texts[TEXT_##id], name),
/* A timeless file has no place in `read_ns`, so its column is always absent. */
#define READ_TIME_PLACE(file)                                                \
	.offset = offsetof(struct task, read_ns) + (file) * sizeof(int64_t), \
	.size = (size_t)(file) < ARRAY_SIZE(MEMBER(struct task, read_ns)) ? sizeof(int64_t) : 0
#define AS_PROC_FILE(id, name, ...)                                                               \
	{ name ".status",      "", SLOT_CHOICE, PLACE(struct task, status[FROM_##id]), &statuses, \
	  PROC_FILE(FROM_##id) },                                                                 \
		{ name ".read",	       "ns", SLOT_MOMENT, READ_TIME_PLACE(FROM_##id), NULL,       \
		  PROC_FILE(FROM_##id) },                                                         \
		INTEGER(struct task, gaps[FROM_##id], name ".gaps", ""),

static const struct slot task_slots[] = { TASK_FIELDS(AS_TASK_FIELD) TASK_ID(struct task, id, ""),
					  INTEGER(struct task, exact_cpu, "exact_cpu", ""),
					  INTEGER(struct task, is_blocked, "blocked", ""),
					  INTEGER(struct task, command_is_due, "command_due", ""),
					  INTEGER(struct task, is_followed, "followed", ""),
					  TASK_TEXTS(AS_TASK_TEXT) PROC_FILES(AS_PROC_FILE) };

enum {
	COLUMNS_OF_A_FILE = 3,
	FIRST_FILE_COLUMN = ARRAY_SIZE(task_slots) - (size_t)COLUMNS_OF_A_FILE * PROC_FILE_COUNT,
	FIRST_TEXT_COLUMN = FIRST_FILE_COLUMN - TEXT_COUNT,
};

/* Which of a file's columns, from `first` on, differs; COLUMNS_OF_A_FILE if none does. */
static size_t skip_alike_in_file(const struct task *a, const struct task *b, enum proc_file file,
				 size_t first)
{
	if (first == 0 && a->status[file] != b->status[file])
		return 0;
	if (first <= 1 && task_read_ns(a, file) != task_read_ns(b, file))
		return 1;
	return a->gaps[file] != b->gaps[file] ? 2 : COLUMNS_OF_A_FILE;
}

static size_t skip_alike_in_task(size_t column, const char *left, const char *right)
{
	const struct task *a = (const struct task *)(const void *)left;
	const struct task *b = (const struct task *)(const void *)right;

	for (; column < FIRST_TEXT_COLUMN; column++)
		if (memcmp(left + task_slots[column].offset, right + task_slots[column].offset,
			   task_slots[column].size) != 0)
			return column;
	for (; column < FIRST_FILE_COLUMN; column++)
		if (a->texts[column - FIRST_TEXT_COLUMN] != b->texts[column - FIRST_TEXT_COLUMN])
			return column;

	size_t first = (column - FIRST_FILE_COLUMN) % COLUMNS_OF_A_FILE;
	for (size_t file = (column - FIRST_FILE_COLUMN) / COLUMNS_OF_A_FILE; file < PROC_FILE_COUNT;
	     file++, first = 0) {
		const size_t found = skip_alike_in_file(a, b, (enum proc_file)file, first);

		if (found < COLUMNS_OF_A_FILE)
			return FIRST_FILE_COLUMN + file * COLUMNS_OF_A_FILE + found;
	}
	return ARRAY_SIZE(task_slots);
}

#define STATUS_OF(id, name) CHOICE(struct task, status[FROM_##id], name ".status", statuses)

/* The files of ended_init(). */
static const struct slot ended_slots[] = {
	TASK_FIELDS(AS_TASK_FIELD) TASK_ID(struct task, id, ""),
	TASK_TEXTS(AS_TASK_TEXT) STATUS_OF(CLOCK, "clock"),
	STATUS_OF(STATUS, "status"),
	STATUS_OF(IO, "io"),
	STATUS_OF(OWNER, "owner"),
	STATUS_OF(CGROUP, "cgroup"),
	STATUS_OF(CMDLINE, "cmdline"),
	STATUS_OF(JOB, "job"),
	STATUS_OF(EXIT, "exit"),
};

static const struct slot user_slots[] = {
	INTEGER(struct user, uid, "uid", ""),
	TEXT(struct user, name, "name"),
	INTEGER(struct user, settled, "settled", ""),
};

/* An event's codes mean nothing on another machine, and stay out. */
static const struct slot event_slots[] = {
	CHARS(struct event, name, "name"),
	CHARS(struct event, base, "base"),
	CHARS(struct event, unit, "unit"),
	SLOT(struct event, scale, "scale", "", SLOT_REAL),
	INTEGER(struct event, modes, "modes", ""),
	INTEGER(struct event, group, "group", ""),
	INTEGER(struct event, bundle, "bundle", ""),
	CHOICE(struct event, source, "source", event_sources),
	CHOICE(struct event, user_share, "user_share", user_shares),
	CHOICE(struct event, refusal, "refusal", refusals),
	CHARS(struct event, cpus, "cpus"),
};

static const struct slot reading_slots[] = {
	CHOICE(struct counter_reading, what.kind, "kind", counted_kinds),
	TASK_ID(struct counter_reading, what.task, ""),
	INTEGER(struct counter_reading, what.cpu, "cpu", ""),
	TEXT(struct counter_reading, what.cgroup, "cgroup"),
	SLOT(struct counter_reading, opened_ns, "opened", "ns", SLOT_MOMENT),
	SLOT(struct counter_reading, read_ns, "read", "ns", SLOT_MOMENT),
};

static const struct slot count_slots[] = {
	SLOT(struct event_count, count, "count", "", SLOT_REAL),
	INTEGER(struct event_count, enabled_ns, "enabled", "ns"),
	INTEGER(struct event_count, running_ns, "running", "ns"),
	CHOICE(struct event_count, status, "status", statuses),
	CHOICE(struct event_count, refusal, "refusal", refusals),
};

#define ENTITY_OTHER_SLOTS 4
#define AS_ENTITY_FIELD(id, name, unit) { name, unit, .type = SLOT_FIELD },
#define AS_ENTITY_SLOTS(id, label, fields)                                                 \
	static const struct slot id##_slots[] = {                                          \
		fields(AS_ENTITY_FIELD) CHOICE(struct entity, kind, "kind", entity_kinds), \
		INTEGER(struct entity, number, "number", ""),                              \
		TEXT(struct entity, name, "name"),                                         \
		TEXT(struct entity, note, "note"),                                         \
	};                                                                                 \
	_Static_assert(ARRAY_SIZE(id##_slots) - ENTITY_OTHER_SLOTS <= ENTITY_FIELD_COUNT,  \
		       "an entity has too few fields");

LISTS(AS_ENTITY_SLOTS)

#define SHAPE(label, row, table) \
	.name = (label), .row_size = sizeof(row), .slots = (table), .slot_count = ARRAY_SIZE(table)
#define FIELDS_OF(row, count)                                           \
	.field_count = (count), .fields_offset = offsetof(row, fields), \
	.known = { PLACE(row, known) }
#define AS_ENTITY_SHAPE(id, name, fields)                       \
	[TABLE_ENTITIES + LIST_##                               \
		id] = { SHAPE(name, struct entity, id##_slots), \
			FIELDS_OF(struct entity, ARRAY_SIZE(id##_slots) - ENTITY_OTHER_SLOTS) },

const struct shape *schema_shape(enum table_id table)
{
	static const struct shape shapes[TABLE_COUNT] = {
		[TABLE_NODE] = { SHAPE("node", struct snapshot, node_slots), .row_limit = 1 },
		[TABLE_LISTS] = { SHAPE("lists", struct lists_row, lists_slots), .row_limit = 1 },
		[TABLE_TASKS] = { SHAPE("tasks", struct task, task_slots),
				  FIELDS_OF(struct task, FIELD_COUNT),
				  .skip_alike = skip_alike_in_task },
		[TABLE_USERS] = { SHAPE("users", struct user, user_slots) },
		[TABLE_EVENTS] = { SHAPE("events", struct event, event_slots),
				   .row_limit = EVENT_LIMIT },
		[TABLE_READINGS] = { SHAPE("readings", struct counter_reading, reading_slots) },
		[TABLE_COUNTS] = { SHAPE("counts", struct event_count, count_slots) },
		[TABLE_ENDED] = { SHAPE("ended", struct task, ended_slots),
				  FIELDS_OF(struct task, FIELD_COUNT) },
		LISTS(AS_ENTITY_SHAPE)
	};

	return &shapes[table];
}

enum coding slot_coding(const struct slot *slot)
{
	switch (slot->type) {
	case SLOT_MOMENT:
		return CODING_MOMENT;
	case SLOT_REAL:
		return CODING_REAL;
	case SLOT_TEXT:
	case SLOT_CHARS:
	case SLOT_CHOICE:
		return CODING_TEXT;
	default:
		return CODING_INTEGER;
	}
}

struct lists_row schema_lists_row(const struct snapshot *snapshot)
{
	struct lists_row row = { .has_counters = snapshot && snapshot->counters };

	if (row.has_counters)
		row.hardware = snapshot->counters->events->hardware;
	for (size_t i = 0; snapshot && i < LIST_COUNT; i++)
		if (snapshot->lists[i])
			row.items[i] = (struct list_head){ true, snapshot->lists[i]->status,
							   snapshot->lists[i]->read_ns };
	return row;
}

struct rows schema_rows(const struct snapshot *snapshot, enum table_id table)
{
	const struct rows none = { NULL, 0 };

	if (!snapshot)
		return none;

	const struct user_list *users = snapshot->users;
	const struct counter_readings *all = snapshot->counters;
	const struct entity_list *list =
		table >= TABLE_ENTITIES ? snapshot->lists[table - TABLE_ENTITIES] : NULL;

	if (table == TABLE_NODE)
		return (struct rows){ (const char *)snapshot, 1 };
	if (table == TABLE_USERS && users)
		return (struct rows){ (const char *)users->users, users->count };
	if (table == TABLE_EVENTS && all)
		return (struct rows){ (const char *)all->events->events, all->events->count };
	if (table == TABLE_READINGS && all)
		return (struct rows){ (const char *)all->readings, all->count };
	return list ? (struct rows){ (const char *)list->all.items, list->all.count } : none;
}
