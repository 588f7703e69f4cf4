/* --check: each source of data, tried as this user. */

#include "modes.h"
#include "proctop/collect/capability_check.h"
#include "proctop/perf/access.h"

static void add_line(struct buffer *out, const char *subject, enum status status,
		     const char *reason)
{
	buffer_printf(out, "%-34s %s%s%s\n", subject,
		      status == STATUS_OK ? "ok" : status_name(status), reason[0] ? ": " : "",
		      reason);
}

static void check_counters(struct perf_host *perf, struct buffer *out)
{
	char subject[64];

	if (!perf) {
		add_line(out, "counters", STATUS_UNSUPPORTED, refusal_text(REFUSAL_TURNED_OFF));
		return;
	}

	const struct perf_access access = perf_access_check(perf);
	for (enum access_subject i = 0; i < ACCESS_SUBJECT_COUNT; i++)
		add_line(out,
			 string_printf(subject, sizeof subject, "counters: %s",
				       access_subject_name(i)),
			 refusal_status(access.refusals[i]), refusal_text(access.refusals[i]));
	if (!access.refusals[ACCESS_OWN_TASK])
		add_line(out, "counters: new threads",
			 access.follows_threads ? STATUS_OK : STATUS_PARTIAL,
			 access.follows_threads ? ""
						: "counted from the next refresh; Linux 5.13 "
						  "counts them from their start");
	if (access.has_paranoid)
		buffer_printf(out, "%-34s %d\n", "kernel.perf_event_paranoid", access.paranoid);
}

void check_sources(const char *root, struct perf_host *perf, struct buffer *out)
{
	struct capability_check check;

	capability_check_run(root, perf != NULL, &check);
	for (size_t i = 0; i < check.count; i++)
		add_line(out, check.findings[i].subject, check.findings[i].status,
			 check.findings[i].reason);
	check_counters(perf, out);
}
