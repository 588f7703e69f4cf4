/* What sysfs says about CPUs and devices: where a CPU sits, and how a device counts. */
#pragma once

#include "proctop/model/entity.h"

struct collector;

/* Takes what it can from `before`, which may be NULL, rather than from sysfs. */
void hardware_describe(struct collector *collector, struct entity_list *list,
		       const struct entity_list *before);
