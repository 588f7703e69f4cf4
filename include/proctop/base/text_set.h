/* Strings that are made for a while, each kept once. */
#pragma once

#include "proctop/base/array.h"
#include "proctop/base/text.h"

/* All zeros is an empty one. */
struct text_set {
	ARRAY_OF(struct text *) all;
};

/* A copy that lasts until text_set_clear(); NULL when memory runs out. For a few strings. */
const char *text_set_keep(struct text_set *set, const char *string);
void text_set_clear(struct text_set *set);
