/* The node's NFS mounts, Lustre file systems and RDMA ports, where it has any. */
#pragma once

#include "proctop/base/error.h"
#include "proctop/model/entity.h"

/* Fails only for lack of memory or descriptors. It can be slow: an adapter's firmware is asked. */
int remote_io_read(int root_fd, struct entity_list *list);
/* Two of its parts. */
int lustre_read(int root_fd, struct entity_list *list);
int rdma_read(int root_fd, struct entity_list *list);

/* A missing file is no failure; a lack of memory or descriptors is. */
static inline int shortage_in(int result)
{
	return error_is_shortage(result) ? result : 0;
}
