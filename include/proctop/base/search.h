/* Finds typed text in names and command lines. */
#pragma once

#include <stdbool.h>

/*
 * Where `part` is in `text`, both UTF-8, or NULL. Letter case, the kind of space, and whether an
 * accent is a character of its own make no difference.
 */
const char *search_text(const char *text, const char *part);
/* Whether the text has one of the parts in "a|b". Bars with nothing between them are plain text. */
bool search_alternatives(const char *text, const char *parts);
