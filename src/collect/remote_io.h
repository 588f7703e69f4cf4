/* The node's NFS mounts, Lustre file systems and InfiniBand ports, where it has any. */
#pragma once

#include "proctop/model/item.h"

/* Fails only for lack of memory. An adapter's counters come from its firmware, which can be slow.
 */
int remote_io_read(int root_fd, struct item_list *list);
