package image

import "regexp"

var ecrImage = regexp.MustCompile(`^(\d{12})\.dkr[.-]ecr(?:-fips)?\.([\w-]+)\.[\w.]+/([^:@]+)`)

// ECRRepository is a private repository in Amazon ECR.
type ECRRepository struct{ Account, Region, Name string }

// InECR gives the repository of an image that is in ECR, in any of AWS's partitions.
func InECR(image string) (ECRRepository, bool) {
	match := ecrImage.FindStringSubmatch(image)
	if match == nil {
		return ECRRepository{}, false
	}
	return ECRRepository{Account: match[1], Region: match[2], Name: match[3]}, true
}
