AM_MAKEFLAGS = --no-print-directory
ARFLAGS = cr
# With make -s, Automake's line for each file goes too.
V = $(if $(findstring s,$(firstword -$(MAKEFLAGS))),1)

# config.h is forced in, so that no file can see the C library without its feature macros.
AM_CPPFLAGS = -include config.h -I$(srcdir)/include -I$(srcdir)/src -I$(srcdir)/tests \
	-DSYSCONFDIR='"$(sysconfdir)"' $(HARDENING_CPPFLAGS) $(NCURSES_CFLAGS) $(ZSTD_CFLAGS) \
	$(ELF_CFLAGS) $(DW_CFLAGS) $(CMOCKA_CFLAGS)
AM_CFLAGS = -std=c11 -pthread -Wall -Wextra $(HARDENING_CFLAGS)
AM_LDFLAGS = $(HARDENING_LDFLAGS)
product_libraries = libproctop.a $(NCURSES_LIBS) $(ZSTD_LIBS) $(DW_LIBS) $(ELF_LIBS)

# The program

bin_PROGRAMS = proctop
proctop_SOURCES = src/app/main.c
proctop_CFLAGS = $(AM_CFLAGS) $(STRICT_CFLAGS)
proctop_LDADD = $(product_libraries)
# It holds SYSCONFDIR, which changes with the prefix.
$(proctop_OBJECTS): Makefile

noinst_LIBRARIES = libproctop.a
libproctop_a_SOURCES = $(sources) $(headers)
libproctop_a_CFLAGS = $(proctop_CFLAGS)

dist_man_MANS = $(manuals)
bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = completions/proctop.bash
zshcompletiondir = $(datadir)/zsh/site-functions
dist_zshcompletion_DATA = completions/_proctop
EXTRA_DIST = $(documents) $(test_scripts) $(pytest_files) $(stand_alone_sources) $(other_files)

# One file to copy to a node. src/app/static_names.c stands in for what would load a library.
static: proctop-static
proctop-static: $(proctop_OBJECTS) libproctop.a
	$(AM_V_CCLD)$(CC) $(CFLAGS) $(filter-out -pie,$(AM_LDFLAGS)) -static-pie $(LDFLAGS) -s -pthread -o $@ $^ \
		-Wl,--wrap=getpwuid_r,--wrap=getpwnam_r,--wrap=dlopen $(STATIC_LIBS) $(LIBS)
# The service is installed, but not enabled.
systemdunitdir = $(prefix)/lib/systemd/system
nodist_systemdunit_DATA = systemd/proctop.service
MOSTLYCLEANFILES = $(nodist_systemdunit_DATA)
systemd/proctop.service: systemd/proctop.service.in Makefile
	$(AM_V_at)$(MKDIR_P) $(@D)
	$(AM_V_GEN)sed 's|[@]bindir@|$(bindir)|' $< >$@
# Slurm runs it only once slurm.conf names it.
nodist_pkgdata_SCRIPTS = slurm/epilog
MOSTLYCLEANFILES += $(nodist_pkgdata_SCRIPTS)
slurm/epilog: slurm/epilog.in Makefile
	$(AM_V_at)$(MKDIR_P) $(@D)
	$(AM_V_GEN)sed 's|[@]bindir@|$(bindir)|' $< >$@ && chmod +x $@

# Tests
#
#	make check		all of them
#	make quick		the unit tests, and the end-to-end tests marked `smoke`
#	make test_span		the unit program or end-to-end file of that name
#	make test_cpu K=thread	those of its end-to-end tests that pytest -k selects

UNIT_TESTS = $(unit_tests)
SCRIPT_TESTS = $(addprefix $(srcdir)/,$(test_scripts))
PYTEST_FILES = $(addprefix $(srcdir)/,$(pytest_files))

rigs = tests/rigs/simulated_node tests/rigs/made_recording
# Not check_PROGRAMS, which would all be built for any one test.
EXTRA_PROGRAMS = $(rigs) $(unit_tests)
EXTRA_LIBRARIES = tests/libsupport.a
tests_rigs_simulated_node_SOURCES = tests/rigs/simulated_node.c tests/support/made_node.c
tests_rigs_simulated_node_LDADD = $(product_libraries)
tests_rigs_made_recording_SOURCES = tests/rigs/made_recording.c tests/support/made_node.c
tests_rigs_made_recording_LDADD = $(product_libraries)

tests_libsupport_a_SOURCES = $(test_support)
LDADD = tests/libsupport.a $(product_libraries) $(CMOCKA_LIBS)
wrap_allocation = -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=strdup,--wrap=strndup
tests_collect_test_allocation_LDFLAGS = $(AM_LDFLAGS) $(wrap_allocation)
tests_collect_test_fds_LDFLAGS = $(AM_LDFLAGS) $(wrap_allocation)
tests_app_test_allocation_LDFLAGS = $(AM_LDFLAGS) $(wrap_allocation)
tests_remote_test_allocation_LDFLAGS = $(AM_LDFLAGS) $(wrap_allocation)
tests_ui_test_allocation_LDFLAGS = $(AM_LDFLAGS) $(wrap_allocation) \
	-Wl,--wrap=keyboard_key,--wrap=clock_now_ns,--wrap=pthread_create

# A new provider takes one line in the list.
nodist_tests_collect_test_provider_SOURCES = tests/collect/more_providers.c
MOSTLYCLEANFILES += $(nodist_tests_collect_test_provider_SOURCES)
tests_collect_test_provider_SOURCES = tests/collect/test_provider.c
tests/collect/more_providers.c: src/collect/providers.c
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed '/define PROVIDERS/a X(example) \\' $< >$@

# Tests measure these programs, so a sanitizer must not change their size or speed.
stand_alone = $(stand_alone_sources:.c=)
CLEANFILES = $(stand_alone) $(EXTRA_PROGRAMS) $(EXTRA_LIBRARIES) proctop-static
$(stand_alone): %: %.c config.h $(filter tests/workloads/%.h,$(other_files))
	$(AM_V_at)$(MKDIR_P) $(@D)
	$(AM_V_CCLD)$(filter-out -fsanitize% -fno-sanitize%,$(COMPILE) $(AM_LDFLAGS) $(LDFLAGS)) \
		-o $@ $< $(LIBS)

for_pytest = $(nodist_systemdunit_DATA) $(nodist_pkgdata_SCRIPTS) $(bin_PROGRAMS) $(rigs) $(stand_alone)
test-programs: $(if $(CMOCKA_LIBS),$(UNIT_TESTS)) $(if $(PYTEST_FILES),$(for_pytest))
check-local: test-programs
	@PROCTOP_BUILD="$(abs_builddir)" PYTHON="$(PYTHON)" MARKER="$(MARKER)" \
		PYTEST_ADDOPTS="$(if $(K),-k '$(K)') $$PYTEST_ADDOPTS" \
		$(srcdir)/tests/run $(SCRIPT_TESTS) $(UNIT_TESTS) -- $(PYTEST_FILES)

quick:
	@$(MAKE) $(AM_MAKEFLAGS) -s $(if $(filter -j%,$(MAKEFLAGS)),,-j$$(nproc)) check-local MARKER=smoke

test_names = $(sort $(notdir $(unit_tests) $(pytest_files:.py=)))
$(test_names):
	@$(MAKE) $(AM_MAKEFLAGS) -s check-local SCRIPT_TESTS= UNIT_TESTS='$(filter %/$@,$(unit_tests))' \
		PYTEST_FILES='$(filter %/$@.py,$(PYTEST_FILES))'

clean-local:
	rm -rf test-logs fuzzing

# Needs root. For one, and its options: make bench BENCHES=monitor-cost BENCH_ARGS=--help
bench: $(bin_PROGRAMS) $(stand_alone) $(rigs)
	PROCTOP_BUILD="$(abs_builddir)" python3 -B $(srcdir)/tests/bench/run $(BENCHES) -- $(BENCH_ARGS)

# Needs root. For its options: make soak SOAK_ARGS=--help
soak: $(bin_PROGRAMS) $(stand_alone)
	PROCTOP_BUILD="$(abs_builddir)" python3 -B $(srcdir)/tests/bench/soak $(SOAK_ARGS)

# Fuzzing needs clang, so it has a build of its own. For one: make fuzz FUZZ_TARGETS=config
FUZZ_ARGS = -max_total_time=60
fuzz_flags = -O1 -g -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
EXTRA_PROGRAMS += tests/fuzz/fuzzer
tests_fuzz_fuzzer_SOURCES = $(fuzz_sources)
tests_fuzz_fuzzer_LDFLAGS = $(AM_LDFLAGS) -fsanitize=fuzzer
fuzzing/Makefile:
	$(MKDIR_P) fuzzing
	cd fuzzing && $(abs_srcdir)/configure --quiet CC=clang CPPFLAGS=-U_FORTIFY_SOURCE \
		CFLAGS='$(fuzz_flags)'
fuzz: fuzzing/Makefile
	$(MAKE) -C fuzzing tests/fuzz/fuzzer
	nice $(srcdir)/tests/fuzz/run fuzzing/tests/fuzz/fuzzer fuzzing/corpus $(FUZZ_ARGS)

# clang-tidy on every C file, in one run for each folder. For less: make tidy/src/base/span.c tidy/src/model
# The analyzer gives up on a function after this many steps. Its own 225000 take twelve times as long.
TIDY_STEPS = 10000
c_files = $(sort $(filter %.c,$(DISTFILES)))
tidy: $(patsubst %/,tidy/%,$(sort $(dir $(c_files))))
tidy/%: config.h
	@clang-tidy --quiet $(foreach file,$(c_files),$(if $(filter $* $*/,$(file) $(dir $(file))),$(srcdir)/$(file))) \
		-- $(DEFS) $(DEFAULT_INCLUDES) $(AM_CPPFLAGS) -U_FORTIFY_SOURCE \
		-std=c11 -fno-caret-diagnostics -Xclang -analyzer-config -Xclang max-nodes=$(TIDY_STEPS)

.PHONY: test-programs quick $(test_names) static bench soak fuzz tidy

# The files. Each folder adds its own, in its files.am.

sources =
headers =
manuals =
unit_tests =
test_support =
test_scripts =
pytest_files =
stand_alone_sources =
fuzz_sources =
documents = LICENSE NEWS.md README README.md
other_files = \
	.ci/mypy.ini \
	.ci/reuse-cc \
	.ci/rpmlintrc \
	.ci/run \
	.ci/steps.sh \
	.clang-format \
	.clang-tidy \
	bootstrap \
	completions/_proctop \
	completions/proctop.bash \
	debian/changelog \
	debian/control \
	debian/copyright \
	debian/docs \
	debian/rules \
	debian/source/format \
	proctop.spec \
	pytest.ini \
	slurm/epilog.in \
	systemd/proctop.service.in

include $(srcdir)/files.am
