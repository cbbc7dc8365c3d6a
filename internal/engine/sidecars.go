package engine

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// MendSidecars removes empty metadata files from a file backend. Pulumi replaces a checkpoint in one
// step but not the file beside it, and after a kill between the two it can read neither.
func (s *Stack) MendSidecars() error {
	root, local := strings.CutPrefix(s.Backend, "file://")
	if !local {
		return nil
	}
	root, _, _ = strings.Cut(root, "?")
	if rest, ok := strings.CutPrefix(root, "~"); ok {
		home, _ := os.UserHomeDir()
		root = home + rest
	} else if !filepath.IsAbs(root) {
		root = filepath.Join(s.Dir, root)
	}
	for _, folder := range []string{"stacks", "locks"} {
		err := filepath.WalkDir(filepath.Join(root, ".pulumi", folder), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".attrs") {
				return err
			}
			if info, err := entry.Info(); err != nil || info.Size() > 0 {
				return err
			}
			return os.Remove(path)
		})
		if err != nil && !os.IsNotExist(err) {
			return err
		}
	}
	return nil
}
