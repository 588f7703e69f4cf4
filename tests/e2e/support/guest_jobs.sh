#!/bin/sh
# What test_jobs_guest.py runs in the guest: Slurm's cgroups with real limits, and a container.
# It prints "@@ NAME" before each output.
set -eu

readonly CGROUPS=/sys/fs/cgroup SCOPE=system.slice/slurmstepd.scope

# limit CGROUP FILE=VALUE...: its parents pass the controllers down.
limit() {
	folder=$CGROUPS
	for name in $(echo "$1" | tr / ' '); do
		echo +cpu +cpuset +memory >"$folder/cgroup.subtree_control"
		folder=$folder/$name
		mkdir -p "$folder"
	done
	shift
	for setting; do
		echo "${setting#*=}" >"$folder/${setting%%=*}"
	done
}

# inside CGROUP COMMAND...
inside() {
	limit "$1"
	shift
	# shellcheck disable=SC2016 # the inner shell expands these
	sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$folder" "$@"
}

show() {
	for file; do
		echo "@@ $file"
		cat "$CGROUPS/$SCOPE/$file"
	done
}

insmod /brd.ko rd_nr=1 rd_size=16384
limit $SCOPE/job_1 "cpu.max=5000 100000" cpuset.cpus=1
limit $SCOPE/job_2 memory.max=32M memory.swap.max=0 cpuset.cpus=0-1
limit $SCOPE/job_2/step_1/user memory.max=8M
limit box memory.max=48M "cpu.max=150000 100000"

inside $SCOPE/job_1/step_0/user/task_0 ./trouble spin 1 >/dev/null &
inside $SCOPE/job_2/step_0/user/task_0 \
	sh -c 'exec </dev/ram0; dd of=/dev/null bs=1M count=8; exec ./trouble hold 6' >/dev/null &
inside $SCOPE/job_2/step_1/user/task_0 ./trouble hold 12 >/dev/null || echo "@@ killed"
sleep 3

echo "@@ jobs"
su user -c './proctop -f json -n 1 -d 2 --no-counters --view jobs'
show job_2/memory.current job_2/memory.peak
echo "@@ counted"
./proctop -f json -n 1 -d 2 --view jobs -j 1 -e instructions:u,cycles:u
echo "@@ box"
inside box ./proctop -f json -n 1 --no-counters --rows 0
