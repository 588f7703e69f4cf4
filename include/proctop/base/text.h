/* A shared, immutable string that is always clean: see utf8_clean(). */
#pragma once

#include "proctop/base/refcount.h"
#include "proctop/base/span.h"

struct text {
	struct refcount refs;
	char chars[];
};

/* NULL when memory runs out. */
struct text *text_new(struct span raw);

/* These three take NULL too. */
struct text *text_hold(struct text *text);
void text_drop(struct text *text);
const char *text_chars(const struct text *text);

/* Makes *slot hold `text`, and lets go of what it held. Either may be NULL. */
void text_assign(struct text **slot, struct text *text);
/* Makes *slot say `raw`; allocates only where it said something else. */
int text_update(struct text **slot, struct span raw);
