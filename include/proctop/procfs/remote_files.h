/* Parsers for network file systems' statistics. They fail only for lack of memory. */
#pragma once

#include "proctop/base/span.h"
#include "proctop/model/entity.h"

/*
 * Adds the traffic with NFS servers, which leaves out what the page cache answers. Mounts of one
 * superblock share their counters, and get one item.
 */
int mountstats_parse(struct span text, struct span mountinfo, struct entity_list *list);

/* Takes lines up to the next mount of a Lustre client; its file system's name, or empty. */
struct span mountstats_next_lustre(struct span *text);

/* `instance` is the folder under llite: the file system's name, a dash and an address. */
struct entity *lustre_add(struct entity_list *list, struct span instance);
void lustre_stats_parse(struct span text, struct entity *entity);
