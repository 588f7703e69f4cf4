AC_PREREQ([2.69])
AC_INIT([proctop], [0.2.0])
AC_CONFIG_SRCDIR([src/base/span.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
dnl The program is for Linux alone, so the Makefile may use GNU make.
AM_INIT_AUTOMAKE([1.13 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AC_PROG_RANLIB
AC_CHECK_TOOL([AR], [ar], [ar])

dnl PROCTOP_TRY_FLAGS(VARIABLE, FLAGS): adds each flag that builds a program without a warning.
dnl Most compilers take them all, so that is tried first.
AC_DEFUN([PROCTOP_TRY_FLAGS], [
	saved_CFLAGS=$CFLAGS
	all_flags="m4_normalize([$2])"
	for flag in "$all_flags" $all_flags; do
		AC_MSG_CHECKING([whether $CC takes $flag])
		CFLAGS="$saved_CFLAGS -Werror $$1 $flag"
		AC_LINK_IFELSE([AC_LANG_SOURCE([[int main(void) { return 0; }]])],
			[AC_MSG_RESULT([yes]); $1="$$1 $flag"], [AC_MSG_RESULT([no])])
		test "$$1" != " $all_flags" || break
	done
	CFLAGS=$saved_CFLAGS
	AC_SUBST([$1])
])

# Language and threads

saved_CFLAGS=$CFLAGS
CFLAGS="-std=c11 -pthread $CFLAGS"
AC_MSG_CHECKING([for C11 atomics and POSIX threads])
AC_LINK_IFELSE([AC_LANG_PROGRAM([[
	#include <pthread.h>
	#include <stdatomic.h>
	static atomic_int count;
]], [[return atomic_load(&count) + pthread_detach(pthread_self());]])],
	[AC_MSG_RESULT([yes])],
	[AC_MSG_RESULT([no])
	 AC_MSG_ERROR([proctop needs a C11 compiler with <stdatomic.h> and POSIX threads])])
CFLAGS=$saved_CFLAGS

# Hardening and warnings

AC_MSG_CHECKING([whether to define _FORTIFY_SOURCE])
AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[
	#if defined _FORTIFY_SOURCE || !defined __OPTIMIZE__
	#error already chosen, or of no use
	#endif
]])], [AC_MSG_RESULT([yes]); HARDENING_CPPFLAGS=-D_FORTIFY_SOURCE=2], [AC_MSG_RESULT([no])])
AC_SUBST([HARDENING_CPPFLAGS])
PROCTOP_TRY_FLAGS([HARDENING_CFLAGS],
	[-fPIE -fstack-protector-strong -fstack-clash-protection -fcf-protection])
PROCTOP_TRY_FLAGS([HARDENING_LDFLAGS], [-pie -Wl,-z,relro -Wl,-z,now -Wl,-z,noexecstack])

AC_ARG_ENABLE([werror],
	[AS_HELP_STRING([--enable-werror], [build src with strict warnings, as errors])])
AS_IF([test "x$enable_werror" = xyes], [
	PROCTOP_TRY_FLAGS([STRICT_CFLAGS], [
		-Werror -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes
		-Wold-style-definition -Wformat=2 -Wcast-qual -Wcast-align -Wvla -Wundef
		-Wwrite-strings -Wpointer-arith -Wimplicit-fallthrough -Wduplicated-cond
		-Wlogical-op -Wmissing-variable-declarations])
])

# Libraries

AC_SEARCH_LIBS([llround], [m], [], [AC_MSG_ERROR([proctop needs the C maths library])])
AC_SEARCH_LIBS([dlopen], [dl], [], [AC_MSG_ERROR([proctop needs dlopen from the C library])])


m4_ifndef([PKG_CHECK_MODULES], [m4_fatal([pkg-config is missing: install it, then run autoreconf])])
PKG_PROG_PKG_CONFIG
PKG_CHECK_MODULES([NCURSES], [ncursesw], [], [AC_MSG_ERROR([m4_normalize([
	proctop needs ncursesw and pkg-config: install libncurses-dev and pkg-config (Debian),
	or ncurses-devel and pkgconf (Fedora, RHEL)])])])
AC_DEFINE([NCURSES_WIDECHAR], [1], [Have <curses.h> declare its wide-character calls.])

PKG_CHECK_MODULES([ZSTD], [libzstd >= 1.4.0], [], [AC_MSG_ERROR([m4_normalize([
	proctop needs libzstd 1.4 or later: install libzstd-dev (Debian) or libzstd-devel (Fedora,
	RHEL)])])])

AC_ARG_WITH([libelf], [AS_HELP_STRING([--without-libelf], [do without function names])])
have_libelf=no
AS_IF([test "x$with_libelf" != xno],
	[PKG_CHECK_MODULES([ELF], [libelf], [have_libelf=yes], [have_libelf=no])])
AS_IF([test $have_libelf = yes], [
	AC_DEFINE([HAVE_LIBELF], [1], [Define where libelf supplies function names.])
], [test "x$with_libelf" = xyes], [
	AC_MSG_ERROR([libelf is missing: install libelf-dev (Debian) or elfutils-libelf-devel (Fedora, RHEL)])
])

AC_ARG_WITH([libdw],
	[AS_HELP_STRING([--without-libdw], [do without unwind tables and source lines])])
have_libdw=no
AS_IF([test "x$with_libdw" != xno && test $have_libelf = yes],
	[PKG_CHECK_MODULES([DW], [libdw], [have_libdw=yes], [have_libdw=no])])
AS_IF([test $have_libdw = yes], [
	AC_DEFINE([HAVE_LIBDW], [1], [Define where libdw reads unwind tables and source lines.])
], [test "x$with_libdw" = xyes], [
	AC_MSG_ERROR([libdw is missing: install libdw-dev (Debian) or elfutils-devel (Fedora, RHEL)])
])

AC_ARG_WITH([libpfm],
	[AS_HELP_STRING([--without-libpfm], [do without CPU-specific perf event names])])
have_libpfm=no
AS_IF([test "x$with_libpfm" != xno], [
	AC_CHECK_HEADER([perfmon/pfmlib_perf_event.h],
		[AC_CHECK_LIB([pfm], [pfm_get_os_event_encoding], [have_libpfm=yes])])
])
AS_IF([test $have_libpfm = yes], [
	AC_DEFINE([HAVE_LIBPFM], [1], [Define where libpfm4 supplies event names.])
	AC_SEARCH_LIBS([dlopen], [dl])
], [test "x$with_libpfm" = xyes], [
	AC_MSG_ERROR([libpfm4 is missing: install libpfm4-dev (Debian) or libpfm-devel (Fedora, RHEL)])
])

static_modules="ncursesw libzstd"
AS_IF([test $have_libelf = yes], [static_modules="$static_modules libelf"])
AS_IF([test $have_libdw = yes], [static_modules="$static_modules libdw"])
AC_SUBST([STATIC_LIBS], [`$PKG_CONFIG --static --libs $static_modules 2>/dev/null`])
AC_CHECK_LIB([supc++], [__cxa_demangle], [STATIC_LIBS="$STATIC_LIBS -Wl,-u,__cxa_demangle -lsupc++"])

# Only to test

PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test $have_cmocka = yes])

dnl The first python3 on the PATH is often a private one, without the system's packages.
AC_ARG_VAR([PYTHON], [a Python 3 that has pytest, for the end-to-end tests])
AC_MSG_CHECKING([for a Python with pytest])
AS_IF([test -z "$PYTHON"], [
	for python in /usr/bin/python3 python3; do
		AS_IF([$python -c 'import pytest' 2>/dev/null], [PYTHON=$python; break])
	done
])
AC_MSG_RESULT([${PYTHON:-none}])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
AC_MSG_NOTICE([libelf: $have_libelf; libdw: $have_libdw; libpfm4: $have_libpfm; cmocka: $have_cmocka; pytest: ${PYTHON:-no}])
