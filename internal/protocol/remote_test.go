package protocol

import (
	"context"
	"errors"
	"regexp"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/property"
)

func TestALinkCarriesSecretsRefusalsAndTheInterrupt(t *testing.T) {
	interrupt, press := context.WithCancel(t.Context())
	received := make(chan Note, 1)
	variable, stop, err := (&Link{Interrupt: interrupt, Instructions: Instructions{Fingerprints: map[string]string{"ecs.web": "f"}}, Send: func(note Note) error {
		received <- note
		return errors.New("not reviewed")
	}}).Serve()
	require.NoError(t, err)
	defer stop()

	link, err := Dial(variable)
	require.NoError(t, err)
	assert.Equal(t, "f", link.Fingerprints["ecs.web"])
	declared := property.Of(resource.NewProperty(resource.PropertyMap{
		"token": resource.MakeSecret(resource.NewProperty("s3cret")), "arn": resource.MakeComputed(resource.NewProperty("")),
	}))
	require.EqualError(t, link.Send(Note{Plan: &Plan{Declared: declared}}), "not reviewed")
	assert.Equal(t, declared, (<-received).Plan.Declared)

	require.NoError(t, link.Interrupt.Err())
	press()
	<-link.Interrupt.Done()

	_, err = Dial(regexp.MustCompile(`/\w+"`).ReplaceAllString(variable, `/guess"`))
	assert.ErrorContains(t, err, "not found")
}
