/* What sysfs says about CPUs and devices: where a CPU sits, and how a device counts. */
#pragma once

#include "proctop/model/item.h"

struct collector;

/* Takes what it can from `before`, which may be NULL, rather than from sysfs. */
void hardware_describe(struct collector *collector, struct item_list *list,
		       const struct item_list *before);
