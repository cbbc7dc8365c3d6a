// Embed deploys one Swarm service through Truce's driver, from a program of its own. Run it in a folder
// that has a Pulumi.yaml, such as one from truce init:
//
//	IMAGE=shop:1 embed STACK
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/automation"
	"github.com/truce-iac/truce/components/swarmservice"
)

func main() {
	if len(os.Args) != 2 || os.Getenv("IMAGE") == "" {
		fmt.Fprintln(os.Stderr, "usage: IMAGE=shop:1 embed STACK")
		os.Exit(automation.ExitInvalid)
	}
	if err := deploy(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(automation.AsError(err).Code)
	}
}

// program declares the service STACK-web, whose count belongs to an autoscaler.
func program(ctx *pulumi.Context) error {
	service, err := swarmservice.New(ctx, "web", swarmservice.Args{
		Image:  pulumi.String(os.Getenv("IMAGE")),
		Owners: swarmservice.Owners{Replicas: "autoscaler"},
	})
	if err != nil {
		return err
	}
	ctx.Export("service", service.Name)
	return nil
}

func deploy(stack string) error {
	// When the context ends, the driver lets the step under way finish, and releases the lock.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	driver, err := automation.Open(".", automation.Options{
		Program:  program,
		Progress: func(e automation.Event) { fmt.Fprintln(os.Stderr, e.Stack, e.Subject, e.Text) },
	})
	if err != nil {
		return err
	}
	// There is a result even with an error.
	result, err := driver.Up(ctx, stack, automation.UpOptions{})
	for _, change := range result.Changes() {
		fmt.Printf("%s %s (done: %t)\n", change.Op, change.Key, change.Done)
	}
	for _, violation := range result.Violations {
		fmt.Printf("%s: %s; %s\n", violation.Resource, violation.Message, violation.Remedy)
	}
	for _, rollout := range result.Rollouts {
		for _, line := range rollout.Lines() {
			fmt.Println(line)
		}
	}
	return err
}
