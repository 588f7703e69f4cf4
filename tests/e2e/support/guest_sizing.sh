#!/bin/sh
# What test_sizing_guest.py runs in the guest: commands in a cgroup of their own, first without a
# limit and then under the one that was advised. It prints "@@ NAME" before each output.
set -eu

readonly CGROUPS=/sys/fs/cgroup

# inside NAME LIMIT LINE
inside() {
	mkdir $CGROUPS/"$1"
	echo "$2" >$CGROUPS/"$1"/memory.max
	echo "@@ $1"
	# shellcheck disable=SC2016 # the inner shell expands these
	sh -c 'echo $$ >"$0/cgroup.procs" && exec ./proctop --no-counters --summary - -- sh -c "$1"' \
		$CGROUPS/"$1" "$3" >/tmp/summary 2>/dev/null || true
	cat /tmp/summary
	rm -f /shm/*
}

twice() {
	inside "$1" max "$2"
	inside "$1.again" "$(sed 's/.*"fit_mem": \([0-9]*\).*/\1/' /tmp/summary)" "$2"
}

echo +memory >$CGROUPS/cgroup.subtree_control
mkdir /shm
mount -t tmpfs tmpfs /shm

twice tmpfs 'fallocate -l 64M /shm/file'
twice spike './steps fork 3 hold 16 meet 0 sleep 200'
# The kernel may look for a second victim before the first has let go of its memory.
echo -1000 >/proc/self/oom_score_adj
inside killed 24M '(echo 0 >/proc/self/oom_score_adj; exec ./steps hold 32); true'
echo 32 >/proc/sys/vm/nr_hugepages
inside huge max './steps huge 64 sleep 300'
