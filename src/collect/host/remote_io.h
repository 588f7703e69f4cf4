/* The node's NFS mounts, Lustre file systems and RDMA ports, where it has any. */
#pragma once

#include "proctop/model/entity.h"

/* Fails only for lack of memory or descriptors. It can be slow: an adapter's firmware is asked. */
int remote_io_read(int root_fd, struct entity_list *list);

/* The same for Lustre alone. */
int lustre_read(int root_fd, struct entity_list *list);
