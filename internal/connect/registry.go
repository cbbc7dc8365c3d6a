package connect

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/distribution/reference"
	"github.com/docker/cli/cli/config"
	"github.com/docker/cli/cli/config/configfile"
	"github.com/docker/cli/cli/config/credentials"

	"github.com/truce-iac/truce/internal/problem"
)

const dockerHub = "docker.io"

// Login is a registry account. The zero value means anonymous.
type Login struct {
	User, Password string
	// Token is an identity token, which some registries give in the place of a password.
	Token string
}

// Account is a login that a service declares. Server is empty if it is for any registry.
type Account struct{ Server, User, Password string }

// RegistryHost reduces a registry address to the host name that image references use.
func RegistryHost(address string) string {
	host := credentials.ConvertToHostname(address)
	if host == "index.docker.io" || host == "registry-1.docker.io" {
		return dockerHub
	}
	return host
}

// RegistryOf returns the host of an image's registry, or "" for text that is no image.
func RegistryOf(image string) string {
	named, err := reference.ParseNormalizedNamed(image)
	if err != nil {
		return ""
	}
	return reference.Domain(named)
}

// IsFor reports whether the account gives a login for a registry.
func (a Account) IsFor(host string) bool {
	return a.User+a.Password != "" && (a.Server == "" || RegistryHost(a.Server) == host)
}

// FindLogin looks in a service's own account, the environment, docker:registryAuth and Docker's config, in that order.
func FindLogin(settings Settings, host string, own Account) (Login, error) {
	login := Login{User: os.Getenv("DOCKER_REGISTRY_USER"), Password: os.Getenv("DOCKER_REGISTRY_PASS")}
	if own.IsFor(host) {
		login = Login{User: cmp.Or(own.User, login.User), Password: cmp.Or(own.Password, login.Password)}
	}
	switch {
	case login.User != "" && login.Password != "":
		return login, nil
	case own.IsFor(host):
		return login, problem.List{{Field: "auth", Message: "has no user or no password; give both, or set DOCKER_REGISTRY_USER and DOCKER_REGISTRY_PASS"}}
	}
	return StoredLogin(settings, host)
}

// StoredLogin finds a registry's account in docker:registryAuth, then in Docker's own config.
func StoredLogin(settings Settings, host string) (Login, error) {
	var entries []struct{ Address, Username, Password, ConfigFile, ConfigFileContent string }
	if err := settings.Object("registryAuth", &entries); err != nil {
		return Login{}, err
	}
	for _, entry := range entries {
		switch {
		case RegistryHost(entry.Address) != host:
		case entry.Username != "":
			return Login{User: entry.Username, Password: entry.Password}, nil
		case entry.ConfigFileContent != "":
			return loginFromText(entry.ConfigFileContent, host)
		case entry.ConfigFile != "":
			text, err := os.ReadFile(expandHome(entry.ConfigFile))
			if err != nil {
				return Login{}, fmt.Errorf("docker:registryAuth: %w", err)
			}
			return loginFromText(string(text), host)
		}
	}
	// A credential helper that is missing or locked must not stop a deployment of public images.
	login, _ := loginFrom(config.LoadDefaultConfigFile(io.Discard), host)
	return login, nil
}

func loginFromText(text, host string) (Login, error) {
	file := configfile.New("")
	if file.LoadFromReader(strings.NewReader(text)) != nil {
		return Login{}, fmt.Errorf("docker:registryAuth: the Docker config for %s is not valid", host)
	}
	return loginFrom(file, host)
}

func loginFrom(file *configfile.ConfigFile, host string) (Login, error) {
	if host == dockerHub {
		host = "https://index.docker.io/v1/"
	}
	auth, err := file.GetAuthConfig(host)
	return Login{auth.Username, auth.Password, auth.IdentityToken}, err
}

func expandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, _ := os.UserHomeDir()
		return home + "/" + rest
	}
	return path
}
