/* cmocka, with the headers that it expects before it. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "proctop/base/span.h"

#ifdef __clang_analyzer__
/* cmocka does not declare that a failed assertion never returns, so the analyzer would go on. */
#undef assert_true
#undef assert_false
#undef assert_non_null
#undef assert_null
#undef assert_int_equal
#undef fail
#define assert_true(claim) ((claim) ? (void)0 : __builtin_trap())
#define assert_false(claim) assert_true(!(claim))
#define assert_non_null(pointer) assert_true((pointer) != NULL)
#define assert_null(pointer) assert_true((pointer) == NULL)
#define assert_int_equal(a, b) assert_true((uintmax_t)(a) == (uintmax_t)(b))
#define fail() __builtin_trap()
#endif

/* Compares a span with a string, and prints both where they differ. */
#define assert_span_equal(span, expected) check_span(span, expected, __FILE__, __LINE__)

static inline void check_span(struct span span, const char *expected, const char *file, int line)
{
	if (span_is(span, expected))
		return;
	print_error("\"%.*s\" != \"%s\"\n", SPAN_ARG(span), expected);
	_fail(file, line);
}
