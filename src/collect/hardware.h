/* What sysfs says about CPUs and devices: where a CPU sits, and whether a device is real. */
#pragma once

#include "proctop/model/item.h"

struct collector;

/* Asks sysfs only about items that `before`, which may be NULL, does not have. */
void hardware_describe(struct collector *collector, struct item_list *list,
		       const struct item_list *before);
