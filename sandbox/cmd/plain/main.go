// Plain is a Pulumi program of raw provider resources, with no Truce in it. The tests hold the gate
// against it, and the benchmarks use it as a peer. It reads its settings from plain.json.
package main

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/ecs"
	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/iam"
	"github.com/pulumi/pulumi-docker/sdk/v4/go/docker"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

type service struct {
	Name, Cluster, Image, Log string
	Count                     int
	IgnoreChanges             []string
}

func main() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		var settings struct {
			ECS, Swarm map[string]service
			Roles      []string
		}
		data, err := os.ReadFile("plain.json")
		if err == nil {
			err = json.Unmarshal(data, &settings)
		}
		for key, s := range settings.ECS {
			if err == nil {
				err = s.onECS(ctx, key)
			}
		}
		for key, s := range settings.Swarm {
			if err == nil {
				err = s.onSwarm(ctx, key)
			}
		}
		for _, key := range settings.Roles {
			if err == nil {
				err = declareRole(ctx, key)
			}
		}
		return err
	})
}

// declareRole leaves the role's name to the provider, and refers to it.
func declareRole(ctx *pulumi.Context, key string) error {
	role, err := iam.NewRole(ctx, key, &iam.RoleArgs{
		AssumeRolePolicy: pulumi.String(`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":{"Service":"ec2.amazonaws.com"},"Action":"sts:AssumeRole"}]}`),
	})
	if err != nil {
		return err
	}
	_, err = iam.NewInstanceProfile(ctx, key, &iam.InstanceProfileArgs{Role: role.Name})
	return err
}

func (s service) onECS(ctx *pulumi.Context, key string) error {
	task, err := ecs.NewTaskDefinition(ctx, key, &ecs.TaskDefinitionArgs{
		Family: pulumi.String(s.Name), NetworkMode: pulumi.String("bridge"), SkipDestroy: pulumi.Bool(true),
		ContainerDefinitions: pulumi.String(fmt.Sprintf(`[{"name":"app","image":%q,"memory":64,"environment":[{"name":"LOG","value":%q}]}]`, s.Image, s.Log)),
	})
	if err != nil {
		return err
	}
	_, err = ecs.NewService(ctx, key, &ecs.ServiceArgs{
		Name: pulumi.String(s.Name), Cluster: pulumi.String(s.Cluster), LaunchType: pulumi.String("EC2"), TaskDefinition: task.Arn, DesiredCount: pulumi.Int(s.Count),
	}, pulumi.IgnoreChanges(s.IgnoreChanges))
	return err
}

func (s service) onSwarm(ctx *pulumi.Context, key string) error {
	_, err := docker.NewService(ctx, key, &docker.ServiceArgs{
		Name: pulumi.String(s.Name),
		Mode: docker.ServiceModeArgs{Replicated: docker.ServiceModeReplicatedArgs{Replicas: pulumi.Int(s.Count)}},
		TaskSpec: docker.ServiceTaskSpecArgs{
			ContainerSpec: docker.ServiceTaskSpecContainerSpecArgs{Image: pulumi.String(s.Image), Env: pulumi.StringMap{"LOG": pulumi.String(s.Log)}},
		},
	}, pulumi.IgnoreChanges(s.IgnoreChanges))
	return err
}
