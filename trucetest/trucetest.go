// Package trucetest runs a program that uses Truce's components under Pulumi's mocks, with no cloud and no engine.
// ECS, Swarm and Auto Scaling are played in memory, and every rollout ends at once.
//
//	cloud := trucetest.New()
//	err := cloud.Up(program)
//	cloud.Release("test-web", "shop:2")
//	err = cloud.Up(program)
//	web, _ := cloud.Service("test-web") // still runs shop:2, if the image has an owner
package trucetest

import (
	"context"
	"errors"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/internal/engine"
	"github.com/truce-iac/truce/trucetest/internal/fake"
)

// Cloud is a fake account and Swarm, and the state of one stack on them.
type Cloud struct {
	// Project and Stack are both "test" unless they are changed before the first Up.
	Project, Stack string
	// Config is the stack's, by full key such as "test:domain". SecretKeys lists those that are secret.
	Config     map[string]string
	SecretKeys []string
	// Dir is the project's folder, for a program that reads a stack file; default the working folder.
	Dir string
	// Mocks, if set, answers function calls, and gives the outputs of the resources that are not played here.
	// By default those have their inputs, a name and an ARN.
	Mocks pulumi.MockResourceMonitor

	platforms *fake.Cloud
	engine    *fake.Engine
}

// Service is what an ECS service, a Swarm service or a fleet runs. On ECS, Image and Env are the first container's.
type Service struct {
	Image string
	Env   map[string]string
	// Replicas is how many tasks or instances are wanted, and Running how many run this version.
	Replicas, Running int
}

// New returns a cloud with nothing in it.
func New() *Cloud {
	platforms := fake.New()
	platforms.Instant = true
	return &Cloud{Project: "test", Stack: "test", platforms: platforms, engine: &fake.Engine{Cloud: platforms}}
}

// Up runs a program as pulumi up --refresh would. A later call updates what an earlier one made.
func (c *Cloud) Up(program pulumi.RunFunc) error {
	c.engine.Info = pulumi.RunInfo{Project: c.Project, Stack: c.Stack, Config: c.Config, ConfigSecretKeys: c.SecretKeys, RootDirectory: c.Dir}
	c.engine.Mocks = c.Mocks
	transcript, err := c.engine.Run(context.Background(), engine.Request{Kind: engine.Up, Program: program})
	if err != nil {
		return errors.New(transcript.Errors[0].Text)
	}
	return nil
}

// Service finds a service or a fleet by its live name, which must be unique across platforms and clusters.
func (c *Cloud) Service(name string) (Service, bool) {
	view := c.platforms.View(name)
	if view == nil {
		return Service{}, false
	}
	return Service{Image: view.Image, Env: view.Env, Replicas: view.Replicas, Running: view.Running}, true
}

// Inputs returns what a resource of a Pulumi type and name was last given, or nil if the stack has none.
func (c *Cloud) Inputs(token, name string) resource.PropertyMap { return c.engine.Inputs(token, name) }

// Release gives a service another image, as a pipeline would. It panics if there is no such service.
func (c *Cloud) Release(name, image string) {
	c.edit(name, func(view *fake.View) { view.Image = image })
}

// Scale gives a service or a fleet another count, as an autoscaler would. It panics if there is none of that name.
func (c *Cloud) Scale(name string, replicas int) {
	c.edit(name, func(view *fake.View) { view.Replicas = replicas })
}

func (c *Cloud) edit(name string, edit func(*fake.View)) {
	if !c.platforms.Edit(name, edit) {
		panic("trucetest: there is no service " + name)
	}
}

// Break makes each new task exit at once if text is its image, or the value of one of its variables.
func (c *Cloud) Break(text string) { c.platforms.Break(text) }

// AddRevision registers an ECS task definition with one container, app, for a service that names a family.
func (c *Cloud) AddRevision(family, image string) { c.platforms.AddRevision(family, image) }

// AddSwarmObject makes a "network", "secret" or "config" that a service refers to and the program does not declare.
func (c *Cloud) AddSwarmObject(kind, name string) { c.platforms.AddSwarmObject(kind, name) }
