/* Ownership of immutable objects that threads share. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

struct refcount {
	atomic_uint holders;
};

static inline void refcount_init(struct refcount *count)
{
	atomic_init(&count->holders, 1);
}

static inline void refcount_hold(struct refcount *count)
{
	atomic_fetch_add_explicit(&count->holders, 1, memory_order_relaxed);
}

/* True for the last holder, who then frees the object. */
static inline bool refcount_drop(struct refcount *count)
{
	return atomic_fetch_sub_explicit(&count->holders, 1, memory_order_acq_rel) == 1;
}

/* True when the caller is the only holder, and so may change the object. */
static inline bool refcount_is_sole(struct refcount *count)
{
	return atomic_load_explicit(&count->holders, memory_order_acquire) == 1;
}
