#include "proctop/model/job_record.h"

#include <string.h>

#include "proctop/base/span.h"

bool job_record_is(const struct job_record *record, const char *state)
{
	return strcmp(record->state, state) == 0;
}

bool job_record_has_ended(const struct job_record *record)
{
	return span_lists(span_of("COMPLETING,COMPLETED,FAILED,CANCELLED,TIMEOUT,OUT_OF_MEMORY,"
				  "NODE_FAIL,PREEMPTED,DEADLINE,BOOT_FAIL"),
			  record->state) &&
	       record->is_known;
}
