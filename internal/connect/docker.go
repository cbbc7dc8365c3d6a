package connect

import (
	"cmp"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/docker/cli/cli/connhelper"
	"github.com/moby/moby/client"

	"github.com/truce-iac/truce/internal/problem"
)

// Daemon says how to reach a Docker daemon.
type Daemon struct {
	Host                                            string
	SSHOptions                                      []string
	CertPath, CAMaterial, CertMaterial, KeyMaterial string
}

// FindDaemon follows the provider's rules: a context wins over a host, and a setting over its variable.
func FindDaemon(settings Settings) (Daemon, error) {
	daemon := Daemon{
		Host:         cmp.Or(settings.OrEnv("host", "DOCKER_HOST"), client.DefaultDockerHost),
		SSHOptions:   strings.Fields(os.Getenv("DOCKER_SSH_OPTS")),
		CertPath:     settings.OrEnv("certPath", "DOCKER_CERT_PATH"),
		CAMaterial:   settings.OrEnv("caMaterial", "DOCKER_CA_MATERIAL"),
		CertMaterial: settings.OrEnv("certMaterial", "DOCKER_CERT_MATERIAL"),
		KeyMaterial:  settings.OrEnv("keyMaterial", "DOCKER_KEY_MATERIAL"),
	}
	err := settings.Object("sshOpts", &daemon.SSHOptions)
	if name := settings.OrEnv("context", "DOCKER_CONTEXT"); name != "" && err == nil {
		daemon.Host, err = contextHost(name)
	}
	return daemon, err
}

// contextHost reads ~/.docker even if DOCKER_CONFIG is set, because the provider does.
func contextHost(name string) (string, error) {
	home, _ := os.UserHomeDir()
	id := sha256.Sum256([]byte(name))
	var meta struct {
		Endpoints struct{ Docker struct{ Host string } }
	}
	data, err := os.ReadFile(filepath.Join(home, ".docker", "contexts", "meta", hex.EncodeToString(id[:]), "meta.json"))
	if err != nil || json.Unmarshal(data, &meta) != nil || meta.Endpoints.Docker.Host == "" {
		return "", problem.Errorf("Docker context %q is not stored in ~/.docker; create it, or unset DOCKER_CONTEXT and docker:context", name)
	}
	return meta.Endpoints.Docker.Host, nil
}

// Client returns an Engine API client. Nothing is sent until it is used.
func (d Daemon) Client() (*client.Client, error) {
	switch {
	case d.CertMaterial != "" || d.KeyMaterial != "":
		config, err := d.tlsFromMaterial()
		if err != nil {
			return nil, err
		}
		transport := &http.Transport{TLSClientConfig: config, Proxy: http.ProxyFromEnvironment}
		return client.New(client.WithHTTPClient(&http.Client{Transport: transport}), client.WithHost(d.Host))
	case d.CertPath != "":
		in := func(name string) string { return filepath.Join(d.CertPath, name) }
		return client.New(client.WithHost(d.Host), client.WithTLSClientConfig(in("ca.pem"), in("cert.pem"), in("key.pem")))
	case strings.HasPrefix(d.Host, "ssh://"):
		helper, err := connhelper.GetConnectionHelperWithSSHOpts(d.Host, d.SSHOptions)
		if err != nil {
			return nil, err
		}
		return client.New(client.WithHost(helper.Host), client.WithDialContext(helper.Dialer))
	}
	return client.New(client.WithHost(d.Host))
}

func (d Daemon) tlsFromMaterial() (*tls.Config, error) {
	certificate, err := tls.X509KeyPair([]byte(d.CertMaterial), []byte(d.KeyMaterial))
	if err != nil {
		return nil, fmt.Errorf("reading docker:certMaterial and docker:keyMaterial: %w", err)
	}
	// With no CA the provider does not verify the daemon, and the same daemon must be reached.
	config := &tls.Config{Certificates: []tls.Certificate{certificate}, InsecureSkipVerify: d.CAMaterial == ""}
	if d.CAMaterial != "" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM([]byte(d.CAMaterial)) {
			return nil, errors.New("docker:caMaterial holds no PEM certificate")
		}
	}
	return config, nil
}
