/* Which disks and interfaces make up the node's totals, and which count nothing. */
#pragma once

#include "proctop/model/entity.h"

struct collector;

/* Asks sysfs about devices that `before`, which may be NULL, lacks; about others now and then. */
void devices_describe(struct collector *collector, struct entity_list *list,
		      const struct entity_list *before);
