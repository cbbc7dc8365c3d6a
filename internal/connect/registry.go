package connect

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/docker/cli/cli/config"
	"github.com/docker/cli/cli/config/configfile"
	"github.com/docker/cli/cli/config/credentials"
)

const dockerHub = "docker.io"

// Login is a registry account. The zero value means anonymous.
type Login struct{ User, Password string }

// RegistryHost reduces a registry address to the host name that image references use.
func RegistryHost(address string) string {
	host := credentials.ConvertToHostname(address)
	if host == "index.docker.io" || host == "registry-1.docker.io" {
		return dockerHub
	}
	return host
}

// EnvLogin is the account in DOCKER_REGISTRY_USER and DOCKER_REGISTRY_PASS.
func EnvLogin() Login {
	return Login{os.Getenv("DOCKER_REGISTRY_USER"), os.Getenv("DOCKER_REGISTRY_PASS")}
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
			return Login{entry.Username, entry.Password}, nil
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
	return Login{auth.Username, auth.Password}, err
}

func expandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, _ := os.UserHomeDir()
		return home + "/" + rest
	}
	return path
}
