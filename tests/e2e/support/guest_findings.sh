#!/bin/sh
# What test_findings_guest.py runs in the guest: workloads in limited cgroups, all at once.
# It prints "@@ pids" with a cgroup and a PID on each line, then "@@ NAME" before each output.
set -eu

readonly CGROUPS=/sys/fs/cgroup
readonly JOB=system.slice/slurmstepd.scope/job_42

# limit CGROUP FILE=VALUE...
limit() {
	folder=$CGROUPS/$1
	mkdir -p "$folder"
	shift
	for setting; do
		echo "${setting#*=}" >"$folder/${setting%%=*}"
	done
}

# start CGROUP COMMAND...
start() {
	name=$1
	shift
	mkdir -p "$CGROUPS/$name"
	# shellcheck disable=SC2016 # the inner shell expands these
	sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$CGROUPS/$name" "$@" >/dev/null &
	echo "$name $!"
}

# until_all WORD...: passes reports on, up to the first that has all the words
until_all() {
	awk -v words="$*" 'BEGIN { count = split(words, word) }
		{ print; for (i = 1; i <= count; i++) if (!index($0, word[i])) next; exit }'
}

insmod /brd.ko rd_nr=2 rd_size=65536
mkswap /dev/ram0 >/dev/null
swapon /dev/ram0
for parent in . system.slice system.slice/slurmstepd.scope; do
	limit $parent "cgroup.subtree_control=+cpu +cpuset +memory"
done
limit throttled "cpu.max=2000 100000"
limit within-quota "cpu.max=20000 100000"
limit full memory.max=16M memory.swap.max=0
limit high memory.high=16M memory.swap.max=0
limit cached memory.max=16M memory.swap.max=0
limit growing memory.max=80M memory.swap.max=0
limit emptied memory.max=8M memory.swap.max=0
limit signalled memory.max=8M memory.swap.max=0
limit thrashing memory.max=4M
limit swapped-out memory.max=4M
limit $JOB memory.max=8M memory.swap.max=0 cpuset.cpus=0-1

mkfifo /tmp/silence # to wait without a child, so that its cgroup has only the victim
echo "@@ pids"
start growing ./trouble grow 1200 40
start throttled ./trouble spin 1
start within-quota ./trouble write 8 1000
start full ./trouble hold 15
start high ./trouble hold 15
start cached sh -c 'exec </dev/ram1; dd of=/dev/null bs=1M count=20 2>&1; exec ./trouble hold 4'
start thrashing ./trouble cycle 400 8
start swapped-out ./trouble hold 8
start $JOB/step_0/user/task_0 ./trouble hold 1
start emptied sh -c 'read -rt 4 <>/tmp/silence; exec ./trouble hold 12'
start $JOB/step_0/user/task_1 sh -c 'read -rt 4 <>/tmp/silence; exec ./trouble hold 12'
# shellcheck disable=SC2016
start signalled sh -c 'sleep 4; kill -KILL $$'

./proctop -f json -n 60 --no-counters -j 42 --columns pid | until_all cpu_idle oom_kill >/tmp/job &
job=$!
./proctop -f json -n 60 --no-counters --view ended -G /emptied | until_all oom_kill SIGKILL >/tmp/ended &
su user -c './proctop -f json -n 60 --no-counters --columns pid,time_to_limit' |
	until_all /throttled: /full: /high: /growing /emptied: cpu_idle swapping >/tmp/all
wait "$job" $!
echo "@@ ended"
cat /tmp/ended
echo "@@ job"
cat /tmp/job
echo "@@ all"
cat /tmp/all
echo "@@ charged"
cat $CGROUPS/cached/memory.current $CGROUPS/growing/memory.current
