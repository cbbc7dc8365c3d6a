//go:build unix

package engine

import (
	"os"
	"os/exec"
	"syscall"
)

// detach keeps the terminal's Ctrl-C from reaching the engine, which would count it on top of ours.
func detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

// interrupt fails only for a process that has already ended.
func interrupt(process *os.Process) { _ = process.Signal(os.Interrupt) }
