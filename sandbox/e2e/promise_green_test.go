package e2e

import (
	"testing"

	"github.com/moby/moby/api/types/swarm"
	"github.com/stretchr/testify/assert"

	"github.com/truce-iac/truce/sandbox/control"
)

func TestASwarmRollbackThatScalingHidesIsStillAFailure(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	web := newSwarmSubject(p)
	web.declare("owners: {replicas: autoscaler}")
	web.rollBackFailures()
	p.up()
	p.edit(firstImage, brokenImage, "owners:", "converge: {delay: 25s}, owners:")
	up := p.start("truce", "up", "--yes")
	eventually(t, func() bool { return web.updateIs(swarm.UpdateStateRollbackCompleted) }, "Swarm did not roll back")
	web.resize(3)
	o := up.wait()
	assert.Equal(t, 5, o.code, o)
	assert.Equal(t, liveValues{firstImage, 3, "info"}, web.live("NAME-old"))
}

func TestUpWhyAndStatusAgreeOnceAReleaseIsRolledBack(t *testing.T) {
	onBothPlatforms(t, func(t *testing.T, p *project, web subject) {
		web.declare(bothOwners)
		web.rollBackFailures()
		p.up()
		web.deploy(brokenImage)
		eventually(t, func() bool { return web.live("NAME-old").image == firstImage }, "the platform did not roll back")
		for _, command := range [][]string{{"up", "--yes"}, {"why", "web"}, {"status"}} {
			p.must("truce", command...)
		}
		assert.Equal(t, 2, web.tasksOn(firstImage))
	})
}

func TestAFailedEditThatIsTakenBackLeavesNothingToDo(t *testing.T) {
	onBothPlatforms(t, func(t *testing.T, p *project, web subject) {
		web.declare("")
		web.rollBackFailures()
		p.up()
		p.edit(firstImage, brokenImage)
		p.expect(5, "truce", "up", "--yes")
		web.awaitRollout()
		p.edit(brokenImage, firstImage)
		p.settled()
		assert.Equal(t, 2, web.tasksOn(firstImage))
	})
}

func TestTheRunThatLandsARefusedUpdateSaysSo(t *testing.T) {
	t.Parallel()
	p := newECSProject(t)
	web := ecsSubject{p}
	web.declare("")
	p.up()
	p.edit("LOG: info", "LOG: debug")
	p.fault(control.Deny, "ecs:UpdateService")
	p.expect(1, "truce", "up", "--yes")
	p.clearFaults()
	p.mentions(p.up(), "dev: 1 updated")
	assert.Equal(t, "debug", web.live("NAME-old").log)
}
