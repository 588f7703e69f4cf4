# shellcheck shell=bash
# The steps of .ci/run.

# shellcheck disable=SC2034 # .ci/run reads it
steps=(warnings format shellcheck mypy layers test tsan asan fuzz distcheck packages tidy install)
# shellcheck disable=SC2034
steps_aside=(format shellcheck mypy layers distcheck packages tidy)

project_files() {
	local file

	git ls-files --cached --others --exclude-standard "$@" | while read -r file; do
		[[ ! -f $file ]] || echo "$file"
	done
}

# scripts SUFFIX INTERPRETER: the files that have the suffix, or start with the interpreter.
scripts() {
	# shellcheck disable=SC2016 # the dollar is awk's
	project_files | xargs -d '\n' awk -v suffix="[.]$1\$" -v first="^#!.*[/ ]($2)\$" \
		'FILENAME ~ suffix || $0 ~ first { print FILENAME } { nextfile }'
}

make_in() {
	make -C "$1" -s --no-print-directory -j "$(nproc)" "${@:2}"
}

# configure_in FOLDER [OPTION...]: from nothing, as make does not notice a change of flags.
configure_in() {
	rm -rf "$1"
	mkdir -p "$1"
	(cd "$1" && ../../configure --quiet --disable-dependency-tracking "${@:2}")
}

# From nothing too, unless that was how it was configured last.
configure_strictly() {
	build/config.status --config | grep -q enable-werror && return
	(cd build && ../configure --quiet --enable-werror --with-libpfm --with-libelf --with-libdw \
		CFLAGS='-O2 -g1' && make -s clean)
}

# unoptimised PATTERN...: an argument for make. Where little time is spent, optimising the code takes
# longer than it saves.
unoptimised() {
	echo "--eval=$*: CFLAGS += -O0"
}

# But for one that spends its time in its own model of pages.
unit_test_objects() {
	project_files 'tests/*/test_*.c' ':!*/test_footprint.c' | sed 's/\.c$/.o/' | paste -s -d ' '
}

# reusing_cc FOLDER COMPILER: prints a CC for the builds that put only the build's steps on trial. It
# takes from the first build each object that no option of configure can change.
reusing_cc() {
	local options='HAVE_LIB|SYSCONFDIR'

	if grep -rlE "$options" --include='*.h' include src >&2; then
		echo "a header depends on configure's options, so no object can be reused" >&2
		return 1
	fi
	make_in build libproctop.a >&2
	mkdir "$1"
	cp .ci/reuse-cc "$1"
	project_files 'src/*.c' | xargs -d '\n' grep -LE "$options" |
		sed -E 's|([^/]*)\.c$|libproctop_a-\1.o|' | tar -C build -cT- | tar -xC "$1"
	echo "$1/reuse-cc $1 $2"
}

# check_sanitized NAME CFLAGS [MAKE_ARGUMENT...]
# Reports go to files, as no test would see one from a program in a terminal, or under another user.
check_sanitized() {
	local folder=build/$1 reports options status=0

	configure_in "$folder" --enable-werror CC=clang CPPFLAGS=-U_FORTIFY_SOURCE LDFLAGS=-fuse-ld=lld \
		CFLAGS="$2 -gline-tables-only -fno-omit-frame-pointer -fno-sanitize-recover=all"
	reports=$(mktemp -d)
	chmod 1777 "$reports"
	options=halt_on_error=1:log_path=$reports/report
	ASAN_OPTIONS=$options:detect_stack_use_after_return=1 TSAN_OPTIONS=$options \
		UBSAN_OPTIONS=$options:print_stacktrace=1 make_in "$folder" -k check SCRIPT_TESTS= "${@:3}" ||
		status=1
	if [[ -n $(ls "$reports") ]]; then
		tail -v -n 100 "$reports"/*
		status=1
	fi
	rm -rf "$reports"
	return $status
}

step_format() {
	project_files '*.[ch]' | xargs -d '\n' clang-format --dry-run --Werror
}

step_shellcheck() {
	scripts '(ba)?sh' 'sh|bash' | xargs -d '\n' shellcheck --external-sources
}

step_mypy() {
	scripts py python3 | grep -vE '^tests/e2e/|/(test_[^/]*|conftest)\.py$' |
		xargs -d '\n' mypy --config-file .ci/mypy.ini --strict
}

step_layers() {
	tests/check-layers
}

# gcc's build is the one that the tests then use. clang's warnings come from the sanitizers' builds,
# and those without the optional libraries from distcheck.
step_warnings() {
	make_in build -k proctop
}

# Among the tests, the guest's build would get a small share of the CPUs, and they would wait for it.
step_test() {
	PMU_VM_CACHE=${PMU_VM_CACHE:-$PWD/build/pmu-vm} tests/rigs/build-guest build/guest &
	make_in build "$(unoptimised "$(unit_test_objects)")" test-programs
	wait $!
	./bootstrap test
}

step_asan() {
	# For the fuzz step. Tracing comparisons too, as `make fuzz` does, would slow every test.
	local coverage=-fsanitize-coverage=inline-8bit-counters,pc-table
	local cold=(src/{app,collect,remote,report,ui}/%.o src/perf/{counting,events}/%.o
		src/query/{account,jobs,period,views}/%.o)
	# The sanitizers' tables are full of addresses, which each start would have to relocate.
	local fixed_address='--eval=proctop: LDFLAGS += -no-pie'

	PYTEST_ADDOPTS='-m "not guest and not unsanitized"' \
		check_sanitized asan "-O1 -fsanitize=address,undefined $coverage" "$fixed_address" \
		"$(unoptimised "${cold[@]}")" "$(unoptimised "$(unit_test_objects)")"
}

# On the build of the asan step.
step_fuzz() {
	[[ -f build/asan/Makefile ]] || { echo "run the asan step first" && return 1; }
	make_in build/asan tests/fuzz/fuzzer
	rm -rf build/asan/corpus
	tests/fuzz/run build/asan/tests/fuzz/fuzzer build/asan/corpus -seed=1 -runs=1000
}

# The sanitizer starts a thread of its own, in forked children too. The C library takes over a signal
# for it, so a wrapped command cannot inherit exactly what was ignored; and it keeps waking, where
# test_skipping needs children that lie still.
step_tsan() {
	# shellcheck disable=SC2016 # make expands it
	check_sanitized tsan '-O0 -fsanitize=thread' MARKER=threaded K='not sees_nothing_of_ours' \
		'UNIT_TESTS=$(filter-out %/test_skipping,$(filter tests/base/% tests/collect/%,$(unit_tests)))'
}

step_tidy() {
	make_in build -k --output-sync tidy
}

step_distcheck() {
	local cc unlisted

	cc=$(reusing_cc "${scratch:?}/objects" clang)
	make_in build distcheck MARKER=smoke UNIT_TESTS=tests/archive/test_versions SCRIPT_TESTS= \
		DISTCHECK_CONFIGURE_FLAGS="--quiet CC='$cc' CFLAGS=-O0 --disable-dependency-tracking \
			--enable-werror --without-libpfm --without-libelf"

	# A test that no files.am lists would never run, and nothing else would notice.
	unlisted=$(comm -23 <(project_files src include tests doc | sort) \
		<(tar -tf build/proctop-*.tar.gz | cut -d/ -f2- | sort))
	if [[ -n $unlisted ]]; then
		printf 'No files.am lists:\n%s\n' "$unlisted"
		return 1
	fi
}

# as_nobody FOLDER SCRIPT
as_nobody() {
	chown -R nobody "$1"
	setpriv --reuid=nobody --regid=nogroup --clear-groups env -C "$1" HOME="$1" \
		MAKEFLAGS="-s -j$(nproc)" sh -ec "$2" >"$1.log" 2>&1 || { tail -n 40 "$1.log" && return 1; }
}

# prints_a_report PROGRAM: from outside any checkout.
prints_a_report() {
	env -C / "$1" -n1 -d0.1 -p $$ -f csv --columns pid | grep -q ",$$,"
}

# A clone is built and then goes to a prefix of an ordinary user's; the tarball goes into both packages.
step_packages() {
	local place

	place=$(mktemp -d)
	chmod 755 "$place"
	mkdir "$place"/{clone,debian,rpm}
	project_files | tar -cT- | tar -xC "$place/clone"
	CC=$(reusing_cc "$place/objects" gcc)
	export CC
	# shellcheck disable=SC2016 # the other shell expands them
	as_nobody "$place/clone" 'autoreconf -i
		set -- -C --disable-dependency-tracking
		./configure "$@"; make
		./configure "$@" --prefix="$HOME/own"; make install dist'
	prints_a_report "$place/clone/own/bin/proctop"
	grep -qF "$place/clone/own/etc/proctop/config" "$place/clone/own/bin/proctop"

	tar -xf "$place"/clone/proctop-*.tar.gz -C "$place/debian"
	as_nobody "$place/debian" 'cd proctop-*; DEB_BUILD_OPTIONS=nocheck dpkg-buildpackage -b -uc'
	cp "$place"/debian/proctop_*.deb build/proctop.deb
	dpkg-deb --info build/proctop.deb prerm | grep "stop 'proctop.service'" >/dev/null

	rpmlint --strict --rpmlintrc .ci/rpmlintrc proctop.spec
	# rpmbuild holds the spec's files against what is installed. It knows none of Debian's packages.
	as_nobody "$place/rpm" 'rpmbuild --nodeps -tb ../clone/proctop-*.tar.gz'

	# Both recipes repeat the version.
	[[ $(rpmspec -q --qf 'proctop %{version}' proctop.spec) == "$("$place/clone/own/bin/proctop" -V)" ]]
	[[ "proctop $(dpkg-parsechangelog -S Version)" == "$("$place/clone/own/bin/proctop" -V)" ]]
	rm -rf "$place"
}

# Last and alone: some tests need a node that has no proctop.
step_install() {
	dpkg -i build/proctop.deb
	trap 'dpkg --purge proctop' EXIT
	prints_a_report /usr/bin/proctop
	PROCTOP_INSTALLED=/usr/bin/proctop make_in build test_static K=shipped
}
