#include "proctop/archive/changes.h"

#include <errno.h>

#include "body_reader.h"
#include "body_writer.h"

int changes_encode(const struct snapshot *base, const struct snapshot *target, struct buffer *out)
{
	body_write_changes(base, target, &(struct omissions){ 0 }, out);
	return out->failed ? -ENOMEM : 0;
}

int changes_apply(const struct snapshot *base, struct span changes, struct snapshot **target)
{
	return body_read(&(struct body_source){ .base = base, .rows_allowed = SIZE_MAX }, changes,
			 target);
}
