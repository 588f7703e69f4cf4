#!/bin/sh
# What test_guest.py runs in the guest. Each scene prints "@@ NAME" and then proctop's output.
#
# The guest's clock follows its instructions, so these waits do not depend on the host's load.
# The loop has CPU 1 to itself, and everything else is on CPU 0.
set -u

readonly LENGTH=100000000 EVENTS=instructions:u,cycles:u
readonly COLUMNS=instructions:u_total,cycles:u_total,instructions:u,ipc,counter_coverage
readonly CGROUPS=/sys/fs/cgroup SWITCH=/sys/devices/system/cpu/cpu1/online
user=root

# start_loop CGROUP [THREADS]: leaves it stopped, and adds its id to $loops.
start_loop() {
	mkdir -p "$CGROUPS$1"
	taskset 2 su "$user" -c "exec ./known_loop $LENGTH ${2-}" &
	loops=${loops:+$loops,}$!
	echo $! >"$CGROUPS$1/cgroup.procs"
	sleep 0.2
}

signal_loops() {
	echo "$loops" | tr , ' ' | xargs -r kill "$1"
}

run_loops() {
	signal_loops -CONT
}

# scene NAME STEPS ARGUMENT...: after each report but the last, takes the next of the steps.
scene() {
	echo "@@ $1"
	steps=$2
	shift 2
	su "$user" -c 'exec ./proctop "$@"' -- sh -f json -n "$(($(echo "$steps" | wc -w) + 1))" "$@" | {
		for step in $steps; do
			read -r report
			printf '%s\n' "$report"
			$step
		done
		cat
	}
	signal_loops -KILL
	wait
	loops=
}

count_loops() {
	name=$1
	shift
	scene "$name" run_loops -e $EVENTS --columns $COLUMNS "$@"
}

unplug() {
	echo 0 >$SWITCH
}

plug() {
	echo 1 >$SWITCH
}

replug() {
	unplug
	plug
}

# A task's CPUs are forgotten when they go offline.
pin_and_run() {
	taskset -p 2 "$loops" >/dev/null
	run_loops
}

targets() {
	start_loop /
	count_loops task -p "$loops"
	start_loop / 10
	count_loops threads -p "$loops"
	start_loop /
	count_loops task-on-its-cpu -p "$loops" -C 1
	start_loop /
	count_loops task-on-another-cpu -p "$loops" -C 0
	start_loop /
	count_loops cpus -C 0-1
	start_loop /
	scene default run_loops -p "$loops" --view counters
}

cgroups() {
	start_loop /job/step
	count_loops cgroup -G /job --view counters
	start_loop /one
	start_loop /two
	start_loop /two
	start_loop /two/below
	scene cgroup-rows run_loops -d 2 -e $EVENTS --columns cgroup,$COLUMNS --group cgroup
	mkdir $CGROUPS/brief
	scene cgroup-of-brief-task run_briefly -e $EVENTS --columns $COLUMNS -G /brief --view counters
}

# Starts and ends between two reports, so only counters on the cgroup itself can see it.
run_briefly() {
	start_loop /brief
	run_loops
	sleep 0.4
	signal_loops -KILL
}

many_cgroups() (
	# shellcheck disable=SC3045 # busybox has -n
	ulimit -n 64
	for number in $(seq 12); do
		start_loop "/many/$number"
	done
	scene many-cgroups : -e $EVENTS --columns cgroup,rss,$COLUMNS --group cgroup -G /many \
		-o instructions:u
)

crowded_pmu() {
	pair="{$EVENTS}"
	start_loop /
	scene multiplexed run_loops -p "$loops" -e "$pair,$pair,$pair,$pair,$pair"
	start_loop /
	scene oversized run_loops -p "$loops" \
		-e "{r8,r08,r008,r0008,r00008,r000008,instructions,cycles,r0000008,r00000008}:u"
}

hotplug() {
	start_loop /
	scene cpu-offline "unplug plug : pin_and_run" -C 0-1 -e $EVENTS --columns cpu_id,$COLUMNS
	start_loop /
	scene cpu-replugged "replug : pin_and_run" -C 1 -e $EVENTS --columns $COLUMNS
	start_loop /job
	scene cgroup-replugged "replug : pin_and_run" -G /job --view counters -e $EVENTS \
		--columns $COLUMNS
}

ordinary_user() {
	user=user
	echo "$1" >/proc/sys/kernel/perf_event_paranoid
	echo "@@ check-$1"
	su user -c './proctop --check'
	start_loop /
	scene "task-$1" run_loops -p "$loops,1" -e instructions,instructions:u,context-switches
	start_loop /
	count_loops "cpu-$1" -C 1
	start_loop /mine
	count_loops "cgroup-$1" -G /mine --view counters
	scene "default-$1" "" -u user --view counters
	user=root
}

io_delay() {
	for setting in 0 1; do
		echo $setting >/proc/sys/kernel/task_delayacct
		start_loop /
		scene "delayacct-$setting" run_loops -p "$loops" --columns io_delay
	done
}

move_loops() {
	echo "$loops" >$CGROUPS/there/cgroup.procs
}

# The loop is stopped, so its CPU clock does not tell of the move.
cgroup_moves() {
	mkdir $CGROUPS/there
	start_loop /here
	scene moved-in-sight move_loops -p "$loops" --columns cgroup
	start_loop /here
	scene moved-out-of-sight "move_loops : : : : :" -d 5 -G /there --columns name
}

# The loop is a child of the command, and its threads come and go. It stays on our CPU: the
# emulator would count our samples on another CPU as the loop's instructions.
wrapped_command() {
	echo "@@ command"
	./proctop --summary - -e $EVENTS -- sh -c "./known_loop $LENGTH 4 &
		sleep 0.2; kill -CONT \$!; sleep 0.5; kill -CONT \$!; wait" 2>/dev/null
}

run_and_stop() {
	run_loops
	sleep 0.3
	signal_loops -STOP
}

# sample_split NAME ARGUMENT...: the 75%/25% workload runs on CPU 1, within the second report.
sample_split() {
	name=profile-$1
	shift
	mkdir -p $CGROUPS/split
	taskset 2 su "$user" -c "exec ./split 0 >/dev/null" &
	loops=$!
	echo $! >$CGROUPS/split/cgroup.procs
	until grep -q split /proc/$!/comm; do sleep 0.01; done
	signal_loops -STOP
	[ $# -gt 0 ] || set -- -p "$loops"
	scene "$name" run_and_stop --view profile "$@"
}

# The kernel's symbols are hidden, as they take long to read under emulation.
profiles() {
	echo 2 >/proc/sys/kernel/perf_event_paranoid
	mount --bind /dev/null /proc/kallsyms
	sample_split cpu -C 1
	sample_split cgroup -G /split
	sample_split all --group process
	user=user
	sample_split own-task
	sample_split denied-cpu -C 1
	umount /proc/kallsyms
	user=root
}

loops=
taskset -p 1 $$ >/dev/null
targets
cgroups
many_cgroups
crowded_pmu
hotplug
for paranoid in 3 2 1 0; do
	ordinary_user $paranoid
done
io_delay
cgroup_moves
wrapped_command
profiles
echo "@@ events"
./proctop --list-events
