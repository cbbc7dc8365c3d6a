package e2e

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/truce-iac/truce/internal/platform"
	liveecs "github.com/truce-iac/truce/internal/platform/ecs"
	"github.com/truce-iac/truce/internal/rollout"
	"github.com/truce-iac/truce/sandbox/control"
)

// This drives the components' own watch directly, so that the provider's calls are not counted with it.
func TestAHundredRolloutsStayInsideRateLimits(t *testing.T) {
	t.Parallel()
	p := newFolder(t)
	revision := p.register(p.plainTask("NAME", "shop:1"))
	require.NoError(t, front.EnforceRateLimits(t.Context(), p.name))
	client, err := liveecs.New(t.Context(), func(key string) string { return map[string]string{"accessKey": p.name, "secretKey": "any"}[key] })
	require.NoError(t, err)
	for i := range 100 {
		p.script(control.Script{Service: fmt.Sprint("NAME-", i), StartDelay: 15 * time.Second})
		p.createOutside(hollowCluster, fmt.Sprint("NAME-", i), revision, 1)
	}
	var watches errgroup.Group
	for i := range 100 {
		watches.Go(func() error {
			service := client.NewService()
			if _, err := service.Read(t.Context(), platform.Address{Cluster: hollowCluster, Name: fmt.Sprint(p.name, "-", i)}); err != nil {
				return err
			}
			watch := service.Watch(false)
			watch.Timeout, watch.Show = liveecs.Kind.Timeout, func(string) {}
			verdict, err := watch.Run(context.Background())
			assert.Equal(t, rollout.Healthy, verdict.Outcome)
			return err
		})
	}
	require.NoError(t, watches.Wait())
	calls, err := front.Calls(t.Context(), p.name)
	require.NoError(t, err)
	assert.Zero(t, calls.Throttled, calls.ByAction)

	// Throttling caused by others is waited out.
	require.NoError(t, front.AddFault(t.Context(), control.Fault{AccessKey: p.name, Actions: []string{"ecs:DescribeServices"}, Effect: control.Throttle, Times: 2}))
	p.must("truce", "why", "--cluster", hollowCluster, "--service", "NAME-0")
}
