/* Decides what to read of one process in a pass, and reads it. */
#pragma once

#include "collector.h"

void refresh_process(struct collector *collector, struct proc_entry *proc,
		     const struct want *named);

/* For a process whose parent has exited: it has a new one, though it may not have run. */
void refresh_orphan(struct collector *collector, struct proc_entry *proc);

/* The time of the process's CPU clock, or a negative errno where that is not ours to ask. */
int64_t process_cpu_ns(const struct collector *collector, pid_t pid);
