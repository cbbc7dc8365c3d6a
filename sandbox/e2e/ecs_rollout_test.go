package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/sandbox/control"
)

const unplaceable = "was unable to place a task because no container instance met all of its requirements. "

func unplaced(event string) control.Script {
	return control.Script{Unplaced: &control.Unplaced{Event: event}}
}

func stopped(reason string) control.Script {
	return control.Script{Stop: &control.Stop{Reason: reason}}
}

func TestECSFailureFamilies(t *testing.T) {
	t.Parallel()
	closest := unplaceable + "The closest matching (container-instance 0f2c) "
	// What may heal is waited for until the deadline. The rest is given up on, long before its own.
	cases := map[string]struct {
		script  control.Script
		outcome string
	}{
		"image":             {stopped("CannotPullContainerError: pull access denied for shop"), "failing"},
		"image-network":     {stopped("CannotPullContainerError: dial tcp: i/o timeout"), "failing"},
		"image-throttled":   {stopped("CannotPullContainerError: toomanyrequests: pull rate limit"), "timed-out"},
		"disk":              {stopped("CannotPullContainerError: write /var/lib/docker/tmp: no space left on device"), "failing"},
		"secrets":           {stopped("ResourceInitializationError: unable to pull secrets or registry auth: unable to retrieve secret from asm: AccessDeniedException"), "failing"},
		"secrets-network":   {stopped("ResourceInitializationError: unable to pull secrets or registry auth: There is a connection issue between the task and AWS Systems Manager"), "failing"},
		"logs":              {stopped("ResourceInitializationError: failed to validate logger args: The specified log group does not exist"), "failing"},
		"network-interface": {stopped("Timeout waiting for network interface provisioning to complete."), "timed-out"},
		"subnet":            {stopped("Unexpected EC2 error while attempting to Create Network Interface: InsufficientFreeAddressesInSubnet"), "timed-out"},
		"instance":          {stopped("Host EC2 (instance i-0abc) terminated."), "timed-out"},
		"unknown":           {stopped("The moon is in the wrong phase"), "timed-out"},
		"role":              {unplaced("failed to launch a task with (error ECS was unable to assume the role 'arn:aws:iam::123456789012:role/x')."), "timed-out"},
		"no-memory":         {unplaced(closest + "has insufficient memory available."), "timed-out"},
		"no-cpu":            {unplaced(closest + "has insufficient CPU units available."), "timed-out"},
		"no-port":           {unplaced(closest + "is already using a port required by your task."), "timed-out"},
		"no-interface":      {unplaced(closest + `encountered error "RESOURCE:ENI".`), "timed-out"},
		"agent":             {unplaced(closest + "doesn't have the agent connected."), "timed-out"},
		"attributes":        {unplaced(closest + "is missing an attribute required by your task."), "unschedulable"},
		"no-instances":      {unplaced(unplaceable + "Reason: No Container Instances were found in your cluster."), "timed-out"},
		"capacity":          {unplaced("was unable to place a task. Reason: Capacity is unavailable at this time."), "timed-out"},
		"quota":             {unplaced("was unable to place a task. Reason: You've reached the limit on the number of vCPUs you can run concurrently."), "timed-out"},
		"deadlock":          {unplaced("was unable to stop or start tasks during a deployment because of the service deployment configuration."), "failing"},
	}
	p := newECSProject(t)
	p.register(p.plainTask("NAME", "shop:1"))
	file := "ecs:\n"
	for kind, c := range cases {
		c.script.Service = "NAME-" + kind
		p.script(c.script)
		timeout := map[bool]string{true: "20s", false: "5m"}[c.outcome == "timed-out"]
		file += hollowService(kind, "taskDefinition: NAME, circuitBreaker: false, converge: {timeout: "+timeout+"}")
	}
	p.stack(file)
	rollouts := rolloutsByService(p.result(5, "up", "--yes"))
	for kind, c := range cases {
		requireFailure(t, rollouts[kind], c.outcome, "no earlier good revision")
		assert.EqualValues(t, kind, rollouts[kind].Cause.Kind)
	}
	assert.Equal(t, "The moon is in the wrong phase", rollouts["unknown"].Cause.Summary)
}

func realService(key, container, rest string) string {
	return fmt.Sprintf("  %s: {name: NAME-%[1]s, cluster: e2e, launchType: EC2, containers: [{name: app, image: 'truce-demo:1', memory: 16, %s}], %s}\n", key, container, rest)
}

func TestECSRealContainersFail(t *testing.T) {
	t.Parallel()
	p := newECSProject(t)
	p.stack("ecs:\n" +
		realService("image", "hostname: img", "") +
		realService("crash", "command: [serve]", "circuitBreaker: false") +
		realService("oom", "hostname: oom", "converge: {onFailure: leave}") +
		realService("sick", "environment: {WELL: 1}, healthCheck: {command: [CMD, /demo, health], retries: 1, timeout: 30}", "converge: {onFailure: scale-to-zero}"))
	p.up()

	p.edit("truce-demo:1', memory: 16, hostname: img", "truce-demo:absent', memory: 16", "[serve]", "[exit, '3', no database]", "hostname: oom", "command: [oom]", "WELL", "UNHEALTHY")
	rollouts := rolloutsByService(p.result(5, "up", "--yes"))
	assert.Contains(t, []string{"failing", "rolled-back"}, string(rollouts["image"].Outcome), "the watch and the breaker race")
	requireFailure(t, rollouts["image"], string(rollouts["image"].Outcome), "image truce-demo:absent could not be pulled", p.name+"-image:2", p.name+"-image:1")
	requireFailure(t, rollouts["crash"], "failing", `container "app" exited, exit code 3`, "last log  no database", p.name+"-crash:1")
	requireFailure(t, rollouts["oom"], "failing", "ran out of memory, exit code 137, limit 16 MiB", "raise ecs.oom.containers[app].memory", "left as it is")
	requireFailure(t, rollouts["sick"], "failing", "container health check", "parked at 0 tasks")
	for service, want := range map[string]int{"image": 1, "crash": 1, "oom": 2, "sick": 2} {
		assert.Equal(t, want, p.runningRevision("NAME-"+service), service)
	}
	assert.Zero(t, p.service("NAME-sick").DesiredCount)

	p.fault(control.Deny, "logs:GetLogEvents")
	p.mentions(p.expect(5, "truce", "why", "oom"), "ran out of memory", "log could not be read (logs:GetLogEvents): AccessDenied")
	p.clearFaults()

	// Unedited, the same revisions are tried again.
	p.edit("UNHEALTHY", "WELL")
	rollouts = rolloutsByService(p.result(5, "up", "--yes"))
	for _, service := range []string{"image", "crash", "oom"} {
		assert.True(t, rollouts[service].Failed(), service)
	}
	assert.EqualValues(t, 1, p.service("NAME-sick").RunningCount)
	p.must("truce", "why", "sick")
}

func TestECSFalseAlarmsAndOtherDeployers(t *testing.T) {
	t.Parallel()
	p := newECSProject(t)
	keys := []string{"slow", "crash", "capacity", "role", "throttled", "shrinks", "overtaken", "breaker", "doomed"}
	file := "ecs:\n"
	for _, key := range keys {
		file += hollowService(key, bareTask)
	}
	p.stack(file)
	p.edit("shrinks: {", "shrinks: {replicas: 4, ", "throttled: {", "throttled: {circuitBreaker: false, ")
	p.up()

	crash := &control.Stop{ExitCode: aws.Int32(1), Reason: "Essential container in task exited"}
	odd := &control.Stop{Reason: "Something new went wrong"}
	for _, script := range []control.Script{
		{Service: "NAME-slow", StartDelay: 8 * time.Second},
		{Service: "NAME-crash", Stop: crash, Attempts: 1},
		{Service: "NAME-capacity", Unplaced: &control.Unplaced{Event: unplaceable + "The closest matching (container-instance 0f2c) has insufficient memory available."}, For: 8 * time.Second},
		{Service: "NAME-role", Unplaced: &control.Unplaced{Event: "failed to launch a task with (error ECS was unable to assume the role 'x')."}, For: 8 * time.Second},
		{Service: "NAME-throttled", Stop: &control.Stop{Reason: "CannotPullContainerError: toomanyrequests"}, Attempts: 5},
		{Service: "NAME-overtaken", Image: "shop:2", StartDelay: time.Hour},
		{Service: "NAME-breaker", Image: "shop:2", Stop: odd},
		{Service: "NAME-doomed", Stop: odd},
	} {
		p.script(script)
	}
	_, err := p.ecs().StopTask(t.Context(), &ecs.StopTaskInput{Cluster: aws.String(hollowCluster), Task: &p.ecsTasks("NAME-doomed")[0]})
	require.NoError(t, err)
	p.edit("shop:1", "shop:2", "replicas: 4", "replicas: 1")
	update := p.start("truce", "up", "--yes", "--json")
	update.await("overtaken: 0/1 running, 1 pending")
	p.release("NAME-overtaken", image("shop:3"))
	o := update.wait()
	require.Equal(t, 5, o.code, o)
	rollouts := rolloutsByService(parseDocument(t, o)[0])
	for _, key := range keys[:6] {
		assert.EqualValues(t, "healthy", rollouts[key].Outcome, rollouts[key].Lines())
		assert.Equal(t, 2, p.runningRevision("NAME-"+key))
	}
	requireFailure(t, rollouts["overtaken"], "superseded", "someone else's deployment", p.name+"-overtaken:3")
	assert.Equal(t, 3, p.runningRevision("NAME-overtaken"), "another's deployment must not be rolled back")
	requireFailure(t, rollouts["breaker"], "rolled-back", "Something new went wrong", p.name+"-breaker:2", p.name+"-breaker:1")
	assert.True(t, rollouts["doomed"].Failed())
	assert.NotContains(t, strings.Join(rollouts["doomed"].Lines(), "\n"), "is back on", "a rollback that has not worked must not be called done")
	p.mentions(o, "capacity: cause: no instance has enough memory free", "has started 1 tasks")
}
