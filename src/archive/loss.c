#include <inttypes.h>

#include "proctop/archive/decoder.h"
#include "proctop/base/buffer.h"
#include "proctop/base/clock.h"
#include "proctop/base/units.h"

static struct label local_time(int64_t wall_ns)
{
	const time_t moment = (time_t)(wall_ns / NS_PER_S);
	struct label label;
	struct tm parts;

	if (!localtime_r(&moment, &parts) ||
	    !strftime(label.text, sizeof label.text, "%F %T", &parts))
		string_printf(label.text, sizeof label.text, "?");
	return label;
}

void loss_describe(const struct loss *loss, struct error *message)
{
	char when[96] = "";
	char count[48] = "";

	if (loss->after_ns)
		string_append(when, sizeof when, " after %s", local_time(loss->after_ns).text);
	if (loss->before_ns)
		string_append(when, sizeof when, "%s before %s", loss->after_ns ? " and" : "",
			      local_time(loss->before_ns).text);
	if (loss->frames)
		string_printf(count, sizeof count, ", %" PRIu32 " frame%s lost", loss->frames,
			      loss->frames == 1 ? "" : "s");
	if (loss->newer_version)
		error_set(message,
			  "what was recorded%s is in format %u, and this proctop reads format %d: "
			  "use "
			  "a newer one",
			  when, loss->newer_version, FRAME_VERSION);
	else if (loss->is_preamble)
		error_set(message, "skipped %" PRIu64 " bytes that are not a recording: '%s'",
			  loss->bytes, loss->excerpt);
	else
		error_set(message, "damaged%s: %" PRIu64 " bytes skipped at offset %" PRIu64 "%s",
			  when, loss->bytes, loss->offset, count);
}
