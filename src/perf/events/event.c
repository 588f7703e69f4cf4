#include "proctop/perf/event.h"

#include <errno.h>
#include <string.h>

#include "proctop/base/buffer.h"

#include "event_name.h"
#include "event_set.h"

/* Until the list is complete, the group of the events outside braces. */
enum {
	LOOSE = 0
};

struct parser {
	struct perf_host *host;
	bool may_open;
	struct event_list *list;
	unsigned group_count;
	struct error *error;
};

/* Takes all before the next comma that is neither in braces nor between slashes. */
static struct span take_item(struct span *rest, bool *has_more)
{
	struct span item = { rest->at, 0 };
	bool in_braces = false;
	bool in_slashes = false;

	for (; item.length < rest->length; item.length++) {
		const char byte = rest->at[item.length];

		if (byte == ',' && !in_braces && !in_slashes)
			break;
		in_slashes ^= byte == '/';
		in_braces = byte == '{' || (in_braces && byte != '}');
	}
	*has_more = item.length < rest->length;
	*rest = span_after(*rest, item.length + *has_more);
	return span_trim(item);
}

static bool is_repeat(const struct event *a, const struct event *b)
{
	return strcmp(a->name, b->name) == 0 && strcmp(a->base, b->base) == 0 &&
	       a->modes == b->modes && (a->group == b->group || b->group == LOOSE);
}

static int add_event(struct parser *parser, struct span text, unsigned group, unsigned modes)
{
	struct event_list *list = parser->list;
	struct event event;
	const int result = event_name_parse(parser->host, text, &event, parser->error);

	if (result < 0)
		return result;
	event.group = group;
	event.modes |= modes;
	for (size_t i = 0; i < list->count; i++)
		if (is_repeat(&list->events[i], &event)) /* sets overlap */
			return 0;
	if (list->count == EVENT_LIMIT)
		return error_set(parser->error, "too many events: the limit is %d", EVENT_LIMIT);
	list->events[list->count++] = event;
	return 0;
}

/* Writes down the text just parsed, unless all its events were repeats. */
static void spell(struct event_list *list, size_t count_before, struct span text)
{
	if (list->count == count_before)
		return;
	string_append(list->spelling, sizeof list->spelling, "%s%.*s", count_before ? "," : "",
		      SPAN_ARG(text));
	for (char *line_end; (line_end = strchr(list->spelling, '\n'));)
		*line_end = ' ';
}

/* `text` is what follows the opening brace: "a,b}:u". */
static int add_group(struct parser *parser, struct span text)
{
	const unsigned group = ++parser->group_count;
	unsigned modes = 0;
	int result = 0;

	if (span_has(text, '{'))
		return error_set(parser->error, "a group of events cannot hold another");
	if (!span_has(text, '}'))
		return error_set(parser->error, "a group of events lacks its closing '}'");
	struct span members = span_cut(&text, '}');
	if (text.length) {
		span_strip_prefix(&text, ":");
		result = event_modes_parse(text, &modes, parser->error);
	}
	for (bool has_more = true; has_more && result == 0;)
		result = add_event(parser, take_item(&members, &has_more), group, modes);
	return result;
}

/* An event, or a group of them. */
static int add_spelt(struct parser *parser, struct span text)
{
	const size_t count_before = parser->list->count;
	struct span inside = text;
	const int result = span_strip_prefix(&inside, "{") ? add_group(parser, inside)
							   : add_event(parser, text, LOOSE, 0);

	spell(parser->list, count_before, text);
	return result;
}

static int add_set(struct parser *parser, const struct event_set *set)
{
	const struct set_choice choice = event_set_choose(parser->host, set, parser->may_open);
	int result = 0;

	if (choice.hardware)
		parser->list->hardware = choice.hardware;
	for (size_t i = 0; i < choice.count && result == 0; i++)
		result = add_spelt(parser, span_of(choice.names[i]));
	return result;
}

static int add_item(struct parser *parser, struct span item)
{
	const struct event_set *set = event_set_find(item);

	return set ? add_set(parser, set) : add_spelt(parser, item);
}

/* Whether `part` divided by `whole` is a ratio that people read. */
static bool is_ratio(const char *part, const char *whole)
{
	static const char *const pairs[][2] = {
		{ "instructions", "cycles" },
		{ "cache-misses", "cache-references" },
		{ "branch-misses", "branches" },
	};
	struct span stem = span_of(part);
	struct span ending = span_of(whole);
	char prefix[EVENT_NAME_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		if (strcmp(part, pairs[i][0]) == 0)
			return strcmp(whole, pairs[i][1]) == 0;
	/* LLC-load-misses of LLC-loads, LLC-prefetch-misses of LLC-prefetches */
	return span_strip_suffix(&stem, "-misses") && span_copy(stem, prefix, sizeof prefix) &&
	       span_strip_prefix(&ending, prefix) &&
	       (span_is(ending, "s") || span_is(ending, "es"));
}

static bool belong_together(const struct event *a, const struct event *b)
{
	return !a->bundle && !b->bundle && a->group == b->group && a->modes == b->modes &&
	       strcmp(a->cpus, b->cpus) == 0 && is_ratio(a->base, b->base);
}

static void bundle_ratios(struct event_list *list)
{
	unsigned bundle_count = 0;

	for (size_t i = 0; i < list->count; i++)
		for (size_t j = 0; j < list->count; j++)
			if (belong_together(&list->events[i], &list->events[j]))
				list->events[i].bundle = list->events[j].bundle = ++bundle_count;
}

/*
 * Loose software events share one group, which is always counted. Loose hardware events get a
 * group for each ratio and no larger: the kernel accepts a group that needs every counter, but
 * never runs it while the NMI watchdog holds one.
 */
static void group_loose_events(struct parser *parser)
{
	const unsigned software = parser->group_count + 1;
	const unsigned first_single = software + EVENT_LIMIT;

	for (unsigned i = 0; i < parser->list->count; i++) {
		struct event *event = &parser->list->events[i];

		if (event->group != LOOSE)
			continue;
		if (event->source == EVENT_SOURCE_KERNEL)
			event->group = software;
		else
			event->group = event->bundle ? software + event->bundle : first_single + i;
	}
}

static bool is_name_taken(const struct event_list *list, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (strcmp(list->events[i].name, name) == 0)
			return true;
	return false;
}

/* An event may be in several groups, but its name is a column's: cycles, cycles_2 and so on. */
static void number_repeats(struct event_list *list)
{
	for (size_t i = 1; i < list->count; i++) {
		char *name = list->events[i].name;
		const size_t stem = strnlen(name, EVENT_NAME_SIZE - sizeof "_99");

		for (unsigned number = 2; is_name_taken(list, i, name); number++)
			string_printf(name + stem, EVENT_NAME_SIZE - stem, "_%u", number);
	}
}

static int parse(struct parser *parser, struct span text, struct event_list **list)
{
	int result = 0;

	*list = NULL;
	parser->list = event_list_new();
	if (!parser->list)
		return error_from(parser->error, ENOMEM);
	if (!span_trim(text).length)
		text = span_of(event_sets[0].name);
	for (bool has_more = true; has_more && result == 0;)
		result = add_item(parser, take_item(&text, &has_more));
	if (result < 0) {
		event_list_drop(parser->list);
		return result;
	}
	number_repeats(parser->list);
	bundle_ratios(parser->list);
	group_loose_events(parser);
	*list = parser->list;
	return 0;
}

int event_list_parse(struct perf_host *host, struct span text, struct event_list **list,
		     struct error *error)
{
	return parse(&(struct parser){ .host = host, .may_open = true, .error = error }, text,
		     list);
}

int event_list_parse_untried(struct perf_host *host, struct span text, struct event_list **list,
			     struct error *error)
{
	return parse(&(struct parser){ .host = host, .error = error }, text, list);
}
