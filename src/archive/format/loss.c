#include <inttypes.h>

#include "proctop/archive/decoder.h"
#include "proctop/base/buffer.h"
#include "proctop/base/timestamp.h"

void loss_describe(const struct loss *loss, struct error *message)
{
	char when[96] = "";
	char count[48] = "";

	if (loss->after_ns)
		string_append(when, sizeof when, " after %s",
			      timestamp_label(loss->after_ns, TIMESTAMP_IN_FULL).text);
	if (loss->before_ns)
		string_append(when, sizeof when, "%s before %s", loss->after_ns ? " and" : "",
			      timestamp_label(loss->before_ns, TIMESTAMP_IN_FULL).text);
	if (loss->frames)
		string_printf(count, sizeof count, ", %" PRIu32 " frame%s lost", loss->frames,
			      loss->frames == 1 ? "" : "s");
	if (loss->newer_version)
		error_set(message,
			  "what was recorded%s is in format %u, and this proctop reads format %d: "
			  "use a newer one",
			  when, loss->newer_version, FRAME_VERSION);
	else if (loss->is_preamble)
		error_set(message, "skipped %" PRIu64 " bytes that are not a recording: '%s'",
			  loss->bytes, loss->last_line);
	else
		error_set(message, "damaged%s: %" PRIu64 " bytes skipped at offset %" PRIu64 "%s",
			  when, loss->bytes, loss->offset, count);
}
