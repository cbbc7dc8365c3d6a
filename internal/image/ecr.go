package image

import (
	"regexp"
	"slices"
)

var ecrImage = regexp.MustCompile(`^(\d{12})\.dkr[.-]ecr(?:-fips)?\.([\w-]+)\.([\w.]+)/([^:@]+)`)

var ecrDomains = []string{"amazonaws.com", "amazonaws.com.cn", "amazonaws.eu", "on.aws", "on.amazonwebservices.com.cn"}

// ECRRepository is a private repository in Amazon ECR.
type ECRRepository struct{ Account, Region, Name, domain string }

// MaybeInECR goes by the shape of the host's name under any domain, so it also holds in AWS's isolated partitions.
func MaybeInECR(image string) (ECRRepository, bool) {
	match := ecrImage.FindStringSubmatch(image)
	if match == nil {
		return ECRRepository{}, false
	}
	return ECRRepository{Account: match[1], Region: match[2], domain: match[3], Name: match[4]}, true
}

// InECR takes only AWS's public domains: a mirror with a name of the same shape need not hold what ECR holds.
func InECR(image string) (ECRRepository, bool) {
	repository, shaped := MaybeInECR(image)
	return repository, shaped && slices.Contains(ecrDomains, repository.domain)
}
