package image

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyAWSDomainsAreSurelyECR(t *testing.T) {
	for host, want := range map[string]struct{ maybe, surely bool }{
		"111111111111.dkr.ecr.eu-west-1.amazonaws.com":             {true, true},
		"111111111111.dkr.ecr-fips.us-east-1.amazonaws.com":        {true, true},
		"111111111111.dkr.ecr.cn-north-1.amazonaws.com.cn":         {true, true},
		"111111111111.dkr-ecr.eu-west-1.on.aws":                    {true, true},
		"111111111111.dkr.ecr.us-iso-east-1.c2s.ic.gov":            {true, false},
		"111111111111.dkr.ecr.eu-west-1.mirror.example.com":        {true, false},
		"111111111111.dkr.ecr.eu-west-1.amazonaws.com.example.com": {true, false},
		"registry.example.com":                                     {false, false},
	} {
		_, maybe := MaybeInECR(host + "/team/shop:1")
		assert.Equal(t, want.maybe, maybe, host)
		repository, surely := InECR(host + "/team/shop:1")
		if assert.Equal(t, want.surely, surely, host) && surely {
			assert.Equal(t, "111111111111", repository.Account, host)
			assert.Equal(t, "team/shop", repository.Name, host)
		}
	}
}
