#include "pmu_event.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>

#include "proctop/base/file.h"
#include "proctop/base/utf8.h"

#include "builtin.h"
#include "machine.h"

enum {
	CONFIG_BITS = 64,
	VALUE_SIZE = 256,
};

/* An event on its way from terms to bits. */
struct term_encoder {
	const struct perf_host *host;
	const struct pmu *pmu;
	struct event *event;
	struct event_code *code;
	struct span terms; /* as typed */
	struct error *error;
};

static bool read_pmu_file(const struct term_encoder *encoder, const char *folder, struct span name,
			  const char *suffix, char value[VALUE_SIZE])
{
	const struct path path = host_path(encoder->host, PMU_DIRECTORY "/%s/%s/%.*s%s",
					   encoder->pmu->name, folder, SPAN_ARG(name), suffix);

	return is_file_name(name) && file_read_value(AT_FDCWD, path.text, value, VALUE_SIZE) == 0;
}

static bool parse_number(struct span text, uint64_t *number)
{
	if (span_strip_prefix(&text, "0x") || span_strip_prefix(&text, "0X"))
		return span_to_hex(text, number);
	return span_to_u64(text, number);
}

/* As "6.103515625e-5". strtod() would follow the locale. */
static bool parse_scale(struct span text, double *scale)
{
	int64_t exponent = 0;

	if (!span_to_decimal(span_cut(&text, span_has(text, 'E') ? 'E' : 'e'), scale))
		return false;
	span_strip_prefix(&text, "+");
	if (text.length && !span_to_i64(text, &exponent))
		return false;
	*scale *= pow(10, (double)exponent);
	return isnormal(*scale);
}

static uint64_t *find_config(struct event_code *code, struct span name)
{
	static const char *const names[] = { "config", "config1", "config2" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (span_is(name, names[i]))
			return &code->config[i];
	return NULL;
}

/* Deals out the bits of `value`, lowest first, to a format such as "config:0-7,32-35". */
static int place_bits(struct event_code *code, struct span format, uint64_t value)
{
	uint64_t *config = find_config(code, span_cut(&format, ':'));

	if (!config)
		return -ENOTSUP;
	while (format.length) {
		uint64_t first;
		uint64_t last;

		if (!span_to_range(span_cut(&format, ','), &first, &last) || last >= CONFIG_BITS)
			return -ENOTSUP;
		for (uint64_t bit = first; bit <= last; bit++, value >>= 1)
			*config = (*config & ~(UINT64_C(1) << bit)) | (value & 1) << bit;
	}
	return value ? -ERANGE : 0;
}

static void offer_aliases(const struct perf_host *host, const struct pmu *pmu,
			  struct nearest *nearest)
{
	struct dir dir;
	const char *alias;

	pmu_aliases_open(host, pmu, &dir);
	while (pmu_aliases_next(&dir, &alias))
		nearest_offer(nearest, alias);
	dir_close(&dir);
}

static int unknown_term(const struct term_encoder *encoder, struct span name)
{
	const struct path path =
		host_path(encoder->host, PMU_DIRECTORY "/%s/format", encoder->pmu->name);
	struct nearest nearest = { .typed = name };
	struct dir dir;
	const char *format;

	if (dir_open(&dir, AT_FDCWD, path.text) == 0)
		while (dir_next(&dir, &format) > 0)
			nearest_offer(&nearest, format);
	dir_close(&dir);
	offer_aliases(encoder->host, encoder->pmu, &nearest);
	return nearest_error(&nearest, "term", "see the PMU's format in " PMU_DIRECTORY,
			     encoder->error);
}

/* "umask=0x3", or "edge" for "edge=1". */
static int set_field(const struct term_encoder *encoder, struct span term)
{
	const bool has_value = span_has(term, '=');
	const struct span name = span_trim(span_cut(&term, '='));
	uint64_t *config = find_config(encoder->code, name);
	uint64_t value = 1;
	char format[VALUE_SIZE];

	if (!config && !read_pmu_file(encoder, "format", name, "", format))
		return unknown_term(encoder, name);
	if (has_value && !parse_number(span_trim(term), &value))
		return error_set(encoder->error, "term '%.*s' needs a number", SPAN_ARG(name));
	if (config) {
		*config = value;
		return 0;
	}
	const int result = place_bits(encoder->code, span_of(format), value);
	if (result == -ERANGE)
		return error_set(encoder->error, "the value of '%.*s' does not fit %s",
				 SPAN_ARG(name), format);
	if (result < 0)
		return error_set(encoder->error, "term '%.*s' has the unsupported format %s",
				 SPAN_ARG(name), format);
	return 0;
}

static bool has_term(struct span terms, struct span name)
{
	while (terms.length) {
		struct span term = span_trim(span_cut(&terms, ','));

		if (span_equals(span_cut(&term, '='), name))
			return true;
	}
	return false;
}

static int set_alias(const struct term_encoder *encoder, struct span alias, struct span fields)
{
	struct event *event = encoder->event;
	char value[VALUE_SIZE];

	while (fields.length) {
		const struct span field = span_cut(&fields, ',');
		struct span blank = field;

		/* "core=?" leaves the value to the user. */
		if (span_strip_suffix(&blank, "=?") && has_term(encoder->terms, blank))
			continue;
		const int result = set_field(encoder, field);
		if (result < 0)
			return result;
	}
	if (read_pmu_file(encoder, "events", alias, ".scale", value) &&
	    !parse_scale(span_of(value), &event->scale))
		return error_set(encoder->error, "sysfs has the unreadable scale '%s'", value);
	if (read_pmu_file(encoder, "events", alias, ".unit", value))
		span_copy(span_of(value), event->unit, sizeof event->unit);
	return 0;
}

static bool read_alias(const struct term_encoder *encoder, struct span name,
		       char fields[VALUE_SIZE])
{
	return !span_has(name, '.') && read_pmu_file(encoder, "events", name, "", fields);
}

static int set_name(const struct term_encoder *encoder, struct span name)
{
	struct event *event = encoder->event;

	if (span_strip_prefix(&name, "'"))
		span_strip_suffix(&name, "'");
	if (!name.length || utf8_clean(name, event->name, sizeof event->name) >= sizeof event->name)
		return error_set(encoder->error, "a name needs 1 to %d bytes", EVENT_NAME_SIZE - 1);
	return 0;
}

/* Core PMUs take the generic names too, as in "cpu_core/cycles/". */
static bool set_generic(const struct term_encoder *encoder, struct span name)
{
	struct event generic = { 0 };

	if (encoder->pmu->source != EVENT_SOURCE_CORE ||
	    !builtin_find(encoder->host, name, &generic))
		return false;
	for (size_t i = 0; i < generic.code_count; i++) {
		if (generic.codes[i].pmu != encoder->pmu->type)
			continue;
		*encoder->code = generic.codes[i];
		memcpy(encoder->event->base, generic.base, sizeof generic.base);
		return true;
	}
	return false;
}

static int set_term(const struct term_encoder *encoder, struct span term, bool is_alone)
{
	char fields[VALUE_SIZE];

	if (span_strip_prefix(&term, "name="))
		return set_name(encoder, term);
	if (is_alone && set_generic(encoder, term))
		return 0;
	if (read_alias(encoder, term, fields))
		return set_alias(encoder, term, span_of(fields));
	return set_field(encoder, term);
}

static size_t count_fields(struct span terms)
{
	size_t count = 0;

	while (terms.length) {
		struct span term = span_trim(span_cut(&terms, ','));

		count += !span_strip_prefix(&term, "name=");
	}
	return count;
}

static int unknown_pmu(const struct perf_host *host, struct span name, struct error *error)
{
	struct nearest nearest = { .typed = name };
	struct dir pmus;
	struct pmu pmu;

	(void)pmus_open(host, &pmus);
	while (pmus_next(host, &pmus, &pmu))
		nearest_offer(&nearest, pmu.name);
	dir_close(&pmus);
	return nearest_error(&nearest, "PMU", "see --list-events", error);
}

/* A script for real machines is not misspelt just because it runs in a virtual one. */
static int accept_without_pmu(const struct term_encoder *encoder)
{
	encoder->event->source = EVENT_SOURCE_CORE;
	encoder->event->refusal = REFUSAL_NO_PMU;
	for (struct span terms = encoder->terms; terms.length;) {
		struct span term = span_trim(span_cut(&terms, ','));

		if (span_strip_prefix(&term, "name="))
			return set_name(encoder, term);
	}
	return 0;
}

int pmu_event_parse(const struct perf_host *host, struct span pmu_name, struct span terms,
		    struct event *event, struct error *error)
{
	struct pmu pmu;
	struct term_encoder encoder = { host, &pmu, event, NULL, terms, error };
	const size_t field_count = count_fields(terms);
	int result = 0;

	if (!field_count)
		return error_set(error, "no event between the slashes");
	if (!host->core_count && span_is(pmu_name, "cpu"))
		return accept_without_pmu(&encoder);
	if (!pmu_find(host, pmu_name, &pmu))
		return unknown_pmu(host, pmu_name, error);
	encoder.code = pmu_adopt(host, &pmu, event);
	while (terms.length && result == 0)
		result = set_term(&encoder, span_trim(span_cut(&terms, ',')), field_count == 1);
	if (pmu.source == EVENT_SOURCE_KERNEL)
		builtin_describe(event);
	return result;
}

static int find_on_pmu(const struct perf_host *host, const struct pmu *pmu, struct span alias,
		       struct event *event, struct error *error)
{
	struct term_encoder encoder = { host, pmu, event, NULL, alias, error };
	char fields[VALUE_SIZE];

	if (!read_alias(&encoder, alias, fields))
		return -ENOENT;
	encoder.code = pmu_adopt(host, pmu, event);
	return set_alias(&encoder, alias, span_of(fields));
}

/* The cores of a hybrid processor count one event between them; other PMUs each their own. */
static int merge(struct event *event, const struct event *more, const struct pmu *pmu,
		 struct error *error)
{
	if (!event->code_count) {
		*event = *more;
		return 0;
	}
	if (event->source != EVENT_SOURCE_CORE || more->source != EVENT_SOURCE_CORE ||
	    event->code_count == EVENT_CODE_LIMIT)
		return error_set(error, "several PMUs have '%s': name one, as in %s/%s/",
				 event->base, pmu->name, event->base);
	event->codes[event->code_count++] = more->codes[0];
	event->cpus[0] = '\0';
	return 0;
}

int pmu_event_find(const struct perf_host *host, struct span alias, struct event *event,
		   struct error *error)
{
	const struct event blank = *event;
	struct dir pmus;
	struct pmu pmu;
	int result = -ENOENT;

	(void)pmus_open(host, &pmus);
	while (result != -EINVAL && pmus_next(host, &pmus, &pmu)) {
		struct event found = blank;
		const int outcome = find_on_pmu(host, &pmu, alias, &found, error);

		if (outcome != -ENOENT)
			result = outcome < 0 ? outcome : merge(event, &found, &pmu, error);
	}
	dir_close(&pmus);
	return result;
}

void pmu_event_offer(const struct perf_host *host, struct nearest *nearest)
{
	struct dir pmus;
	struct pmu pmu;

	(void)pmus_open(host, &pmus);
	while (pmus_next(host, &pmus, &pmu))
		offer_aliases(host, &pmu, nearest);
	dir_close(&pmus);
}
