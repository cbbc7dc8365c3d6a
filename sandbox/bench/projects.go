package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/config"
	ecsapi "github.com/aws/aws-sdk-go-v2/service/ecs"
)

type platform string

const (
	swarm platform = "swarm"
	ecs   platform = "ecs"
)

// stack describes the same services to each tool. The first one's LOG variable is what gets edited.
type stack struct {
	platform       platform
	size, replicas int
	log            string
}

func (s stack) logOf(i int) string {
	if i == 0 {
		return s.log
	}
	return "info"
}

// cluster holds tasks with no container.
func (b *bench) cluster() string { return "hollow-" + b.name }

func (b *bench) ecs() *ecsapi.Client {
	return ecsapi.NewFromConfig(must(config.LoadDefaultConfig(context.Background())))
}

func (b *bench) prepare() {
	must(b.ecs().CreateCluster(context.Background(), &ecsapi.CreateClusterInput{ClusterName: new(b.cluster())}))
	b.run(in(".", "go", "build", "-ldflags=-s -w", "-o", filepath.Join(b.dir, "plain"), "./cmd/plain"))
}

func (b *bench) folder(name string, files map[string]string) string {
	dir := filepath.Join(b.dir, name)
	for file, text := range files {
		check(os.MkdirAll(filepath.Dir(filepath.Join(dir, file)), 0o755))
		check(os.WriteFile(filepath.Join(dir, file), []byte(text), 0o644))
	}
	return dir
}

func (b *bench) truceProject(name, stackFile string) string {
	return b.folder(name, map[string]string{"Pulumi.yaml": "name: " + name + "\nruntime: {name: go, options: {binary: truce}}\n", "stacks/dev.yaml": stackFile})
}

// forTruce turns off the log group and the role, so that the resources are the peers'.
func (b *bench) forTruce(s stack) string {
	project := fmt.Sprint("truce-", s.platform, s.size)
	file := string(s.platform) + ":\n"
	for i := range s.size {
		file += fmt.Sprintf("  s%d: {name: %s-%s-%[1]d, replicas: %[4]d, converge: false, ", i, b.name, project, s.replicas)
		if s.platform == swarm {
			file += fmt.Sprintf("image: 'truce-demo:1', env: {LOG: %s}}\n", s.logOf(i))
		} else {
			file += fmt.Sprintf("cluster: %s, launchType: EC2, logs: false, executionRole: none, containers: [{name: app, image: 'truce-demo:1', memory: 64, environment: {LOG: %s}}]}\n", b.cluster(), s.logOf(i))
		}
	}
	return b.truceProject(project, file)
}

func (b *bench) forPulumi(s stack, image string) string {
	type service struct {
		Name, Cluster, Image, Log string
		Count                     int
	}
	project, services := fmt.Sprint("plain-", s.platform, s.size), map[string]service{}
	for i := range s.size {
		services[fmt.Sprint("s", i)] = service{fmt.Sprint(b.name, "-", project, "-", i), b.cluster(), image, s.logOf(i), s.replicas}
	}
	return b.folder(project, map[string]string{
		"Pulumi.yaml": "name: " + project + "\nruntime: {name: go, options: {binary: ../plain}}\n",
		"plain.json":  string(must(json.Marshal(map[platform]map[string]service{s.platform: services}))),
	})
}

var tofuFiles = map[platform]string{
	swarm: `
terraform {
  required_providers { docker = { source = "SOURCE/docker" } }
}
resource "docker_service" "s" {
  count = SIZE
  name  = "NAME-tofu-${count.index}"
  task_spec {
    container_spec {
      image = "truce-demo:1"
      env   = { LOG = "info" }
    }
  }
}`,
	ecs: `
terraform {
  required_providers { aws = { source = "SOURCE/aws" } }
}
resource "aws_ecs_task_definition" "s" {
  count                 = SIZE
  family                = "NAME-tofu-${count.index}"
  network_mode          = "bridge"
  container_definitions = jsonencode([{ name = "app", image = "truce-demo:1", memory = 64, environment = [{ name = "LOG", value = "info" }] }])
}
resource "aws_ecs_service" "s" {
  count           = SIZE
  name            = "NAME-tofu-${count.index}"
  cluster         = "hollow-NAME"
  launch_type     = "EC2"
  desired_count   = 1
  task_definition = aws_ecs_task_definition.s[count.index].arn
}`,
}

func (b *bench) forTofu(s stack) string {
	// A plugin folder is laid out by source address.
	sources := must(fs.Glob(os.DirFS(os.Getenv("SANDBOX_TF_PLUGINS")), "*/*/aws"))
	blanks := strings.NewReplacer("SIZE", fmt.Sprint(s.size), "NAME", b.name, "SOURCE", filepath.Dir(sources[0]))
	return b.folder("tofu-"+string(s.platform), map[string]string{"main.tf": blanks.Replace(tofuFiles[s.platform])})
}

func (b *bench) removeServices() {
	if ids := strings.Fields(b.run(in(".", "docker", "service", "ls", "-q", "--filter", "name="+b.name))); len(ids) > 0 {
		b.run(in(".", append([]string{"docker", "service", "rm"}, ids...)...))
	}
	ctx, api := context.Background(), b.ecs()
	var arns []string
	for pages := ecsapi.NewListServicesPaginator(api, &ecsapi.ListServicesInput{Cluster: new(b.cluster())}); pages.HasMorePages(); {
		arns = append(arns, must(pages.NextPage(ctx)).ServiceArns...)
	}
	for _, arn := range arns {
		must(api.DeleteService(ctx, &ecsapi.DeleteServiceInput{Cluster: new(b.cluster()), Service: &arn, Force: new(true)}))
	}
	waitUntil(func() bool { return b.containers() == 0 })
}

func (b *bench) containers() int {
	return len(strings.Fields(string(must(exec.Command("docker", "ps", "-q", "--filter", "name="+b.name).Output()))))
}

// waitUntil returns the time at which a condition was first seen to hold.
func waitUntil(condition func() bool) time.Time {
	for deadline := time.Now().Add(5 * time.Minute); !condition(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			panic("the sandbox did not get there in 5 minutes")
		}
	}
	return time.Now()
}
