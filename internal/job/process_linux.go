package job

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

func startInBackground(child *exec.Cmd) error {
	const nicer = 5
	child.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := child.Start(); err != nil {
		return err
	}
	if priority, err := syscall.Getpriority(syscall.PRIO_PROCESS, 0); err == nil { // which is 20 less our niceness
		_ = syscall.Setpriority(syscall.PRIO_PGRP, child.Process.Pid, 20-priority+nicer) // by group, to reach every thread
	}
	makeExpendable(child.Process.Pid)
	return nil
}

// makeExpendable asks the system to kill a child rather than us, should memory run out.
func makeExpendable(pid int) {
	_ = os.WriteFile(fmt.Sprintf("/proc/%d/oom_score_adj", pid), []byte("1000"), 0)
}

// limitMemory ends this process if it ever takes that many more bytes than it has now.
func limitMemory(bytes uint64) error {
	sizes, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return err
	}
	var other, dataPages uint64
	if _, err := fmt.Sscan(string(sizes), &other, &other, &other, &other, &other, &dataPages); err != nil {
		return err
	}
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_DATA, &limit); err != nil {
		return err
	}
	limit.Cur = min(limit.Cur, dataPages*uint64(os.Getpagesize())+bytes)
	return syscall.Setrlimit(syscall.RLIMIT_DATA, &limit)
}
