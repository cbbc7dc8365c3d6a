// Package plugin holds what the sandbox's Pulumi plugins share: the handshake, and ending with the engine.
package plugin

import (
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"google.golang.org/grpc"
)

// MaxMessageSize is the engine's own limit on a gRPC message.
const MaxMessageSize = 400 << 20

// Listen opens a loopback port and announces it to the engine.
func Listen() (net.Listener, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	return listener, nil
}

// Serve answers calls until the engine asks the plugin to stop, or is gone without asking.
func Serve(server *grpc.Server, listener net.Listener) error {
	engine := os.Getppid()
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGINT, syscall.SIGTERM)
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()

	for engine != 1 && os.Getppid() == engine {
		select {
		case err := <-failed:
			return err
		case <-stop:
			return nil
		case <-time.After(200 * time.Millisecond):
		}
	}
	return nil
}
