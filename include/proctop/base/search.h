/* Finds typed text in names and command lines. */
#pragma once

/*
 * Where `part` is in `text`, both UTF-8, or NULL. Letter case, the kind of space, and whether an
 * accent is a character of its own make no difference.
 */
const char *search_text(const char *text, const char *part);
