package swarmservice

import (
	"cmp"
	"strings"

	"github.com/distribution/reference"
	"github.com/pulumi/pulumi-docker/sdk/v4/go/docker"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/internal/connect"
	"github.com/truce-iac/truce/internal/optional"
	liveswarm "github.com/truce-iac/truce/internal/platform/swarm"
	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/program"
	"github.com/truce-iac/truce/internal/resolve"
)

// canonical spells an image as Docker's client sends it.
func canonical(image string) string {
	named, err := reference.ParseNormalizedNamed(image)
	if err != nil {
		return image
	}
	return reference.FamiliarString(reference.TagNameOnly(named))
}

// isSameImage allows for the digest that a tag was resolved to.
func (d *deployment) isSameImage(image pulumi.StringInput, running string) bool {
	declared, known := d.Resolver.String(image)
	tag, _, _ := strings.Cut(running, "@")
	return known && (canonical(declared) == canonical(running) || canonical(declared) == canonical(tag))
}

// resolveImage pins a new tag to its digest and platforms. The provider does so only on create, so that
// after an update nodes could run different builds. A tag that is already deployed is left as it is.
func (d *deployment) resolveImage(live *Args, again bool) {
	a := &d.args
	d.declaredPlatforms = len(a.Placement.Platforms) > 0
	image, known := d.Resolver.String(a.Image)
	if !known {
		return
	}
	image = canonical(image)
	var platforms []string
	lookUp := live == nil || !d.isSameImage(a.Image, d.Live.Version) || again && a.Owners.Image == ""
	if !lookUp {
		image, platforms = d.Live.Version, live.Placement.Platforms
	}
	if lookUp || !d.declaredPlatforms && d.liveLabel(platformsLabel) != "" {
		manifest := d.manifest(image)
		platforms = manifest.Platforms
		if lookUp && manifest.Digest != "" && !strings.Contains(image, "@") {
			image += "@" + manifest.Digest
		}
	}
	a.Image = resolve.Derive(d.Context, image, a.Image)
	if !d.declaredPlatforms {
		a.Placement.Platforms = platforms
	}
}

func (d *deployment) manifest(image string) liveswarm.Manifest {
	manifest, _ := program.Shared(d.Run, strings.Join([]string{"manifest", d.live.Client.Daemon.Host, image, d.login.User, d.login.Password}, " "), func() (liveswarm.Manifest, error) {
		return d.live.Client.Inspect(d.Context, image, d.login), nil
	})
	return manifest
}

// requireLogin stops an update that would overwrite the login stored with a service by an empty one.
// Nodes that hold the image would hide the loss until a task moved. A digest shows that a registry served it.
func (d *deployment) requireLogin() error {
	image, _ := d.Resolver.String(d.args.Image)
	if !d.Plan.Exists || len(d.Plan.Fields) == 0 || d.login.User != "" || !strings.Contains(image, "@") || !d.manifest(image).Denied {
		return nil
	}
	return problem.List{{Field: "auth", Message: "the image's registry wants a login, and an update would erase the one that the service has; set auth, or run docker login"}}
}

func (d *deployment) liveLabel(name string) string {
	if d.live.Before.Service == nil {
		return ""
	}
	return d.live.Before.Service.Spec.Labels[name]
}

// findLogin looks in the service's auth, the environment, docker:registryAuth and Docker's config, in that order.
func (d *deployment) findLogin() error {
	image, _ := d.Resolver.String(d.args.Image)
	named, err := reference.ParseNormalizedNamed(image)
	if err != nil {
		return nil //nolint:nilerr // The image is another resource's output, and not known yet.
	}
	host, auth := reference.Domain(named), d.args.Auth
	// The provider files logins under whatever precedes the image's first slash.
	d.registry, _, _ = strings.Cut(canonical(image), "/")
	d.login = connect.EnvLogin()
	if auth != nil && (auth.Server == "" || connect.RegistryHost(auth.Server) == host) {
		user, _ := d.Resolver.String(auth.User)
		password, known := d.Resolver.String(auth.Password)
		d.login = connect.Login{User: cmp.Or(user, d.login.User), Password: cmp.Or(password, d.login.Password)}
		d.ownLogin = auth.User != nil || auth.Password != nil
		if known && d.ownLogin && (d.login.User == "" || d.login.Password == "") {
			return problem.List{{Field: "auth", Message: "has no user or no password; give both, or set DOCKER_REGISTRY_USER and DOCKER_REGISTRY_PASS"}}
		}
	}
	if !d.ownLogin && (d.login.User == "" || d.login.Password == "") {
		d.login, err = program.Shared(d.Run, "login "+d.live.Client.Daemon.Host+" "+host, func() (connect.Login, error) { return connect.StoredLogin(d.live.Client.Settings, host) })
	}
	d.Secrets.Add(d.login.Password)
	return err
}

// loginProvider carries the login on a provider rather than in the service's auth block, where a new
// password would replace the service. Services that use the environment's login share one.
func (d *deployment) loginProvider() ([]pulumi.ResourceOption, error) {
	if d.login.User == "" {
		return nil, nil
	}
	name, opts := "registry-"+strings.ReplaceAll(d.registry, ":", "-"), []pulumi.ResourceOption{}
	if base := d.ProviderURN(); base != "" {
		name += "-" + base.Name()
	}
	if d.ownLogin {
		name, opts = d.Key+"-registry", append(opts, d.Parent())
	}
	provider, err := program.Shared(d.Run, "provider "+name, func() (*docker.Provider, error) {
		daemon := d.live.Client.Daemon
		args := &docker.ProviderArgs{
			Host: pulumi.String(daemon.Host), SshOpts: pulumi.ToStringArray(daemon.SSHOptions), CertPath: optional.Text(daemon.CertPath),
			Context: optional.Text(d.live.Client.Settings("context")), CaMaterial: optional.Text(daemon.CAMaterial), CertMaterial: optional.Text(daemon.CertMaterial),
			RegistryAuth: docker.ProviderRegistryAuthArray{docker.ProviderRegistryAuthArgs{
				Address: pulumi.String(d.registry), Username: pulumi.String(d.login.User), Password: resolve.Secret(pulumi.String(d.login.Password)),
			}},
		}
		if daemon.KeyMaterial != "" {
			args.KeyMaterial = resolve.Secret(pulumi.String(daemon.KeyMaterial))
		}
		return docker.NewProvider(d.Pulumi, name, args, opts...)
	})
	return []pulumi.ResourceOption{pulumi.Provider(provider)}, err
}
