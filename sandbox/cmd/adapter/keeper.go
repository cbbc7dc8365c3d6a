package main

import (
	"bufio"
	"io"
	"os/exec"
)

// keeper runs a program and waits for its own input to close, which happens however the other side ends.
// It then kills the process group that it leads: itself, the program and the program's children.
const keeper = `export PLUGIN_UNIX_SOCKET_DIR=$(mktemp -d /tmp/truce-plugin.XXXXXX)
"$@" &
exec >&-
read -r _
rm -rf "$PLUGIN_UNIX_SOCKET_DIR"
kill -s KILL 0`

func keptCommand(program string, args ...string) *exec.Cmd {
	return exec.Command("/bin/sh", append([]string{"-c", keeper, "keeper", program}, args...)...)
}

// startPlugin returns the first line of a plugin's output, which says where it listens, and the rest.
func startPlugin(cmd *exec.Cmd) (handshake string, rest io.Reader, err error) {
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return "", nil, err
	}
	if err := cmd.Start(); err != nil {
		return "", nil, err
	}
	output := bufio.NewReader(stdout)
	handshake, err = output.ReadString('\n')
	return handshake, output, err
}
