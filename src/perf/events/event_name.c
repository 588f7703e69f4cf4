#include "event_name.h"

#include <errno.h>
#include <string.h>

#include "proctop/base/utf8.h"

#include "builtin.h"
#include "event_set.h"
#include "libpfm.h"
#include "pmu_event.h"
#include "tracepoint.h"

static unsigned mode_of_letter(char letter)
{
	switch (letter) {
	case 'u':
		return EVENT_MODE_USER;
	case 'k':
		return EVENT_MODE_KERNEL;
	case 'h':
		return EVENT_MODE_HYPERVISOR;
	default:
		return 0;
	}
}

int event_modes_parse(struct span letters, unsigned *modes, struct error *error)
{
	unsigned found = 0;
	size_t taken = 0;

	while (taken < letters.length && mode_of_letter(letters.at[taken]))
		found |= mode_of_letter(letters.at[taken++]);
	if (!found || taken < letters.length)
		return error_set(error, "unknown modifier '%.*s'; counting takes u, k and h",
				 SPAN_ARG(letters));
	*modes = found;
	return 0;
}

/* Takes off what follows the last colon, if that is a list of modes. */
static struct span strip_modes(struct span text, unsigned *modes)
{
	const char *colon = memrchr(text.at, ':', text.length);
	struct error ignored;

	if (!colon)
		return text;
	const struct span name = { text.at, (size_t)(colon - text.at) };
	const struct span letters = { colon + 1, text.length - name.length - 1 };
	return event_modes_parse(letters, modes, &ignored) == 0 ? name : text;
}

static bool adopt_by_type(const struct perf_host *host, uint32_t type, struct event *event)
{
	struct dir pmus;
	struct pmu pmu;
	bool is_found = false;

	(void)pmus_open(host, &pmus);
	while (!is_found && pmus_next(host, &pmus, &pmu))
		is_found = pmu.type == type;
	dir_close(&pmus);
	if (is_found)
		pmu_adopt(host, &pmu, event);
	return is_found;
}

static bool find_in_libpfm(const struct perf_host *host, struct span name, struct event *event)
{
	struct event_code code;

	if (!libpfm_encode(name, &code, &event->modes))
		return false;
	if (code.type < PERF_TYPE_RAW) {
		builtin_encode(host, code.type, code.config[0], event);
		return true;
	}
	/* A raw code is for one kind of core: it would mean something else on another. */
	if (adopt_by_type(host, code.type, event)) {
		memcpy(event->codes[0].config, code.config, sizeof code.config);
		return true;
	}
	builtin_encode(host, PERF_TYPE_RAW, code.config[0], event);
	if (code.type != PERF_TYPE_RAW) {
		event->code_count = 0;
		event->refusal = REFUSAL_NO_EVENT;
	}
	return true;
}

static int unknown_event(const struct perf_host *host, struct span name, struct error *error)
{
	struct nearest nearest = { .typed = name };

	builtin_offer(&nearest);
	for (const struct event_set *set = event_sets; set->name; set++)
		nearest_offer(&nearest, set->name);
	pmu_event_offer(host, &nearest);
	return nearest_error(&nearest, "event", "see --list-events", error);
}

static int unknown_tracepoint(const struct tracefs *tracefs, struct span name, struct error *error)
{
	struct nearest nearest = { .typed = name };
	struct tracepoint_walk walk;

	tracepoint_walk_start(&walk, tracefs);
	for (const char *known; (known = tracepoint_walk_next(&walk));)
		nearest_offer(&nearest, known);
	tracepoint_walk_end(&walk);
	return nearest_error(&nearest, "event", "see --list-events", error);
}

/* The makers' names, which have colons too, are in capitals. */
static bool looks_like_tracepoint(struct span name)
{
	const struct span system = span_cut(&name, ':');

	return system.length && system.at[0] >= 'a' && system.at[0] <= 'z' && name.length &&
	       !span_has(name, ':');
}

static int parse_with_colon(const struct perf_host *host, struct span name, struct event *event,
			    struct error *error)
{
	struct tracefs tracefs;
	enum refusal refusal = tracefs_open(&tracefs, host);
	int result = refusal ? -ENOENT : tracefs_find(&tracefs, name, event);

	if (result == -EACCES)
		refusal = REFUSAL_TRACEFS_DENIED;
	if (result == 0 || find_in_libpfm(host, name, event)) {
		result = 0;
	} else if (!refusal) {
		result = unknown_tracepoint(&tracefs, name, error);
	} else if (looks_like_tracepoint(name)) {
		event->refusal = refusal;
		result = 0;
	} else {
		result = unknown_event(host, name, error);
	}
	tracefs_close(&tracefs);
	return result;
}

static int parse_named(const struct perf_host *host, struct span text, struct event *event,
		       struct error *error)
{
	const struct span name = strip_modes(text, &event->modes);
	struct span rest = name;
	const struct span first = span_cut(&rest, ':');

	utf8_clean(name, event->base, sizeof event->base);
	if (builtin_find(host, first, event)) {
		if (first.length == name.length)
			return 0;
		return event_modes_parse((struct span){ rest.at, text.length - first.length - 1 },
					 &event->modes, error);
	}
	if (span_has(name, ':'))
		return parse_with_colon(host, name, event, error);
	const int result = pmu_event_find(host, name, event, error);
	if (result != -ENOENT)
		return result;
	return find_in_libpfm(host, name, event) ? 0 : unknown_event(host, name, error);
}

/* "PMU/TERMS/MODES" */
static int parse_with_slashes(const struct perf_host *host, struct span text, struct event *event,
			      struct error *error)
{
	struct span rest = text;
	const struct span pmu = span_cut(&rest, '/');

	if (!span_has(rest, '/'))
		return error_set(error, "the closing '/' is missing");
	const struct span terms = span_cut(&rest, '/');
	utf8_clean((struct span){ text.at, text.length - rest.length }, event->base,
		   sizeof event->base);
	if (rest.length) {
		span_strip_prefix(&rest, ":");
		if (event_modes_parse(rest, &event->modes, error) < 0)
			return -EINVAL;
	}
	return pmu_event_parse(host, pmu, terms, event, error);
}

int event_name_parse(const struct perf_host *host, struct span text, struct event *event,
		     struct error *error)
{
	*event = (struct event){ .scale = 1 };
	if (!text.length)
		return error_set(error, "an event name is missing");
	if (!span_has(text, '/')) {
		const int result = parse_named(host, text, event, error);

		if (result < 0)
			return result;
	} else if (parse_with_slashes(host, text, event, error) < 0) {
		return error_prefix(error, "event '%.*s'", (int)MIN(text.length, EVENT_NAME_SIZE),
				    text.at);
	}
	if (!event->name[0] &&
	    utf8_clean(text, event->name, sizeof event->name) >= sizeof event->name)
		return error_set(error, "event '%s...' is too long: give it a name= term",
				 event->name);
	return 0;
}

struct event event_builtin(const struct perf_host *host, const char *name)
{
	struct event event = { .scale = 1 };

	span_copy(span_of(name), event.name, sizeof event.name);
	(void)builtin_find(host, span_of(name), &event);
	return event;
}
