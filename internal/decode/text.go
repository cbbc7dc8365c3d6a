package decode

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/truce-iac/truce/internal/problem"
)

// MaxFileSize is the largest file that is read.
const MaxFileSize = 4 << 20

// Folder reads a project's files, each once, so that an update sees what its preview saw.
type Folder struct {
	Dir   string
	files sync.Map
}

// Path locates a file that is named relative to the folder.
func (f *Folder) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(f.Dir, name)
}

// Find returns whichever of stem.yaml and stem.yml exists, or "".
func (f *Folder) Find(stem string) (string, error) {
	var found []string
	for _, name := range []string{stem + ".yaml", stem + ".yml"} {
		if _, err := os.Stat(f.Path(name)); err == nil {
			found = append(found, name)
		}
	}
	switch len(found) {
	case 0:
		return "", nil
	case 1:
		return found[0], nil
	}
	return "", problem.List{{File: found[0], Message: found[1] + " exists too; keep one of them"}}
}

// Bytes returns a file as it is stored.
func (f *Folder) Bytes(name string) ([]byte, error) {
	if data, ok := f.files.Load(name); ok {
		return data.([]byte), nil
	}
	data, err := readLimited(f.Path(name))
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("%w; check the path, which is relative to the project folder", pathErr.Err)
	}
	if err != nil {
		return nil, problem.List{{File: name, Message: err.Error()}}
	}
	f.files.Store(name, data)
	return data, nil
}

// Assume makes later reads of a file return data, so that an edit can be tried before it is saved.
func (f *Folder) Assume(name string, data []byte) { f.files.Store(name, data) }

// Text returns a file as UTF-8 with LF line ends, however it was saved.
func (f *Folder) Text(name string) ([]byte, error) {
	data, err := f.Bytes(name)
	if err != nil {
		return nil, err
	}
	return toUTF8(name, data)
}

func readLimited(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, MaxFileSize+1))
	if len(data) > MaxFileSize {
		return nil, fmt.Errorf("is larger than the limit of %d MiB; split it", MaxFileSize>>20)
	}
	return data, err
}

// toUTF8 follows a byte order mark. A file with none is UTF-8.
func toUTF8(name string, data []byte) ([]byte, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, problem.List{{File: name, Line: 1, Message: notText}}
	}
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	for i, line := range bytes.Split(data, []byte("\n")) {
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, problem.List{{File: name, Line: i + 1, Message: notText}}
		}
	}
	return data, nil
}

const notText = "is not UTF-8 text, or UTF-16 with a byte order mark; save the file as UTF-8"
