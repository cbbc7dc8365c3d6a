package ecscheck

import (
	"context"
	"slices"
	"strings"

	"github.com/distribution/reference"

	"github.com/truce-iac/truce/internal/connect"
	"github.com/truce-iac/truce/internal/image"
	liveswarm "github.com/truce-iac/truce/internal/platform/swarm"
	"github.com/truce-iac/truce/internal/verify"
	"github.com/truce-iac/truce/internal/verify/registry"
	"github.com/truce-iac/truce/internal/verify/swarmcheck"
)

func (a *Account) checkImage(ctx context.Context, s Service, c Container) verify.Result {
	result := a.lookUpImage(ctx, s, c)
	if c.ImageOwner != "" && result.Status == verify.Failed {
		result.Message += "; it is the live image, kept for " + c.ImageOwner
		result.Remedy = "push the image again, or have " + c.ImageOwner + " release one that can run"
	}
	return result
}

func (a *Account) lookUpImage(ctx context.Context, s Service, c Container) verify.Result {
	named, err := reference.ParseNormalizedNamed(c.Image.Text)
	if err != nil {
		return verify.Failf("%q is not the name of an image", c.Image.Text).Nextf("write [registry/]repository[:tag], with the repository in lower case")
	}
	if repository, ok := image.InECR(c.Image.Text); ok {
		return a.checkECRImage(ctx, s, repository, named)
	}
	answer := a.askRegistry(ctx, named, c.Login.Text)
	if answer.Outcome == registry.Found {
		return judgePlatforms(s, c.Image.Text, answer.Platforms)
	}
	return answer.Result(c.Image.Text)
}

// askRegistry asks from this machine, and then through the Docker daemon, which may have a proxy, a certificate
// authority or a network that this machine lacks. loginSecret is the container's repositoryCredentials.
func (a *Account) askRegistry(ctx context.Context, image reference.Named, loginSecret string) registry.Answer {
	if !connect.MayAskRegistry(reference.Domain(image)) {
		return registry.Answer{Outcome: registry.NotAsked}
	}
	answer, _ := verify.Once(&a.reads, "image "+image.String()+" "+loginSecret, func() (registry.Answer, error) {
		login := a.loginFor(ctx, reference.Domain(image), loginSecret)
		answer := registry.Ask(ctx, image, login)
		if answer.Outcome != registry.Silent || a.Docker.OrEnv("host", "DOCKER_HOST") == "" {
			return answer, nil
		}
		daemon, err := verify.Once(&a.reads, "daemon", func() (*liveswarm.Client, error) { return liveswarm.New(ctx, a.Docker, connect.FindDaemon) })
		if err != nil {
			return answer, err
		}
		return swarmcheck.AnswerOf(daemon.Inspect(ctx, image.String(), login)), nil
	})
	return answer
}

// loginFor prefers the login that the task itself would use. Without any, the registry is asked anonymously.
func (a *Account) loginFor(ctx context.Context, host, loginSecret string) connect.Login {
	if loginSecret != "" {
		if login, err := a.readLogin(ctx, loginSecret); err == nil {
			return login
		}
	}
	// DOCKER_REGISTRY_PASS names no host, and must not go to the registry of every sidecar.
	login, _ := verify.Once(&a.reads, "login "+host, func() (connect.Login, error) { return connect.StoredLogin(a.Docker, host) })
	return login
}

// judgePlatforms is for an image that exists.
func judgePlatforms(s Service, image string, platforms []string) verify.Result {
	system, architecture := "linux", "amd64"
	if strings.HasPrefix(s.Task.System, "WINDOWS") {
		system = "windows"
	}
	if s.Task.Architecture == "ARM64" {
		architecture = "arm64"
	}
	wanted := system + "/" + architecture
	switch {
	case len(platforms) == 0:
		return verify.Uncheckedf("%s exists, but its architecture could not be read", image).Nextf("make sure that it is built for %s", wanted)
	case slices.Contains(platforms, wanted):
		return verify.Pass()
	}
	result := verify.Failf("%s is built for %s, and the task runs on %s", image, strings.Join(platforms, ", "), wanted).
		Nextf("build it for %s, or set runtimePlatform to the image's", wanted).UnlessChanged(verify.ImageBuilders...)
	if !s.Fargate && s.Task.Architecture == "" {
		return result.Doubted("without runtimePlatform that depends on the cluster's instances")
	}
	return result
}
