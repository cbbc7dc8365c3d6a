package ecscheck

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/aws/aws-sdk-go-v2/service/ecr/types"
	"github.com/distribution/reference"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/truce-iac/truce/internal/image"
	"github.com/truce-iac/truce/internal/verify"
	"github.com/truce-iac/truce/internal/verify/registry"
)

// checkECRImage describes the image before it asks for the manifest, which would make a pull-through cache
// create the repository and fill it.
func (a *Account) checkECRImage(ctx context.Context, s Service, r image.ECRRepository, named reference.Named) verify.Result {
	id := types.ImageIdentifier{ImageTag: new(registry.VersionOf(named))}
	if _, digested := named.(reference.Digested); digested {
		id = types.ImageIdentifier{ImageDigest: id.ImageTag}
	}
	_, err := call(ctx, a, "ecr:DescribeImages", named.String(), func(ctx context.Context) (*ecr.DescribeImagesOutput, error) {
		return a.ecr(r.Region).DescribeImages(ctx, &ecr.DescribeImagesInput{RegistryId: &r.Account, RepositoryName: &r.Name, ImageIds: []types.ImageIdentifier{id}})
	})
	switch {
	case hasCode(err, "RepositoryNotFoundException"):
		return a.unlessCached(ctx, r, verify.Failf("image %s does not exist: ECR has no repository %s in %s", named, r.Name, r.Region).Nextf("create the repository and push the image, or correct its name"))
	case hasCode(err, "ImageNotFoundException"):
		return a.unlessCached(ctx, r, verify.Failf("image %s does not exist in ECR", named).Nextf("push the image, or correct its tag"))
	case err != nil:
		return unreadable("image "+named.String(), err)
	}
	platforms, err := verify.Once(&a.reads, "platforms "+named.String(), func() ([]string, error) { return a.readPlatforms(ctx, r, id) })
	if isDenied(err) {
		return unreadable("the architecture of "+named.String()+", which exists", err)
	}
	return judgePlatforms(s, named.String(), platforms)
}

func (a *Account) readPlatforms(ctx context.Context, r image.ECRRepository, id types.ImageIdentifier) ([]string, error) {
	out, err := callNow(ctx, a, "ecr:BatchGetImage", func(ctx context.Context) (*ecr.BatchGetImageOutput, error) {
		return a.ecr(r.Region).BatchGetImage(ctx, &ecr.BatchGetImageInput{
			RegistryId: &r.Account, RepositoryName: &r.Name, ImageIds: []types.ImageIdentifier{id},
			AcceptedMediaTypes: []string{
				ocispec.MediaTypeImageIndex, ocispec.MediaTypeImageManifest,
				"application/vnd.docker.distribution.manifest.list.v2+json", "application/vnd.docker.distribution.manifest.v2+json",
			},
		})
	})
	if err != nil {
		return nil, err
	}
	if len(out.Images) == 0 {
		return nil, errors.New("ECR gave no manifest")
	}
	return registry.PlatformsOf([]byte(aws.ToString(out.Images[0].ImageManifest)), func(config ocispec.Descriptor) ([]byte, error) {
		return callNow(ctx, a, "ecr:GetDownloadUrlForLayer", func(ctx context.Context) ([]byte, error) { return a.download(ctx, r, config.Digest.String()) })
	})
}

func (a *Account) download(ctx context.Context, r image.ECRRepository, digest string) ([]byte, error) {
	client := a.ecr(r.Region)
	link, err := client.GetDownloadUrlForLayer(ctx, &ecr.GetDownloadUrlForLayerInput{RegistryId: &r.Account, RepositoryName: &r.Name, LayerDigest: &digest})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, aws.ToString(link.DownloadUrl), nil)
	if err != nil {
		return nil, err
	}
	response, err := client.Options().HTTPClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the download answered %s", response.Status)
	}
	return registry.ReadDocument(response.Body)
}

// unlessCached doubts an absence from a repository that a pull-through cache fills on the first pull.
func (a *Account) unlessCached(ctx context.Context, r image.ECRRepository, absent verify.Result) verify.Result {
	absent = absent.UnlessChanged(verify.ImageBuilders...).UnlessChanged("aws:ecr/pullThroughCacheRule:")
	rules, err := call(ctx, a, "ecr:DescribePullThroughCacheRules", r.Account+r.Region, func(ctx context.Context) ([]types.PullThroughCacheRule, error) {
		pages := ecr.NewDescribePullThroughCacheRulesPaginator(a.ecr(r.Region), &ecr.DescribePullThroughCacheRulesInput{RegistryId: &r.Account})
		return collect(ctx, pages, func(page *ecr.DescribePullThroughCacheRulesOutput) []types.PullThroughCacheRule {
			return page.PullThroughCacheRules
		})
	})
	cached := slices.ContainsFunc(rules, func(rule types.PullThroughCacheRule) bool {
		prefix := aws.ToString(rule.EcrRepositoryPrefix)
		return prefix == "ROOT" || strings.HasPrefix(r.Name, prefix+"/")
	})
	switch {
	case cached:
		return absent.Doubted("a pull-through cache fills it on the first pull").Nextf("make sure that the upstream registry has the image, or pull it once")
	case err != nil && strings.Contains(r.Name, "/"):
		return absent.Doubted("a pull-through cache may fill it, and ecr:DescribePullThroughCacheRules failed")
	}
	return absent
}
