package connect

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	ststypes "github.com/aws/aws-sdk-go-v2/service/sts/types"
	"github.com/aws/smithy-go/logging"
	"golang.org/x/net/http/httpproxy"

	"github.com/truce-iac/truce/internal/problem"
)

// AWS is an account and a region.
type AWS struct {
	Config    aws.Config
	endpoints map[string]string
}

// Endpoint returns the aws:endpoints override under any of a service's names, or else current.
func (a AWS) Endpoint(current *string, names ...string) *string {
	for _, name := range names {
		if endpoint := a.endpoints[name]; endpoint != "" {
			return &endpoint
		}
	}
	return current
}

// NewAWS follows the aws:* settings, then the SDK's usual variables and files.
func NewAWS(ctx context.Context, settings Settings) (AWS, error) {
	if standIns, ok := StandInsOf(ctx); ok {
		return AWS{Config: standIns.AWS}, nil
	}
	options, err := loadOptions(settings)
	if err != nil {
		return AWS{}, err
	}
	cfg, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return AWS{}, fmt.Errorf("loading AWS settings: %w", err)
	}
	if cfg.Region == "" {
		return AWS{}, problem.Errorf("no AWS region is set; set AWS_REGION, or run: pulumi config set aws:region REGION")
	}
	account := AWS{Config: cfg, endpoints: map[string]string{}}
	var endpoints []map[string]string
	if err := settings.Object("endpoints", &endpoints); err != nil {
		return AWS{}, err
	}
	for _, group := range endpoints {
		for name, endpoint := range group {
			account.endpoints[name] = cmp.Or(endpoint, account.endpoints[name])
		}
	}
	err = account.assumeRoles(settings)
	return account, err
}

func loadOptions(settings Settings) ([]func(*config.LoadOptions) error, error) {
	var configFiles, credentialFiles []string
	err := errors.Join(settings.Object("sharedConfigFiles", &configFiles), settings.Object("sharedCredentialsFiles", &credentialFiles))
	options := []func(*config.LoadOptions) error{
		config.WithRegion(settings.OrEnv("region", "AWS_REGION", "AWS_DEFAULT_REGION")),
		config.WithSharedConfigProfile(settings("profile")),
		// The SDK would write its warnings to standard error, unmasked.
		config.WithLogger(logging.Nop{}),
		config.WithHTTPClient(httpClient(settings)),
		config.WithRetryer(func() aws.Retryer {
			return retry.NewStandard(func(o *retry.StandardOptions) {
				// Many services share one client; its default retry quota would turn throttling into failure.
				o.MaxAttempts, o.MaxBackoff, o.RateLimiter = 5, 4*time.Second, ratelimit.None
			})
		}),
	}
	if len(configFiles) > 0 {
		options = append(options, config.WithSharedConfigFiles(expandHome(configFiles...)))
	}
	if len(credentialFiles) > 0 {
		options = append(options, config.WithSharedCredentialsFiles(expandHome(credentialFiles...)))
	}
	if key := settings("accessKey"); key != "" {
		options = append(options, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(key, settings("secretKey"), settings("token"))))
	}
	if settings("useFipsEndpoint") == "true" {
		options = append(options, config.WithUseFIPSEndpoint(aws.FIPSEndpointStateEnabled))
	}
	if settings("useDualstackEndpoint") == "true" {
		options = append(options, config.WithUseDualStackEndpoint(aws.DualStackEndpointStateEnabled))
	}
	if path := settings("customCaBundle"); path != "" {
		bundle, readErr := os.ReadFile(expandHome(path)[0])
		options, err = append(options, config.WithCustomCABundle(strings.NewReader(string(bundle)))), errors.Join(err, readErr)
	}
	return options, err
}

func httpClient(settings Settings) *awshttp.BuildableClient {
	proxy := httpproxy.FromEnvironment()
	proxy.HTTPProxy = cmp.Or(settings("httpProxy"), proxy.HTTPProxy)
	proxy.HTTPSProxy = cmp.Or(settings("httpsProxy"), proxy.HTTPSProxy, settings("httpProxy"))
	proxy.NoProxy = cmp.Or(settings("noProxy"), proxy.NoProxy)
	proxyFor := proxy.ProxyFunc()
	return awshttp.NewBuildableClient().WithTimeout(CallTimeout).WithTransportOptions(func(t *http.Transport) {
		t.Proxy = func(r *http.Request) (*url.URL, error) { return proxyFor(r.URL) }
		if settings("insecure") == "true" {
			t.TLSClientConfig = &tls.Config{InsecureSkipVerify: true}
		}
	})
}

func expandHome(paths ...string) []string {
	home, _ := os.UserHomeDir()
	for i, path := range paths {
		if rest, ok := strings.CutPrefix(path, "~/"); ok {
			paths[i] = home + "/" + rest
		}
	}
	return paths
}

type roleSettings struct {
	RoleArn, ExternalID, SessionName, SourceIdentity string
	WebIdentityToken, WebIdentityTokenFile           string
	Tags                                             map[string]string
}

// GetIdentityToken makes roleSettings a source of web identity tokens.
func (r roleSettings) GetIdentityToken() ([]byte, error) {
	if r.WebIdentityToken != "" {
		return []byte(r.WebIdentityToken), nil
	}
	return os.ReadFile(cmp.Or(r.WebIdentityTokenFile, os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE")))
}

func (a *AWS) assumeRoles(settings Settings) error {
	var web, single roleSettings
	var chain []roleSettings
	if err := errors.Join(settings.Object("assumeRoleWithWebIdentity", &web), settings.Object("assumeRole", &single), settings.Object("assumeRoles", &chain)); err != nil {
		return err
	}
	client := func() *sts.Client {
		return sts.NewFromConfig(a.Config, func(o *sts.Options) {
			o.BaseEndpoint, o.Region = a.Endpoint(o.BaseEndpoint, "sts"), cmp.Or(settings("stsRegion"), o.Region)
		})
	}
	if web.RoleArn != "" {
		a.Config.Credentials = aws.NewCredentialsCache(stscreds.NewWebIdentityRoleProvider(client(), web.RoleArn, web,
			func(o *stscreds.WebIdentityRoleOptions) { o.RoleSessionName = web.SessionName }))
	}
	for _, role := range append(chain, single) {
		if role.RoleArn != "" {
			a.Config.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(client(), role.RoleArn, role.apply))
		}
	}
	return nil
}

func (r roleSettings) apply(o *stscreds.AssumeRoleOptions) {
	o.RoleSessionName = r.SessionName
	if r.ExternalID != "" {
		o.ExternalID = &r.ExternalID
	}
	if r.SourceIdentity != "" {
		o.SourceIdentity = &r.SourceIdentity
	}
	for key, value := range r.Tags {
		o.Tags = append(o.Tags, ststypes.Tag{Key: &key, Value: &value})
	}
}
