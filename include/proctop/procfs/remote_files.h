/* Parsers for network file systems' statistics. They add to `list`, and fail only for memory. */
#pragma once

#include "proctop/base/span.h"
#include "proctop/model/item.h"

/* Each NFS mount's traffic with its server, which leaves out what the page cache answers. */
int mountstats_parse(struct span text, struct item_list *list);

/* `instance` is the folder under llite: the file system's name, a dash and an address. */
int lustre_stats_parse(struct span text, struct span instance, struct item_list *list);
