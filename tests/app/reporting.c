#include "reporting.h"

#include <errno.h>
#include <string.h>

#include "app/setup/options.h"
#include "support/test.h"

static const char *const ways[] = {
	"-f json",
	"-f text",
	"-f top",
	"-f prometheus",
	"-f csv --view memory --group subtree",
	"-f text --view io --group user",
	"-f json --view counters -H",
	"-f text --group tree -H -i",
	"-f json --view jobs",
	"-f text --view jobs --group step",
	"-f csv --group cgroup",
	"-f csv --group name --sort pss",
	"-f text --view cpus",
	"-f json --view cpus --group socket",
	"-f text --view devices",
	"-f json --view memory --group subtree --where rss>1M",
	"-f text --view waits -H",
	"-f json --view waits --group user",
	"-f json -j 4711",
};

const char *reporting_way(size_t index)
{
	return index < ARRAY_SIZE(ways) ? ways[index] : NULL;
}

size_t reporting_way_count(void)
{
	return ARRAY_SIZE(ways);
}

/* False where memory ran out. */
static bool apply_options(struct settings *settings, const char *options)
{
	char line[256];
	char *words[32];
	char *rest = string_printf(line, sizeof line, "proctop %s", options);
	struct error error;
	int count = 0;

	while ((words[count] = strsep(&rest, " ")))
		count++;
	if (command_line_parse(settings, count, words, &error) == 0 &&
	    settings_conclude(settings, &error) == 0)
		return true;
	if (!strstr(error.text, "out of memory"))
		fail_msg("%s: %s", options, error.text);
	return false;
}

int reporting_open(struct reporting *reporting, const char *options, struct event_list *events)
{
	struct settings *settings = settings_new(true);
	struct error error;

	*reporting = (struct reporting){ .settings = settings };
	if (!settings || !apply_options(settings, options))
		return -ENOMEM;
	settings->spec.charset = CHARSET_ASCII;

	const bool is_text = settings->report.format == FORMAT_TEXT;
	struct event_list *list = events ? event_list_hold(events) : event_list_new();
	const int result = list ? query_init(&reporting->query, &settings->spec,
					     is_text ? AUDIENCE_TEXT : AUDIENCE_MACHINE, list)
				: -ENOMEM;

	event_list_drop(list);
	if (result < 0)
		return result;
	if (settings_apply_layouts(settings, &reporting->query, NULL, &error) < 0)
		fail_msg("%s: %s", options, error.text);
	return query_run(&reporting->query);
}

void reporting_close(struct reporting *reporting)
{
	query_free(&reporting->query);
	if (reporting->settings)
		settings_free(reporting->settings);
}
