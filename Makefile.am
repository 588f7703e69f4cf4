AM_MAKEFLAGS = --no-print-directory
ARFLAGS = cr

# config.h is forced in, so that no file can see the C library without its feature macros.
AM_CPPFLAGS = -include config.h -I$(srcdir)/include -I$(srcdir)/src -I$(srcdir)/tests \
	-DSYSCONFDIR='"$(sysconfdir)"' $(HARDENING_CPPFLAGS) $(NCURSES_CFLAGS) $(ZSTD_CFLAGS) \
	$(ELF_CFLAGS) $(CMOCKA_CFLAGS)
AM_CFLAGS = -std=c11 -pthread -Wall -Wextra $(HARDENING_CFLAGS)
AM_LDFLAGS = $(HARDENING_LDFLAGS)
product_libraries = libproctop.a $(NCURSES_LIBS) $(ZSTD_LIBS) $(ELF_LIBS)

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

# Tests. To run some: make check UNIT_TESTS=tests/base/test_span PYTEST_ADDOPTS='-k tree'

UNIT_TESTS = $(unit_tests)
SCRIPT_TESTS = $(addprefix $(srcdir)/,$(test_scripts))
PYTEST_FILES = $(addprefix $(srcdir)/,$(pytest_files))

rigs = tests/rigs/simulated_node tests/rigs/made_recording
check_PROGRAMS = $(rigs)
tests_rigs_simulated_node_SOURCES = tests/rigs/simulated_node.c tests/support/made_node.c
tests_rigs_simulated_node_LDADD = $(product_libraries)
tests_rigs_made_recording_SOURCES = tests/rigs/made_recording.c tests/support/made_node.c
tests_rigs_made_recording_LDADD = $(product_libraries)

if HAVE_CMOCKA
check_PROGRAMS += $(unit_tests)
check_LIBRARIES = tests/libsupport.a
endif
tests_libsupport_a_SOURCES = $(test_support)
LDADD = tests/libsupport.a $(product_libraries) $(CMOCKA_LIBS)
wrap_allocation = -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=strdup,--wrap=strndup
tests_collect_test_allocation_LDFLAGS = $(AM_LDFLAGS) $(wrap_allocation)
tests_app_test_allocation_LDFLAGS = $(AM_LDFLAGS) $(wrap_allocation)
tests_remote_test_allocation_LDFLAGS = $(AM_LDFLAGS) $(wrap_allocation)
tests_ui_test_allocation_LDFLAGS = $(AM_LDFLAGS) $(wrap_allocation) \
	-Wl,--wrap=keyboard_key,--wrap=clock_now_ns,--wrap=pthread_create

# Tests measure these programs, so a sanitizer must not change their size or speed.
stand_alone = $(stand_alone_sources:.c=)
check_SCRIPTS = $(stand_alone)
CLEANFILES = $(stand_alone) proctop-static
$(stand_alone): %: %.c config.h $(filter tests/workloads/%.h,$(other_files))
	$(AM_V_at)$(MKDIR_P) $(@D)
	$(AM_V_CCLD)$(filter-out -fsanitize% -fno-sanitize%,$(COMPILE) $(AM_LDFLAGS) $(LDFLAGS)) \
		-o $@ $< $(LIBS)

check-local: $(nodist_systemdunit_DATA) $(bin_PROGRAMS) $(check_PROGRAMS) $(check_SCRIPTS)
	@PROCTOP_BUILD="$(abs_builddir)" PYTHON="$(PYTHON)" \
		$(srcdir)/tests/run $(SCRIPT_TESTS) $(UNIT_TESTS) -- $(PYTEST_FILES)

clean-local:
	rm -rf test-logs fuzzing

# Needs root. For one, and its options: make bench BENCHES=monitor-cost BENCH_ARGS=--help
BENCHES = $(notdir $(filter tests/bench/%-cost,$(other_files)))
bench: $(bin_PROGRAMS) $(stand_alone) $(rigs)
	@status=0; for name in $(BENCHES); do \
		echo "== $$name"; \
		PROCTOP_BUILD="$(abs_builddir)" python3 -B $(srcdir)/tests/bench/$$name $(BENCH_ARGS) || \
			status=1; \
	done; exit $$status

# Needs root. For its options: make soak SOAK_ARGS=--help
soak: $(bin_PROGRAMS) $(stand_alone)
	PROCTOP_BUILD="$(abs_builddir)" python3 -B $(srcdir)/tests/bench/soak $(SOAK_ARGS)

# Fuzzing needs clang, so it has a build of its own. For one: make fuzz FUZZ_TARGETS=config
FUZZ_ARGS = -max_total_time=60
fuzz_flags = -O1 -g -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
EXTRA_PROGRAMS = tests/fuzz/fuzzer
tests_fuzz_fuzzer_SOURCES = tests/fuzz/main.c tests/fuzz/profiles.c tests/fuzz/recordings.c \
	tests/fuzz/slurm_conf.c tests/fuzz/steps.c tests/fuzz/texts.c
tests_fuzz_fuzzer_LDFLAGS = $(AM_LDFLAGS) -fsanitize=fuzzer
fuzzing/Makefile:
	$(MKDIR_P) fuzzing
	cd fuzzing && $(abs_srcdir)/configure --quiet CC=clang CPPFLAGS=-U_FORTIFY_SOURCE \
		CFLAGS='$(fuzz_flags)'
fuzz: fuzzing/Makefile
	$(MAKE) -C fuzzing tests/fuzz/fuzzer
	nice $(srcdir)/tests/fuzz/run fuzzing/tests/fuzz/fuzzer fuzzing/corpus $(FUZZ_ARGS)

# clang-tidy on every C file. For one: make tidy/src/base/span.c
# The analyzer gives up on a function after this many steps. Its own 225000 take six times as long.
TIDY_STEPS = 30000
tidy: $(addprefix tidy/,$(sort $(filter %.c,$(DISTFILES))))
tidy/%: % config.h
	@clang-tidy --quiet $< -- $(DEFS) $(DEFAULT_INCLUDES) $(AM_CPPFLAGS) -U_FORTIFY_SOURCE \
		-std=c11 -fno-caret-diagnostics -Xclang -analyzer-config -Xclang max-nodes=$(TIDY_STEPS)

.PHONY: static bench soak fuzz tidy

# The files

sources = \
	src/app/check.c \
	src/app/command_line.c \
	src/app/command_link.c \
	src/app/command_reaping.c \
	src/app/command_run.c \
	src/app/command_sampler.c \
	src/app/command_signals.c \
	src/app/command_tasks.c \
	src/app/command_watcher.c \
	src/app/config_file.c \
	src/app/format_rules.c \
	src/app/listings.c \
	src/app/many_nodes.c \
	src/app/mode_agent.c \
	src/app/mode_batch.c \
	src/app/mode_record.c \
	src/app/mode_screen.c \
	src/app/modes.c \
	src/app/options.c \
	src/app/output.c \
	src/app/process.c \
	src/app/recorder.c \
	src/app/selection_options.c \
	src/app/settings.c \
	src/app/slurm_conf.c \
	src/app/source_perf_data.c \
	src/app/source_replay.c \
	src/app/sources.c \
	src/app/static_names.c \
	src/archive/body_reader.c \
	src/archive/body_writer.c \
	src/archive/cells.c \
	src/archive/changes.c \
	src/archive/decoder.c \
	src/archive/delta_reader.c \
	src/archive/encoder.c \
	src/archive/file_index.c \
	src/archive/fill_in.c \
	src/archive/folder.c \
	src/archive/frame.c \
	src/archive/frame_summary.c \
	src/archive/history_ring.c \
	src/archive/loss.c \
	src/archive/overview.c \
	src/archive/player.c \
	src/archive/progress.c \
	src/archive/recording_file.c \
	src/archive/replay.c \
	src/archive/reverse_delta.c \
	src/archive/schema.c \
	src/archive/schema_map.c \
	src/archive/seeking.c \
	src/archive/snapshot_queue.c \
	src/archive/store.c \
	src/archive/task_reader.c \
	src/archive/time_range.c \
	src/archive/track.c \
	src/archive/wire.c \
	src/archive/writer.c \
	src/base/array.c \
	src/base/buffer.c \
	src/base/checksum.c \
	src/base/clock.c \
	src/base/dir.c \
	src/base/error.c \
	src/base/file.c \
	src/base/locale.c \
	src/base/mountinfo.c \
	src/base/number_list.c \
	src/base/quantity.c \
	src/base/replace.c \
	src/base/safe_path.c \
	src/base/search.c \
	src/base/span.c \
	src/base/text.c \
	src/base/thread.c \
	src/base/time_parse.c \
	src/base/timestamp.c \
	src/base/units.c \
	src/base/utf8.c \
	src/base/window.c \
	src/base/work_queue.c \
	src/collect/capability_check.c \
	src/collect/cgroup/cgroup_reads.c \
	src/collect/cgroup/cgroups.c \
	src/collect/cgroup/memory_gauge.c \
	src/collect/cgroup/oom_kills.c \
	src/collect/core/actions.c \
	src/collect/core/child_accounting.c \
	src/collect/core/collector.c \
	src/collect/core/fd_cache.c \
	src/collect/core/live.c \
	src/collect/core/pid_scan.c \
	src/collect/core/proc_files.c \
	src/collect/core/proc_table.c \
	src/collect/core/process_work.c \
	src/collect/core/reader.c \
	src/collect/core/refresh.c \
	src/collect/core/thread_list.c \
	src/collect/core/thread_sums.c \
	src/collect/host/cpus.c \
	src/collect/host/devices.c \
	src/collect/host/host.c \
	src/collect/host/logins.c \
	src/collect/host/memory.c \
	src/collect/host/nvme_paths.c \
	src/collect/host/rdma.c \
	src/collect/host/remote_io.c \
	src/collect/job/cgroup_sets.c \
	src/collect/job/job_assign.c \
	src/collect/job/job_lists.c \
	src/collect/job/job_supervisors.c \
	src/collect/job/job_table.c \
	src/collect/job/jobs.c \
	src/collect/job/slurm_env.c \
	src/collect/perf/counter_sets.c \
	src/collect/perf/profiling.c \
	src/collect/pool/pool.c \
	src/collect/pool/thread_group.c \
	src/collect/proc/cmdline.c \
	src/collect/proc/detail_lists.c \
	src/collect/proc/mappings.c \
	src/collect/proc/open_files.c \
	src/collect/proc/smaps_reads.c \
	src/collect/proc/users.c \
	src/model/counters.c \
	src/model/demand.c \
	src/model/entity.c \
	src/model/hosts.c \
	src/model/job.c \
	src/model/memory_limit.c \
	src/model/profile.c \
	src/model/refusal.c \
	src/model/snapshot.c \
	src/model/task.c \
	src/model/timeline.c \
	src/model/value.c \
	src/perf/access.c \
	src/perf/builtin.c \
	src/perf/catalog.c \
	src/perf/counter.c \
	src/perf/counter_set.c \
	src/perf/counter_set_cpu.c \
	src/perf/counter_set_proc.c \
	src/perf/counter_set_task.c \
	src/perf/data.c \
	src/perf/data_features.c \
	src/perf/data_header.c \
	src/perf/data_part.c \
	src/perf/data_stream.c \
	src/perf/diagnosis.c \
	src/perf/event.c \
	src/perf/event_name.c \
	src/perf/event_set.c \
	src/perf/group.c \
	src/perf/host.c \
	src/perf/libpfm.c \
	src/perf/mounts.c \
	src/perf/pmu.c \
	src/perf/pmu_event.c \
	src/perf/record.c \
	src/perf/record_queue.c \
	src/perf/ring.c \
	src/perf/sampler.c \
	src/perf/sampler_event.c \
	src/perf/sampler_tasks.c \
	src/perf/site_open.c \
	src/perf/site_read.c \
	src/perf/system.c \
	src/perf/target.c \
	src/perf/tracepoint.c \
	src/procfs/cgroup_files.c \
	src/procfs/host_files.c \
	src/procfs/job_rules.c \
	src/procfs/remote_files.c \
	src/procfs/slurm_variables.c \
	src/procfs/smaps.c \
	src/procfs/task_files.c \
	src/profile/address_spaces.c \
	src/profile/aggregator.c \
	src/profile/file.c \
	src/profile/file_events.c \
	src/profile/histogram.c \
	src/profile/lookup.c \
	src/profile/proc_maps.c \
	src/profile/profiler.c \
	src/profile/tracker.c \
	src/query/advice.c \
	src/query/catalog.c \
	src/query/cell.c \
	src/query/cgroup_totals.c \
	src/query/column.c \
	src/query/counter_columns.c \
	src/query/cpu_map.c \
	src/query/entity_columns.c \
	src/query/entity_rows.c \
	src/query/findings.c \
	src/query/flames.c \
	src/query/footprint.c \
	src/query/groups.c \
	src/query/growth.c \
	src/query/history.c \
	src/query/host_columns.c \
	src/query/host_notes.c \
	src/query/host_rows.c \
	src/query/hugetlb.c \
	src/query/job_columns.c \
	src/query/job_figures.c \
	src/query/job_list.c \
	src/query/job_peaks.c \
	src/query/job_selection.c \
	src/query/job_summary.c \
	src/query/layout.c \
	src/query/mem_limit.c \
	src/query/needs.c \
	src/query/nodes.c \
	src/query/notes.c \
	src/query/order.c \
	src/query/profile_choice.c \
	src/query/profile_columns.c \
	src/query/profile_notes.c \
	src/query/profile_rows.c \
	src/query/profile_target.c \
	src/query/pss_bounds.c \
	src/query/query.c \
	src/query/rates.c \
	src/query/record_filter.c \
	src/query/row.c \
	src/query/rule_context.c \
	src/query/rules.c \
	src/query/rules_allocation.c \
	src/query/rules_cpu.c \
	src/query/rules_io.c \
	src/query/rules_memory.c \
	src/query/rules_node_memory.c \
	src/query/rules_oom.c \
	src/query/rules_stuck.c \
	src/query/rules_swap.c \
	src/query/run_index.c \
	src/query/run_sums.c \
	src/query/selection.c \
	src/query/spec.c \
	src/query/summary.c \
	src/query/task_columns.c \
	src/query/task_rows.c \
	src/query/tree.c \
	src/query/trends.c \
	src/query/usage.c \
	src/query/value_cache.c \
	src/query/view.c \
	src/remote/agent.c \
	src/remote/child.c \
	src/remote/escape.c \
	src/remote/hostfile.c \
	src/remote/last_line.c \
	src/remote/launcher.c \
	src/remote/link.c \
	src/remote/link_causes.c \
	src/remote/protocol.c \
	src/remote/remote.c \
	src/remote/squeue.c \
	src/remote/step.c \
	src/remote/step_output.c \
	src/remote/steps.c \
	src/remote/targets.c \
	src/report/batch_loop.c \
	src/report/csv.c \
	src/report/exit_summary.c \
	src/report/folded.c \
	src/report/json.c \
	src/report/json_object.c \
	src/report/machine_text.c \
	src/report/printer.c \
	src/report/profile_file.c \
	src/report/prometheus.c \
	src/report/report.c \
	src/report/text.c \
	src/report/top.c \
	src/symbols/debug_file.c \
	src/symbols/demangle.c \
	src/symbols/elf_file.c \
	src/symbols/file.c \
	src/symbols/jit_map.c \
	src/symbols/kernel.c \
	src/symbols/paths.c \
	src/symbols/plt.c \
	src/symbols/symbols.c \
	src/symbols/table.c \
	src/symbols/vdso.c \
	src/ui/builder.c \
	src/ui/cursor.c \
	src/ui/details.c \
	src/ui/dialog.c \
	src/ui/dialog_draw.c \
	src/ui/finding_list.c \
	src/ui/flame.c \
	src/ui/grid.c \
	src/ui/header.c \
	src/ui/hosts.c \
	src/ui/job_region.c \
	src/ui/keyboard.c \
	src/ui/keys.c \
	src/ui/keys_filter.c \
	src/ui/keys_signal.c \
	src/ui/keys_sort.c \
	src/ui/loop.c \
	src/ui/navigation.c \
	src/ui/paint.c \
	src/ui/panes.c \
	src/ui/plain_terminal.c \
	src/ui/profile_draw.c \
	src/ui/profiling.c \
	src/ui/screen.c \
	src/ui/screen_layout.c \
	src/ui/seek.c \
	src/ui/settings.c \
	src/ui/tabs.c \
	src/ui/terminal.c \
	src/ui/timeline.c \
	src/ui/ui_task.c

headers = \
	include/proctop/archive/changes.h \
	include/proctop/archive/decoder.h \
	include/proctop/archive/encoder.h \
	include/proctop/archive/frame.h \
	include/proctop/archive/history_ring.h \
	include/proctop/archive/replay.h \
	include/proctop/archive/store.h \
	include/proctop/archive/writer.h \
	include/proctop/base/array.h \
	include/proctop/base/buffer.h \
	include/proctop/base/checksum.h \
	include/proctop/base/clock.h \
	include/proctop/base/dir.h \
	include/proctop/base/error.h \
	include/proctop/base/file.h \
	include/proctop/base/locale.h \
	include/proctop/base/mapping.h \
	include/proctop/base/mountinfo.h \
	include/proctop/base/number_list.h \
	include/proctop/base/quantity.h \
	include/proctop/base/refcount.h \
	include/proctop/base/replace.h \
	include/proctop/base/safe_path.h \
	include/proctop/base/search.h \
	include/proctop/base/span.h \
	include/proctop/base/text.h \
	include/proctop/base/thread.h \
	include/proctop/base/timestamp.h \
	include/proctop/base/units.h \
	include/proctop/base/utf8.h \
	include/proctop/base/window.h \
	include/proctop/base/work_queue.h \
	include/proctop/collect/capability_check.h \
	include/proctop/collect/live.h \
	include/proctop/collect/memory_gauge.h \
	include/proctop/model/counters.h \
	include/proctop/model/demand.h \
	include/proctop/model/entity.h \
	include/proctop/model/hosts.h \
	include/proctop/model/job.h \
	include/proctop/model/kernel_memory.h \
	include/proctop/model/memory_limit.h \
	include/proctop/model/profile.h \
	include/proctop/model/refusal.h \
	include/proctop/model/snapshot.h \
	include/proctop/model/source.h \
	include/proctop/model/task.h \
	include/proctop/model/timeline.h \
	include/proctop/model/value.h \
	include/proctop/perf/access.h \
	include/proctop/perf/catalog.h \
	include/proctop/perf/counter_set.h \
	include/proctop/perf/data.h \
	include/proctop/perf/event.h \
	include/proctop/perf/host.h \
	include/proctop/perf/record.h \
	include/proctop/perf/record_queue.h \
	include/proctop/perf/sampler.h \
	include/proctop/perf/system.h \
	include/proctop/perf/target.h \
	include/proctop/procfs/cgroup_files.h \
	include/proctop/procfs/host_files.h \
	include/proctop/procfs/job_rules.h \
	include/proctop/procfs/remote_files.h \
	include/proctop/procfs/smaps.h \
	include/proctop/procfs/task_files.h \
	include/proctop/profile/file.h \
	include/proctop/profile/profiler.h \
	include/proctop/query/advice.h \
	include/proctop/query/cell.h \
	include/proctop/query/column.h \
	include/proctop/query/findings.h \
	include/proctop/query/footprint.h \
	include/proctop/query/history.h \
	include/proctop/query/job_list.h \
	include/proctop/query/jobs.h \
	include/proctop/query/notes.h \
	include/proctop/query/outlier.h \
	include/proctop/query/profile.h \
	include/proctop/query/profile_entry.h \
	include/proctop/query/pss_bounds.h \
	include/proctop/query/query.h \
	include/proctop/query/record_filter.h \
	include/proctop/query/row.h \
	include/proctop/query/spec.h \
	include/proctop/query/summary.h \
	include/proctop/query/usage.h \
	include/proctop/query/view.h \
	include/proctop/remote/agent.h \
	include/proctop/remote/protocol.h \
	include/proctop/remote/remote.h \
	include/proctop/remote/targets.h \
	include/proctop/report/batch_loop.h \
	include/proctop/report/exit_summary.h \
	include/proctop/report/report.h \
	include/proctop/symbols/symbols.h \
	include/proctop/ui/ui.h \
	src/app/app.h \
	src/app/command.h \
	src/app/command_sampler.h \
	src/app/command_tasks.h \
	src/app/config_file.h \
	src/app/format_rules.h \
	src/app/listings.h \
	src/app/many_nodes.h \
	src/app/modes.h \
	src/app/options.h \
	src/app/output.h \
	src/app/process.h \
	src/app/recorder.h \
	src/app/selection_options.h \
	src/app/settings.h \
	src/app/slurm_conf.h \
	src/app/source_perf_data.h \
	src/app/source_replay.h \
	src/app/sources.h \
	src/archive/body_reader.h \
	src/archive/body_writer.h \
	src/archive/cells.h \
	src/archive/delta_reader.h \
	src/archive/file_index.h \
	src/archive/fill_in.h \
	src/archive/folder.h \
	src/archive/frame_summary.h \
	src/archive/framing.h \
	src/archive/overview.h \
	src/archive/player.h \
	src/archive/progress.h \
	src/archive/recording_file.h \
	src/archive/reverse_delta.h \
	src/archive/schema.h \
	src/archive/schema_map.h \
	src/archive/seeking.h \
	src/archive/snapshot_queue.h \
	src/archive/task_reader.h \
	src/archive/time_range.h \
	src/archive/track.h \
	src/archive/wire.h \
	src/base/time_parse.h \
	src/collect/cgroup/cgroups.h \
	src/collect/cgroup/oom_kills.h \
	src/collect/core/actions.h \
	src/collect/core/child_accounting.h \
	src/collect/core/collector.h \
	src/collect/core/fd_cache.h \
	src/collect/core/pid_scan.h \
	src/collect/core/proc_files.h \
	src/collect/core/proc_table.h \
	src/collect/core/process_work.h \
	src/collect/core/reader.h \
	src/collect/core/refresh.h \
	src/collect/core/thread_list.h \
	src/collect/core/thread_sums.h \
	src/collect/host/cpus.h \
	src/collect/host/devices.h \
	src/collect/host/host.h \
	src/collect/host/logins.h \
	src/collect/host/memory.h \
	src/collect/host/nvme_paths.h \
	src/collect/host/rdma.h \
	src/collect/host/remote_io.h \
	src/collect/job/cgroup_sets.h \
	src/collect/job/job_membership.h \
	src/collect/job/job_table.h \
	src/collect/job/jobs.h \
	src/collect/perf/counter_sets.h \
	src/collect/perf/profiling.h \
	src/collect/pool/pool.h \
	src/collect/pool/thread_group.h \
	src/collect/proc/cmdline.h \
	src/collect/proc/detail_lists.h \
	src/collect/proc/mappings.h \
	src/collect/proc/open_files.h \
	src/collect/proc/smaps_reads.h \
	src/collect/proc/users.h \
	src/perf/builtin.h \
	src/perf/bytes.h \
	src/perf/counter.h \
	src/perf/counter_set_parts.h \
	src/perf/data_header.h \
	src/perf/data_parts.h \
	src/perf/data_stream.h \
	src/perf/diagnosis.h \
	src/perf/event_name.h \
	src/perf/event_set.h \
	src/perf/group.h \
	src/perf/libpfm.h \
	src/perf/machine.h \
	src/perf/mounts.h \
	src/perf/pmu.h \
	src/perf/pmu_event.h \
	src/perf/ring.h \
	src/perf/run_heap.h \
	src/perf/sampler_parts.h \
	src/perf/site.h \
	src/perf/tracepoint.h \
	src/profile/address_spaces.h \
	src/profile/aggregator.h \
	src/profile/file_events.h \
	src/profile/histogram.h \
	src/profile/lookup.h \
	src/profile/proc_maps.h \
	src/profile/tracker.h \
	src/query/build.h \
	src/query/cgroup_totals.h \
	src/query/columns.h \
	src/query/growth.h \
	src/query/hugetlb.h \
	src/query/job_figures.h \
	src/query/job_peaks.h \
	src/query/mem_limit.h \
	src/query/nodes.h \
	src/query/profiling.h \
	src/query/rates.h \
	src/query/rule_context.h \
	src/query/rules.h \
	src/query/run_index.h \
	src/query/sizes.h \
	src/query/sum.h \
	src/query/trends.h \
	src/remote/child.h \
	src/remote/escape.h \
	src/remote/host_list.h \
	src/remote/last_line.h \
	src/remote/launcher.h \
	src/remote/link.h \
	src/remote/step.h \
	src/remote/steps.h \
	src/report/json_object.h \
	src/report/writers.h \
	src/symbols/binary.h \
	src/symbols/demangle.h \
	src/symbols/elf_file.h \
	src/symbols/elf_sections.h \
	src/symbols/paths.h \
	src/symbols/table.h \
	src/ui/builder.h \
	src/ui/cursor.h \
	src/ui/details.h \
	src/ui/dialog.h \
	src/ui/finding_list.h \
	src/ui/flame.h \
	src/ui/grid.h \
	src/ui/hosts.h \
	src/ui/keyboard.h \
	src/ui/keys_filter.h \
	src/ui/keys_signal.h \
	src/ui/keys_sort.h \
	src/ui/navigation.h \
	src/ui/paint.h \
	src/ui/plain_terminal.h \
	src/ui/profiling.h \
	src/ui/seek.h \
	src/ui/settings.h \
	src/ui/state.h \
	src/ui/terminal.h \
	src/ui/ui_task.h

unit_tests = \
	tests/app/test_allocation \
	tests/app/test_config_file \
	tests/app/test_slurm_conf \
	tests/archive/test_any_values \
	tests/archive/test_damage \
	tests/archive/test_history_ring \
	tests/archive/test_limits \
	tests/archive/test_replay \
	tests/archive/test_round_trip \
	tests/archive/test_store \
	tests/archive/test_versions \
	tests/archive/test_writer \
	tests/base/test_array \
	tests/base/test_buffer \
	tests/base/test_clock \
	tests/base/test_dir \
	tests/base/test_error \
	tests/base/test_file \
	tests/base/test_mountinfo \
	tests/base/test_number_list \
	tests/base/test_quantity \
	tests/base/test_replace \
	tests/base/test_search \
	tests/base/test_span \
	tests/base/test_text \
	tests/base/test_thread \
	tests/base/test_timestamp \
	tests/base/test_units \
	tests/base/test_utf8 \
	tests/base/test_window \
	tests/collect/test_allocation \
	tests/collect/test_jobs \
	tests/collect/test_sampling \
	tests/collect/test_skipping \
	tests/model/test_counters \
	tests/model/test_demand \
	tests/model/test_entity \
	tests/model/test_snapshot \
	tests/model/test_task \
	tests/model/test_timeline \
	tests/model/test_value \
	tests/perf/test_changes \
	tests/perf/test_data \
	tests/perf/test_event \
	tests/perf/test_groups \
	tests/perf/test_live \
	tests/perf/test_live_refusals \
	tests/perf/test_record \
	tests/perf/test_refusals \
	tests/perf/test_ring \
	tests/perf/test_sampler \
	tests/perf/test_target \
	tests/procfs/test_host_files \
	tests/procfs/test_mangled \
	tests/procfs/test_memory_files \
	tests/procfs/test_task_files \
	tests/profile/test_address_spaces \
	tests/profile/test_aggregator \
	tests/query/test_advice \
	tests/query/test_advice_memory \
	tests/query/test_deep_tree \
	tests/query/test_findings \
	tests/query/test_findings_time \
	tests/query/test_footprint \
	tests/query/test_growth \
	tests/query/test_hosts \
	tests/query/test_job_list \
	tests/query/test_profile \
	tests/query/test_query \
	tests/remote/test_allocation \
	tests/remote/test_protocol \
	tests/remote/test_targets \
	tests/report/test_numbers \
	tests/symbols/test_symbols \
	tests/ui/test_allocation \
	tests/ui/test_overflow

test_support = \
	tests/app/reporting.c \
	tests/app/reporting.h \
	tests/archive/random_snapshots.c \
	tests/archive/random_snapshots.h \
	tests/archive/same.c \
	tests/collect/rig.c \
	tests/collect/rig.h \
	tests/perf/fake_kernel.c \
	tests/perf/fake_kernel.h \
	tests/perf/live.c \
	tests/perf/live.h \
	tests/perf/made_data.c \
	tests/perf/made_data.h \
	tests/perf/watch.c \
	tests/perf/watch.h \
	tests/procfs/all_parsers.c \
	tests/procfs/all_parsers.h \
	tests/query/fake_host.c \
	tests/query/fake_host.h \
	tests/support/alloc_fail.c \
	tests/support/alloc_fail.h \
	tests/support/made_node.c \
	tests/support/made_node.h \
	tests/support/random.h \
	tests/support/test.h \
	tests/support/tree.c \
	tests/support/tree.h

test_scripts = \
	tests/check-layers \
	tests/check-layers-can-fail

pytest_files = \
	tests/e2e/test_blocking.py \
	tests/e2e/test_blocking_node.py \
	tests/e2e/test_clocks.py \
	tests/e2e/test_command.py \
	tests/e2e/test_command_summary.py \
	tests/e2e/test_completions.py \
	tests/e2e/test_config.py \
	tests/e2e/test_cost.py \
	tests/e2e/test_counters.py \
	tests/e2e/test_counters_budget.py \
	tests/e2e/test_counters_refusals.py \
	tests/e2e/test_cpu.py \
	tests/e2e/test_fake_devices.py \
	tests/e2e/test_fake_root.py \
	tests/e2e/test_findings.py \
	tests/e2e/test_findings_guest.py \
	tests/e2e/test_findings_slurm.py \
	tests/e2e/test_formats.py \
	tests/e2e/test_freshness.py \
	tests/e2e/test_groups.py \
	tests/e2e/test_guest.py \
	tests/e2e/test_hosts.py \
	tests/e2e/test_hosts_screen.py \
	tests/e2e/test_hosts_slurm.py \
	tests/e2e/test_hosts_ssh.py \
	tests/e2e/test_hugetlb.py \
	tests/e2e/test_identity.py \
	tests/e2e/test_io.py \
	tests/e2e/test_job_members.py \
	tests/e2e/test_jobs.py \
	tests/e2e/test_jobs_guest.py \
	tests/e2e/test_jobs_slurm.py \
	tests/e2e/test_limits.py \
	tests/e2e/test_manual.py \
	tests/e2e/test_memory.py \
	tests/e2e/test_memory_limits.py \
	tests/e2e/test_old_kernel.py \
	tests/e2e/test_options.py \
	tests/e2e/test_perf_data.py \
	tests/e2e/test_perf_data_hybrid.py \
	tests/e2e/test_profile.py \
	tests/e2e/test_prometheus.py \
	tests/e2e/test_reaping.py \
	tests/e2e/test_record.py \
	tests/e2e/test_record_guest.py \
	tests/e2e/test_record_replay.py \
	tests/e2e/test_replay.py \
	tests/e2e/test_replay_hostile.py \
	tests/e2e/test_screen.py \
	tests/e2e/test_screen_actions.py \
	tests/e2e/test_screen_node.py \
	tests/e2e/test_screen_profile.py \
	tests/e2e/test_screen_replay.py \
	tests/e2e/test_screen_terminal.py \
	tests/e2e/test_screen_users.py \
	tests/e2e/test_screen_views.py \
	tests/e2e/test_sick_node.py \
	tests/e2e/test_sizing.py \
	tests/e2e/test_sizing_guest.py \
	tests/e2e/test_sizing_slurm.py \
	tests/e2e/test_stalled.py \
	tests/e2e/test_static.py \
	tests/e2e/test_symbols.py \
	tests/e2e/test_top.py \
	tests/e2e/test_trust.py \
	tests/e2e/test_typing.py

stand_alone_sources = \
	tests/bench/crowd.c \
	tests/bench/floor.c \
	tests/workloads/actor.c \
	tests/workloads/duty.c \
	tests/workloads/events.c \
	tests/workloads/fork_storm.c \
	tests/workloads/medley.c \
	tests/workloads/scripted_proc.c \
	tests/workloads/sharers.c \
	tests/workloads/split.c \
	tests/workloads/stalled_mount.c \
	tests/workloads/steps.c \
	tests/workloads/trouble.c

manuals = \
	doc/proctop.1

documents = \
	LICENSE \
	NEWS.md \
	README \
	README.md \
	doc/architecture.md \
	doc/batch.md \
	doc/command.md \
	doc/counters.md \
	doc/devices.md \
	doc/findings.md \
	doc/format.md \
	doc/hosts.md \
	doc/install.md \
	doc/jobs.md \
	doc/limits.md \
	doc/memory-and-io.md \
	doc/perf-data.md \
	doc/performance.md \
	doc/profile.md \
	doc/recipes.md \
	doc/recording.md \
	doc/root.md \
	doc/screen.png \
	doc/symbols.md

other_files = \
	.ci/mypy.ini \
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
	systemd/proctop.service.in \
	tests/bench/fleet-cost \
	tests/bench/measure.py \
	tests/bench/monitor-cost \
	tests/bench/profile-cost \
	tests/bench/pss-cost \
	tests/bench/record-cost \
	tests/bench/replay-cost \
	tests/bench/scale-cost \
	tests/bench/soak \
	tests/data/version-1.json \
	tests/data/version-1.proctop \
	tests/e2e/conftest.py \
	tests/e2e/counting.py \
	tests/e2e/fake_root.py \
	tests/e2e/feed.py \
	tests/e2e/findings.py \
	tests/e2e/guest.py \
	tests/e2e/guest_findings.sh \
	tests/e2e/guest_jobs.sh \
	tests/e2e/guest_recording.sh \
	tests/e2e/guest_scenes.sh \
	tests/e2e/guest_sizing.sh \
	tests/e2e/harness.py \
	tests/e2e/made_recording.py \
	tests/e2e/nodes.py \
	tests/e2e/perf_files.py \
	tests/e2e/profiling.py \
	tests/e2e/recording_reader.py \
	tests/e2e/screen.py \
	tests/e2e/watching.py \
	tests/fuzz/fuzz.h \
	tests/fuzz/main.c \
	tests/fuzz/profiles.c \
	tests/fuzz/recordings.c \
	tests/fuzz/run \
	tests/fuzz/texts.c \
	tests/isolate \
	tests/rigs/build-guest \
	tests/rigs/known_loop.c \
	tests/rigs/made_recording.c \
	tests/rigs/pmu-vm \
	tests/rigs/simulated_node.c \
	tests/rigs/slurm-node \
	tests/run \
	tests/tools/cells.py \
	tests/tools/painter.py \
	tests/tools/screenshot \
	tests/workloads/check.h
