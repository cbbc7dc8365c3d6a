package connect

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/moby/moby/client"
)

// StandIns take the place of the cloud in a test.
type StandIns struct {
	AWS    aws.Config
	Docker client.APIClient
}

type standInsKey struct{}

// WithStandIns returns a context in which every new client reaches the stand-ins.
func WithStandIns(ctx context.Context, standIns StandIns) context.Context {
	return context.WithValue(ctx, standInsKey{}, standIns)
}

// StandInsOf returns what WithStandIns put in a context.
func StandInsOf(ctx context.Context) (StandIns, bool) {
	standIns, ok := ctx.Value(standInsKey{}).(StandIns)
	return standIns, ok
}
