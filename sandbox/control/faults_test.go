package control_test

import (
	"context"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/sandbox/control"
)

func (n *tenant) addFault(effect control.Effect, times int, actions ...string) {
	require.NoError(n.t, n.control.AddFault(n.t.Context(), control.Fault{AccessKey: n.name, Actions: actions, Effect: effect, Times: times}))
}

func (n *tenant) listServices(ctx context.Context) error {
	_, err := n.ecs.ListServices(ctx, &ecs.ListServicesInput{Cluster: &n.name})
	return err
}

func TestDenyInEachProtocol(t *testing.T) {
	n := newTenant(t)
	n.addFault(control.Deny, 0, "logs:*", "ListStacks")
	_, err := cloudwatchlogs.NewFromConfig(n.config).DescribeLogGroups(t.Context(), nil)
	require.ErrorContains(t, err, "AccessDeniedException: User: ")
	_, err = cloudformation.NewFromConfig(n.config).ListStacks(t.Context(), nil)
	require.ErrorContains(t, err, "AccessDenied: User: ")
	require.NoError(t, n.listServices(t.Context()))
}

func TestThrottleEndsAndIsCounted(t *testing.T) {
	n := newTenant(t)
	n.addFault(control.Throttle, 2, "ecs:ListServices")
	require.ErrorContains(t, n.listServices(t.Context()), "ThrottlingException: Rate exceeded")
	require.Error(t, n.listServices(t.Context()))
	require.NoError(t, n.listServices(t.Context()))
	calls, err := n.control.Calls(t.Context(), n.name)
	require.NoError(t, err)
	assert.Equal(t, control.Calls{ByAction: map[string]int{"ecs:CreateCluster": 1, "ecs:ListServices": 3}, Throttled: 2}, calls)
}

func TestHangLastsUntilReset(t *testing.T) {
	n := newTenant(t)
	n.addFault(control.Hang, 0, "ecs:*")
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, n.listServices(ctx), context.DeadlineExceeded)
	require.NoError(t, n.control.ResetKey(t.Context(), n.name))
	require.NoError(t, n.listServices(t.Context()))
}

func TestRateLimitAllowsOneBurst(t *testing.T) {
	n := newTenant(t)
	require.NoError(t, n.control.EnforceRateLimits(t.Context(), n.name))
	var calls int
	for ; calls < 100; calls++ {
		_, err := n.ecs.DeregisterTaskDefinition(t.Context(), &ecs.DeregisterTaskDefinitionInput{TaskDefinition: new("absent:1")})
		require.Error(t, err)
		if counted, _ := n.control.Calls(t.Context(), n.name); counted.Throttled > 0 {
			break
		}
	}
	assert.GreaterOrEqual(t, calls, 20)
	assert.Less(t, calls, 100)
}

func TestIncompleteRequestsAreRefused(t *testing.T) {
	n := newTenant(t)
	require.ErrorContains(t, n.control.AddScript(t.Context(), control.Script{Hollow: true}), "needs a Service")
	require.ErrorContains(t, n.control.AddFault(t.Context(), control.Fault{AccessKey: n.name}), "needs an AccessKey")
}
