package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/sandbox/internal/plugin"
)

func TestAPoolLendsEachProviderToOneEngineWithTheSameSettings(t *testing.T) {
	// This provider gives its process id for an address.
	program := filepath.Join(t.TempDir(), "provider")
	require.NoError(t, os.WriteFile(program, []byte("#!/bin/sh\necho \"1|5|unix|$$|grpc|\"\nexec sleep 600\n"), 0o755))
	dir := t.TempDir()
	pool, err := plugin.OpenPool(dir)
	require.NoError(t, err)
	defer pool.Close()
	borrow := func(env ...string) (pid int, giveBack func() error) {
		command := exec.Command(program)
		command.Env = append([]string{"PATH=" + os.Getenv("PATH")}, env...)
		warm, err := borrowProvider(dir, command)
		require.NoError(t, err)
		t.Cleanup(func() { _ = warm.slot.Close() })
		pid, err = strconv.Atoi(warm.attach.Addr.String())
		require.NoError(t, err)
		return pid, warm.slot.Close
	}
	running := func(pid int) bool {
		stat, err := os.ReadFile(filepath.Join("/proc", strconv.Itoa(pid), "stat"))
		return err == nil && !strings.Contains(string(stat), ") Z ")
	}

	first, giveBack := borrow("AWS_REGION=us-east-1")
	meanwhile, _ := borrow("AWS_REGION=us-east-1")
	assert.NotEqual(t, first, meanwhile, "the first is in use")
	require.NoError(t, giveBack())
	elsewhere, _ := borrow("AWS_REGION=eu-west-1")
	assert.NotEqual(t, first, elsewhere, "the first would keep its region")
	later, _ := borrow("AWS_REGION=us-east-1", "PULUMI_STACK=other")
	assert.Equal(t, first, later)
	require.True(t, running(first) && running(meanwhile) && running(elsewhere))

	require.NoError(t, pool.Close())
	assert.Eventually(t, func() bool { return !running(first) && !running(meanwhile) && !running(elsewhere) }, time.Minute, 10*time.Millisecond)
}
