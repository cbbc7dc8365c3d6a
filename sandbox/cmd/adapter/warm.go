package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	goplugin "github.com/hashicorp/go-plugin"

	"github.com/truce-iac/truce/sandbox/internal/plugin"
)

// warmProvider is a provider that outlasts the engine, so that a test's next command need not start one.
// Each engine configures it again. If an engine dies, its connection closes, which cancels its calls.
type warmProvider struct {
	// slot holds the provider's handshake. Its lock keeps other engines out, and ends with this process.
	slot   *os.File
	attach *goplugin.ReattachConfig
}

// borrowProvider takes an idle provider of the pool that has this environment, or starts one.
func borrowProvider(pool string, command *exec.Cmd) (*warmProvider, error) {
	slot, err := lockFreeSlot(filepath.Join(pool, settingsDigest(command.Env)))
	if err != nil {
		return nil, err
	}
	stored, err := io.ReadAll(slot)
	if err != nil {
		return nil, err
	}
	handshake := string(stored)
	if handshake == "" {
		if handshake, err = startInPool(pool, command); err != nil {
			return nil, err
		}
		if _, err := slot.WriteString(handshake); err != nil {
			return nil, err
		}
	}
	// The line is CORE-VERSION|PROTOCOL-VERSION|NETWORK|ADDRESS|grpc|.
	parts := strings.Split(handshake, "|")
	if len(parts) < 4 {
		return nil, fmt.Errorf("%q is not a plugin's handshake", handshake)
	}
	return &warmProvider{slot: slot, attach: &goplugin.ReattachConfig{
		Protocol: goplugin.ProtocolGRPC, ProtocolVersion: int(terraformHandshake.ProtocolVersion),
		Addr: &net.UnixAddr{Net: parts[2], Name: parts[3]},
		// The client needs a live process to watch, so it gets this one. Test keeps Kill from stopping anything.
		Pid: os.Getpid(), Test: true,
	}}, nil
}

// settingsDigest covers what the provider reads when it is configured, which a running process cannot be told again.
func settingsDigest(environment []string) string {
	settings := slices.DeleteFunc(slices.Clone(environment), func(variable string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(variable), "=")
		return !strings.HasPrefix(name, "AWS_") && !strings.HasPrefix(name, "TF_") && !strings.HasSuffix(name, "_PROXY") && name != "HOME"
	})
	slices.Sort(settings)
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(settings, "\x00"))))
}

func lockFreeSlot(prefix string) (*os.File, error) {
	for n := 0; ; n++ {
		slot, err := os.OpenFile(fmt.Sprint(prefix, "-", n), os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			return nil, err
		}
		if err := syscall.Flock(int(slot.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); !errors.Is(err, syscall.EWOULDBLOCK) {
			return slot, err
		}
		_ = slot.Close()
	}
}

// startInPool runs the provider until the pool closes, and returns its handshake.
func startInPool(pool string, provider *exec.Cmd) (string, error) {
	lifeline, err := plugin.PoolLifeline(pool)
	if err != nil {
		return "", err
	}
	defer lifeline.Close()
	cmd := keptCommand(provider.Path)
	cmd.Env = append(slices.Clone(provider.Env), terraformHandshake.MagicCookieKey+"="+terraformHandshake.MagicCookieValue)
	cmd.Stdin, cmd.SysProcAttr = lifeline, &syscall.SysProcAttr{Setsid: true}
	handshake, _, err := startPlugin(cmd)
	if err != nil {
		return "", fmt.Errorf("%s did not start: %w", provider.Path, err)
	}
	return handshake, nil
}
