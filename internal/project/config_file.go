package project

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/encoding"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	pulumiconfig "github.com/pulumi/pulumi/sdk/v3/go/common/resource/config"
	"github.com/pulumi/pulumi/sdk/v3/go/common/util/fsutil"
	"github.com/pulumi/pulumi/sdk/v3/go/common/workspace"

	"github.com/truce-iac/truce/internal/problem"
)

// ConfigFile is a stack's Pulumi config file, open for editing. It keeps its comments.
type ConfigFile struct {
	Name     string
	project  *Project
	settings *workspace.ProjectStack
}

func (p *Project) openConfig(stack string) (*ConfigFile, error) {
	name := p.ConfigFile(stack)
	settings, err := workspace.LoadProjectStack(nil, p.settings, p.Path(name))
	if err != nil {
		return nil, problem.List{{File: name, Message: err.Error()}}
	}
	return &ConfigFile{Name: name, project: p, settings: settings}, nil
}

// Save writes the file to another place.
func (f *ConfigFile) Save(path string) error { return f.settings.Save(path) }

// Commit writes the file back, whole or not at all.
func (f *ConfigFile) Commit() error {
	marshaler, _ := encoding.Detect(f.Name)
	text, err := marshaler.Marshal(f.settings)
	if err != nil {
		return err
	}
	return f.project.WriteConfig(f.Name, text)
}

// WriteConfig replaces a config file, and keeps its line ends.
func (p *Project) WriteConfig(name string, text []byte) error {
	return p.Write([]File{{name, string(p.WithLineEndsOf(name, text)), 0o644}})
}

// WithLineEndsOf gives the new text of a file the line ends that it is stored with.
func (p *Project) WithLineEndsOf(name string, text []byte) []byte {
	if stored, _ := os.ReadFile(p.Path(name)); !bytes.Contains(stored, []byte("\r\n")) {
		return text
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\n"), []byte("\r\n"))
}

// LockConfig has this machine's edits of a stack's config file take turns.
func (p *Project) LockConfig(stack string) (unlock func(), err error) {
	name := fmt.Sprintf("truce-%d-%.8x.lock", os.Getuid(), sha256.Sum256([]byte(p.Path(p.ConfigFile(stack)))))
	lock := fsutil.NewFileMutex(filepath.Join(os.TempDir(), name))
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	// The lock goes with the process in any case.
	return func() { _ = lock.Unlock() }, nil
}

// Encryption is how a stack's secrets are encrypted: under a key service's URL, with a passphrase and its salt, or
// else by the backend.
type Encryption struct{ URL, Key, Salt string }

// Provider is the value for Pulumi's --secrets-provider.
func (e Encryption) Provider() string {
	if e.URL == "" && e.Salt != "" {
		return "passphrase"
	}
	return cmp.Or(e.URL, "default")
}

func (e Encryption) String() string {
	if e.URL == "" && e.Salt != "" {
		return "a passphrase"
	}
	return cmp.Or(e.URL, "the backend's own key")
}

// Encryption returns what the file says.
func (f *ConfigFile) Encryption() Encryption {
	if url := f.settings.SecretsProvider; url != "" && url != "passphrase" && url != "default" {
		return Encryption{URL: url, Key: f.settings.EncryptedKey}
	}
	return Encryption{Salt: f.settings.EncryptionSalt}
}

// SetEncryption changes what the file says, and encrypts nothing anew.
func (f *ConfigFile) SetEncryption(e Encryption) {
	f.settings.SecretsProvider, f.settings.EncryptedKey, f.settings.EncryptionSalt = e.URL, e.Key, e.Salt
}

// Follow fills in the encryption that a stack's state has, and refuses a file that names another.
func (f *ConfigFile) Follow(recorded Encryption, stack string) error {
	switch named := f.Encryption(); {
	case named == Encryption{}, named == Encryption{URL: recorded.URL}:
		f.SetEncryption(recorded)
	case named.Key != "" && named.Key == recorded.Key:
		// It is the same key, reached by another URL.
	case named.Provider() != recorded.Provider():
		return problem.List{{File: f.Name, Field: "secretsprovider", Message: fmt.Sprintf(
			"names %s, but the stack's state is encrypted with %s; use the file that belongs to that state, or change both with: pulumi stack change-secrets-provider -s %s %q",
			named, recorded, stack, named.Provider())}}
	}
	return nil
}

// DropImports takes out the Pulumi ESC environments that the file imports, and returns their names.
func (f *ConfigFile) DropImports() ([]string, error) {
	if f.settings.Environment == nil {
		return nil, nil
	}
	names := f.settings.Environment.Imports()
	// Pulumi lists the values that are written in the file itself under this name.
	if slices.Contains(names, "yaml") {
		return nil, problem.List{{File: f.Name, Field: "environment", Message: "has values of its own, which only a stack that exists can open; create it first with: pulumi stack init"}}
	}
	f.settings.Environment = nil
	return names, nil
}

func (f *ConfigFile) parseKey(key string) (pulumiconfig.Key, error) {
	if name, _, hasValue := strings.Cut(key, "="); hasValue {
		return pulumiconfig.Key{}, problem.Errorf("the key %s is followed by =; give the value after a space, or on standard input", name)
	}
	parsed, err := pulumiconfig.ParseKey(Config{Project: f.project.Name}.FullKey(key))
	if err != nil || parsed.Name() == "" || parsed.Namespace() == "" {
		return parsed, problem.Errorf("%q is not a config key; write NAME or NAMESPACE:NAME", key)
	}
	return parsed, nil
}

// Has reports whether the file sets a key.
func (f *ConfigFile) Has(key string) bool {
	parsed, _ := f.parseKey(key)
	_, set := f.settings.Config[parsed]
	return set
}

// CheckSet refuses a key that is not valid, and a new value that would expose a secret or lose the rest of one.
func (f *ConfigFile) CheckSet(key string, isPath, secret bool) error {
	parsed, err := f.parseKey(key)
	if err != nil {
		return err
	}
	if path, _ := resource.ParsePropertyPath(parsed.Name()); isPath && len(path) > 1 {
		whole, set := f.settings.Config[pulumiconfig.MustMakeKey(parsed.Namespace(), fmt.Sprint(path[0]))]
		if set && !whole.Object() {
			return problem.Errorf("%s is stored as one value, so --path cannot reach into it; set it whole, or remove it first", path[0])
		}
	}
	// Set reports a path that leads nowhere.
	if old, _, _ := f.settings.Config.Get(parsed, isPath); old.Secure() && !secret {
		return problem.Errorf("%s is a secret; pass --secret, or to make it plain, first remove it with truce config rm", key)
	}
	return nil
}

// Set gives a key a plain value, or a list of them. With isPath, the key may lead into a list or an object.
func (f *ConfigFile) Set(key string, values []string, isPath bool) error {
	parsed, err := f.parseKey(key)
	if err != nil {
		return err
	}
	value := pulumiconfig.NewTypedValue(values[0], pulumiconfig.TypeString)
	if len(values) > 1 {
		value = pulumiconfig.NewObjectValue(asText(values))
	}
	if err := f.settings.Config.Set(parsed, value, isPath); err != nil {
		return problem.List{{File: f.Name, Field: key, Message: err.Error()}}
	}
	return nil
}

// Remove takes a key out, and reports whether it was there.
func (f *ConfigFile) Remove(key string, isPath bool) (bool, error) {
	parsed, err := f.parseKey(key)
	if err != nil {
		return false, err
	}
	_, found, err := f.settings.Config.Get(parsed, isPath)
	if err == nil && found {
		err = f.settings.Config.Remove(parsed, isPath)
	}
	if err != nil {
		return false, problem.List{{File: f.Name, Field: key, Message: err.Error()}}
	}
	return found, nil
}
