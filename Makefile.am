AM_MAKEFLAGS = --no-print-directory
ARFLAGS = cr

# config.h is forced in, so that no file can see the C library without its feature macros.
AM_CPPFLAGS = -include config.h -I$(srcdir)/include -I$(srcdir)/src -I$(srcdir)/tests \
	-DSYSCONFDIR='"$(sysconfdir)"' $(HARDENING_CPPFLAGS) $(NCURSES_CFLAGS) $(CMOCKA_CFLAGS)
AM_CFLAGS = -std=c11 -pthread -Wall -Wextra $(HARDENING_CFLAGS)
AM_LDFLAGS = $(HARDENING_LDFLAGS)
product_libraries = libproctop.a $(NCURSES_LIBS) $(PFM_LIBS)

# The program

bin_PROGRAMS = proctop
proctop_SOURCES = src/app/main.c
proctop_CFLAGS = $(AM_CFLAGS) $(STRICT_CFLAGS)
proctop_LDADD = $(product_libraries)

noinst_LIBRARIES = libproctop.a
libproctop_a_SOURCES = $(sources) $(headers)
libproctop_a_CFLAGS = $(proctop_CFLAGS)

dist_man_MANS = $(manuals)
EXTRA_DIST = $(documents) $(test_scripts) $(pytest_files) $(stand_alone_sources) $(other_files)

# Tests. To run some: make check UNIT_TESTS=tests/base/test_span PYTEST_ADDOPTS='-k tree'

UNIT_TESTS = $(unit_tests)
SCRIPT_TESTS = $(addprefix $(srcdir)/,$(test_scripts))
PYTEST_FILES = $(addprefix $(srcdir)/,$(pytest_files))

if HAVE_CMOCKA
check_PROGRAMS = $(unit_tests)
check_LIBRARIES = tests/libsupport.a
endif
tests_libsupport_a_SOURCES = $(test_support)
LDADD = tests/libsupport.a $(product_libraries) $(CMOCKA_LIBS)

# Tests measure these programs, so a sanitizer must not change their size or speed.
stand_alone = $(stand_alone_sources:.c=)
check_SCRIPTS = $(stand_alone)
CLEANFILES = $(stand_alone)
$(stand_alone): %: %.c config.h $(filter tests/workloads/%.h,$(other_files))
	$(AM_V_at)$(MKDIR_P) $(@D)
	$(AM_V_CCLD)$(filter-out -fsanitize% -fno-sanitize%,$(COMPILE) $(AM_LDFLAGS) $(LDFLAGS)) \
		-o $@ $< $(LIBS)

check-local: $(bin_PROGRAMS) $(check_PROGRAMS) $(check_SCRIPTS)
	@PROCTOP_BUILD="$(abs_builddir)" PYTHON="$(PYTHON)" \
		$(srcdir)/tests/run $(SCRIPT_TESTS) $(UNIT_TESTS) -- $(PYTEST_FILES)

clean-local:
	rm -rf test-logs

# Needs root. For its options: make bench BENCH_ARGS=--help
bench: $(bin_PROGRAMS) $(stand_alone)
	@PROCTOP_BUILD="$(abs_builddir)" python3 -B $(srcdir)/tests/bench/monitor-cost $(BENCH_ARGS)

# clang-tidy on every C file. For one: make tidy/src/base/span.c
tidy: $(addprefix tidy/,$(sort $(filter %.c,$(DISTFILES))))
tidy/%: % config.h
	@clang-tidy --quiet $< -- $(DEFS) $(DEFAULT_INCLUDES) $(AM_CPPFLAGS) -U_FORTIFY_SOURCE \
		-std=c11 -fno-caret-diagnostics

.PHONY: bench tidy

# The files

sources = \
	src/base/array.c \
	src/base/buffer.c \
	src/base/clock.c \
	src/base/dir.c \
	src/base/error.c \
	src/base/file.c \
	src/base/number_list.c \
	src/base/span.c \
	src/base/text.c \
	src/base/thread.c \
	src/base/units.c \
	src/base/utf8.c \
	src/collect/actions.c \
	src/collect/collector.c \
	src/collect/commands.c \
	src/collect/crew.c \
	src/collect/hardware.c \
	src/collect/ledger.c \
	src/collect/live.c \
	src/collect/meters.c \
	src/collect/node.c \
	src/collect/origins.c \
	src/collect/pool.c \
	src/collect/process_job.c \
	src/collect/reader.c \
	src/collect/reaping.c \
	src/collect/roster.c \
	src/collect/thread_list.c \
	src/collect/users.c \
	src/collect/visit.c \
	src/collect/walks.c \
	src/model/counters.c \
	src/model/demand.c \
	src/model/item.c \
	src/model/snapshot.c \
	src/model/task.c \
	src/model/value.c \
	src/procfs/node_files.c \
	src/procfs/smaps.c \
	src/procfs/task_files.c

headers = \
	include/proctop/base/array.h \
	include/proctop/base/buffer.h \
	include/proctop/base/clock.h \
	include/proctop/base/dir.h \
	include/proctop/base/error.h \
	include/proctop/base/file.h \
	include/proctop/base/number_list.h \
	include/proctop/base/refcount.h \
	include/proctop/base/span.h \
	include/proctop/base/text.h \
	include/proctop/base/thread.h \
	include/proctop/base/units.h \
	include/proctop/base/utf8.h \
	include/proctop/collect/live.h \
	include/proctop/model/counters.h \
	include/proctop/model/demand.h \
	include/proctop/model/item.h \
	include/proctop/model/snapshot.h \
	include/proctop/model/source.h \
	include/proctop/model/task.h \
	include/proctop/model/value.h \
	include/proctop/perf/event.h \
	include/proctop/perf/host.h \
	include/proctop/perf/meter.h \
	include/proctop/procfs/node_files.h \
	include/proctop/procfs/smaps.h \
	include/proctop/procfs/task_files.h \
	src/collect/actions.h \
	src/collect/collector.h \
	src/collect/commands.h \
	src/collect/crew.h \
	src/collect/hardware.h \
	src/collect/ledger.h \
	src/collect/meters.h \
	src/collect/node.h \
	src/collect/origins.h \
	src/collect/pool.h \
	src/collect/process_job.h \
	src/collect/reader.h \
	src/collect/reaping.h \
	src/collect/roster.h \
	src/collect/thread_list.h \
	src/collect/users.h \
	src/collect/visit.h \
	src/collect/walks.h

unit_tests = \
	tests/base/test_array \
	tests/base/test_buffer \
	tests/base/test_clock \
	tests/base/test_dir \
	tests/base/test_error \
	tests/base/test_file \
	tests/base/test_number_list \
	tests/base/test_span \
	tests/base/test_text \
	tests/base/test_thread \
	tests/base/test_units \
	tests/base/test_utf8 \
	tests/model/test_counters \
	tests/model/test_demand \
	tests/model/test_item \
	tests/model/test_snapshot \
	tests/model/test_task \
	tests/model/test_value

test_support = \
	tests/support/random.h \
	tests/support/test.h \
	tests/support/tree.c \
	tests/support/tree.h

test_scripts = \
	tests/check-layers \
	tests/check-layers-can-fail

pytest_files =

stand_alone_sources = \
	tests/bench/crowd.c \
	tests/bench/floor.c

manuals =

documents = \
	LICENSE

other_files = \
	.ci/mypy.ini \
	.ci/run \
	.ci/steps.sh \
	.clang-format \
	.clang-tidy \
	bootstrap \
	tests/bench/measure.py \
	tests/bench/monitor-cost \
	tests/run \
	tests/tools/cells.py \
	tests/tools/painter.py \
	tests/tools/screenshot
