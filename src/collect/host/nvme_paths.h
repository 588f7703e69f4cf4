/* Multipath NVMe: the disk nvme0n1 is listed beside its paths, nvme0c0n1 and nvme0c1n1. */
#pragma once

#include "proctop/model/entity.h"

bool nvme_is_path(const char *name);

/* Before Linux 6.3 only the paths count: a disk whose counters are 0 gets their sum. 0 or -ENOMEM.
 */
int nvme_sum_paths(struct entity_list *disks);
