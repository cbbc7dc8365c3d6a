package plugin

import (
	"io"
	"os"
	"path/filepath"
	"syscall"
)

// PoolVariable names a folder in which the adapter keeps AWS providers running between commands.
const PoolVariable = "SANDBOX_PROVIDER_POOL"

// A pool's providers end when its named pipe has no writer left, so they cannot outlast a test that crashes.
const lifelineName = "lifeline"

// OpenPool makes an empty folder a pool. Closing it ends its providers.
func OpenPool(dir string) (io.Closer, error) {
	path := filepath.Join(dir, lifelineName)
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return nil, err
	}
	// To open it for writing alone would wait for a reader.
	return os.OpenFile(path, os.O_RDWR, 0)
}

// PoolLifeline returns a file whose reads wait until the pool closes.
func PoolLifeline(dir string) (*os.File, error) {
	// Without O_NONBLOCK, the pipe of a closed pool would never open.
	fd, err := syscall.Open(filepath.Join(dir, lifelineName), syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	if err := syscall.SetNonblock(fd, false); err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), lifelineName), nil
}
