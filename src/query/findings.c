#include "proctop/query/findings.h"

const char *finding_kind_name(enum finding_kind kind)
{
	static const char *const names[] = {
#define AS_NAME(id, name) name,
		FINDING_KINDS(AS_NAME)
#undef AS_NAME
	};

	return names[kind];
}
