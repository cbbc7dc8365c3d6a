package swarmservice_test

import (
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/components/swarmservice"
	"github.com/truce-iac/truce/trucetest"
)

func api(log string) swarmservice.Args {
	return swarmservice.Args{
		Image: pulumi.String("shop:1"), Replicas: new(2), Env: pulumi.StringMap{"LOG": pulumi.String(log)},
		UpdateConfig: swarmservice.UpdateConfig{FailureAction: "rollback"},
	}
}

func program(args swarmservice.Args) pulumi.RunFunc {
	return func(ctx *pulumi.Context) error {
		_, err := swarmservice.New(ctx, "api", args)
		return err
	}
}

func running(image, log string, count int) trucetest.Service {
	return trucetest.Service{Image: image, Env: map[string]string{"LOG": log}, Replicas: count, Running: count}
}

func TestAnEditAfterAReleaseAndScaling(t *testing.T) {
	for name, c := range map[string]struct {
		owners swarmservice.Owners
		want   trucetest.Service
	}{
		"with no owner both are corrected": {want: running("shop:1", "debug", 2)},
		"an owned image is kept":           {swarmservice.Owners{Image: "pipeline"}, running("shop:2", "debug", 2)},
		"an owned count is kept":           {swarmservice.Owners{Replicas: "autoscaler"}, running("shop:1", "debug", 5)},
		"an owned variable takes no edit":  {swarmservice.Owners{Env: map[string]string{"LOG": "operators"}}, running("shop:1", "info", 2)},
	} {
		t.Run(name, func(t *testing.T) {
			cloud := trucetest.New()
			up := func(log string) {
				args := api(log)
				args.Owners = c.owners
				require.NoError(t, cloud.Up(program(args)))
			}
			up("info")
			cloud.Release("test-api", "shop:2")
			cloud.Scale("test-api", 5)
			up("debug")
			live, _ := cloud.Service("test-api")
			assert.Equal(t, c.want, live)
		})
	}
}

func TestARollbackIsAnError(t *testing.T) {
	cloud := trucetest.New()
	require.NoError(t, cloud.Up(program(api("info"))))
	cloud.Break("nonsense")
	require.ErrorContains(t, cloud.Up(program(api("nonsense"))), "did not reach a running state")
	live, _ := cloud.Service("test-api")
	assert.Equal(t, running("shop:1", "info", 2), live)
}

func TestANetworkMustExistBeforeAnyWrite(t *testing.T) {
	cloud, args := trucetest.New(), api("info")
	args.Networks = []swarmservice.Network{{Name: pulumi.String("edge")}}
	require.ErrorContains(t, cloud.Up(program(args)), "edge")
	_, exists := cloud.Service("test-api")
	require.False(t, exists)
	cloud.AddSwarmObject("network", "edge")
	assert.NoError(t, cloud.Up(program(args)))
}
