#include "proctop/remote/targets.h"

#include <errno.h>
#include <string.h>

#include "host_list.h"
#include "proctop/base/buffer.h"

enum {
	BRACKET_LIMIT = 4,
	DIGIT_LIMIT = 9,
	IPV6_LEAST_COLONS = 6, /* unless two stand together */
};

/* One pair of brackets in a host pattern: its current number, and the ranges still to come. */
struct bracket {
	struct span prefix;
	struct span ranges;
	struct span unread;
	uint64_t number;
	uint64_t last;
	int width;
};

struct pattern {
	size_t count;
	struct bracket brackets[BRACKET_LIMIT];
	struct span suffix;
};

static bool is_one_of(char byte, const char *set)
{
	return byte && strchr(set, byte);
}

static bool is_alphanumeric(char byte)
{
	return (byte >= '0' && byte <= '9') || ((byte | ' ') >= 'a' && (byte | ' ') <= 'z');
}

bool host_is_ipv6(struct span name)
{
	size_t colons = 0;

	for (size_t i = 0; i < name.length; i++)
		colons += name.at[i] == ':';
	return colons >= IPV6_LEAST_COLONS || (colons && memmem(name.at, name.length, "::", 2));
}

/* Names reach ssh, and from there the ProxyCommand of its config, which is a shell's. */
static const char *fault_of_name(const char *name)
{
	const char *at_sign = strrchr(name, '@');
	const char *host = at_sign ? at_sign + 1 : name;

	/* ssh would take a lone number for an address: it is rather a count or an index. */
	if (host[0] && !host[strspn(host, "0123456789")])
		return "a number alone is not a host name";
	if (name[0] == '+' || name[0] == '^')
		return "name the hosts themselves; + and ^ are not supported";
	if (is_one_of(name[0], "/.~"))
		return "write @FILE for a file of hosts";
	for (const char *at = name; *at; at++)
		if (!is_alphanumeric(*at) && !is_one_of(*at, "._-@:%+"))
			return "use letters, digits and . _ - @";
	if (name[0] == '-' || host[0] == '-')
		return "it would be taken for an option";
	if (!host[0] || name[0] == '@')
		return "write HOST, or USER@HOST";
	if (strchr(host, ':') && !host_is_ipv6(span_of(host)))
		return "leave out the colon and what follows; a port belongs in ssh's config";
	return NULL;
}

/* A scheduler's file repeats a name for each of its CPUs, so the search starts at the end. */
static bool has_name(const target_array *targets, const char *name)
{
	for (size_t i = targets->count; i--;)
		if (string_compare_any_case(targets->items[i].name, name) == 0)
			return true;
	return false;
}

static bool next_range(struct bracket *bracket)
{
	struct span range = span_cut(&bracket->unread, ',');
	const bool has_end = span_has(range, '-');
	const struct span first = span_trim(span_cut(&range, '-'));
	const struct span last = has_end ? span_trim(range) : first;

	bracket->width = (int)MIN(first.length, DIGIT_LIMIT);
	return first.length <= DIGIT_LIMIT && last.length <= DIGIT_LIMIT &&
	       span_to_u64(first, &bracket->number) && span_to_u64(last, &bracket->last) &&
	       bracket->number <= bracket->last;
}

static bool rewind_bracket(struct bracket *bracket)
{
	bracket->unread = bracket->ranges;
	return next_range(bracket);
}

/* The number of names, but no more than one above the limit; 0 for a malformed pattern. */
static uint64_t parse_pattern(struct span text, struct pattern *pattern)
{
	uint64_t names = 1;

	for (pattern->count = 0; span_has(text, '['); pattern->count++) {
		const struct span prefix = span_cut(&text, '[');

		if (pattern->count == BRACKET_LIMIT || !span_has(text, ']'))
			return 0;

		struct bracket *bracket = &pattern->brackets[pattern->count];
		uint64_t numbers = 0;
		*bracket = (struct bracket){ .prefix = prefix, .ranges = span_cut(&text, ']') };
		for (bracket->unread = bracket->ranges; bracket->unread.length;) {
			if (!next_range(bracket))
				return 0;
			numbers = MIN(numbers + bracket->last - bracket->number, TARGET_LIMIT) + 1;
		}
		names = rewind_bracket(bracket) ? MIN(names * numbers, TARGET_LIMIT + 1) : 0;
	}
	pattern->suffix = text;
	return names;
}

static void step(struct pattern *pattern)
{
	for (size_t i = pattern->count; i > 0; i--) {
		struct bracket *bracket = &pattern->brackets[i - 1];

		if (bracket->number++ < bracket->last ||
		    (bracket->unread.length && next_range(bracket)))
			return;
		rewind_bracket(bracket);
	}
}

static void spell(const struct pattern *pattern, char *out, size_t size)
{
	out[0] = '\0';
	for (size_t i = 0; i < pattern->count; i++)
		string_append(out, size, "%.*s%0*llu", SPAN_ARG(pattern->brackets[i].prefix),
			      pattern->brackets[i].width,
			      (unsigned long long)pattern->brackets[i].number);
	string_append(out, size, "%.*s", SPAN_ARG(pattern->suffix));
}

static int refuse(struct span text, const char *fault, struct error *error)
{
	return error_set(error, "'%.*s' is not a host name or range: %s", (int)MIN(text.length, 80),
			 text.at, fault);
}

static int add_pattern(target_array *targets, struct span text, uint64_t job, struct error *error)
{
	struct pattern pattern;
	const uint64_t names = span_has(text, '\0') ? 0 : parse_pattern(text, &pattern);

	if (!names)
		return refuse(text, "write it as in n[01-16,20]", error);
	for (uint64_t i = 0; i < names; i++, step(&pattern)) {
		struct remote_target target = { .job = job };

		spell(&pattern, target.name, sizeof target.name);
		if (strlen(target.name) == sizeof target.name - 1)
			return refuse(text, "it is too long", error);
		if (fault_of_name(target.name))
			return refuse(text, fault_of_name(target.name), error);
		if (has_name(targets, target.name))
			continue;
		if (names > TARGET_LIMIT || targets->count == TARGET_LIMIT)
			return error_set(error, "more than %d hosts; name fewer", TARGET_LIMIT);
		if (!ARRAY_PUSH(targets, target))
			return error_set(error, "out of memory");
	}
	return 0;
}

struct span host_list_cut(struct span *rest, const char *separators)
{
	bool in_brackets = false;
	size_t length = 0;

	while (length < rest->length && (in_brackets || !is_one_of(rest->at[length], separators))) {
		in_brackets = rest->at[length] == '[' || (in_brackets && rest->at[length] != ']');
		length++;
	}

	const struct span pattern = { rest->at, length };
	length = MIN(length + 1, rest->length);
	*rest = (struct span){ rest->at + length, rest->length - length };
	return pattern;
}

int targets_add_list(target_array *targets, struct span list, uint64_t job, struct error *error)
{
	bool has_any = false;

	while (list.length) {
		const struct span pattern = host_list_cut(&list, HOST_SEPARATORS);

		if (pattern.length && add_pattern(targets, pattern, job, error) < 0)
			return -EINVAL;
		has_any |= pattern.length > 0;
	}
	return has_any ? 0 : error_set(error, "no host is named; write it as in n[01-16],gpu3");
}
