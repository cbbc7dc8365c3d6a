package stacks

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/truce-iac/truce/internal/fields"
	"github.com/truce-iac/truce/internal/props"
)

// Service says where to find a declared service, without the engine.
type Service struct {
	// Platform is the section of the stack file: ecs or swarm.
	Platform, Key string
	Name, Cluster string
	// Owners maps fields to their owners.
	Owners map[string]string
	// Timeout is how long a rollout may take, or zero for the default.
	Timeout time.Duration
}

// Services lists the stack's services by platform and key.
func (s *Stack) Services() []Service {
	var services []Service
	for _, key := range slices.Sorted(maps.Keys(s.file.ECS)) {
		declared := s.file.ECS[key]
		cluster, _ := fields.Literal(declared.Cluster)
		if own, ok := s.file.Clusters[cluster]; ok {
			cluster = s.liveName(own.Name, cluster)
		}
		owners := map[string]string{"replicas": declared.Owners.Replicas, "taskDefinition": declared.Owners.TaskDefinition}
		if declared.Autoscaling != nil {
			owners["replicas"] = cmp.Or(owners["replicas"], "autoscaling")
		}
		for _, container := range slices.Sorted(maps.Keys(declared.Owners.Image)) {
			owners["image"] = declared.Owners.Image[container]
		}
		services = append(services, Service{"ecs", key, declared.Name, cluster, withVariables(owners, declared.Owners.Env), declared.Converge.Timeout})
	}
	for _, key := range slices.Sorted(maps.Keys(s.file.Swarm)) {
		declared := s.file.Swarm[key]
		owners := map[string]string{"image": declared.Owners.Image, "replicas": declared.Owners.Replicas}
		services = append(services, Service{"swarm", key, declared.Name, "", withVariables(owners, declared.Owners.Env), declared.Converge.Timeout})
	}
	return services
}

func withVariables(owners, variables map[string]string) map[string]string {
	for name, owner := range variables {
		owners["env "+name] = owner
	}
	maps.DeleteFunc(owners, func(_, owner string) bool { return owner == "" })
	return owners
}

// Entries gives each service's declaration as text, by its place in the file. It holds no secret.
func (s *Stack) Entries() map[string]string {
	entries, resolver := map[string]string{}, props.Resolver{Context: context.Background()}
	for key, declared := range s.file.ECS {
		entries["ecs."+key] = props.Show(resolver.Value(declared.Args))
	}
	for key, declared := range s.file.Swarm {
		declared.Auth = nil
		entries["swarm."+key] = props.Show(resolver.Value(declared.Args))
	}
	return entries
}

// Secrets returns the content of the stack's Swarm secrets that is not in Pulumi config, for masking.
func (s *Stack) Secrets() []string {
	var texts []string
	for _, secret := range s.file.Secrets {
		if text, literal := fields.Literal(secret.Data); literal {
			texts = append(texts, text)
		}
	}
	return texts
}
