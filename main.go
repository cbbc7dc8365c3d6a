// Truce deploys container services to Amazon ECS and Docker Swarm. Started by the Pulumi engine, this
// is the program that turns a stack file into resources. Otherwise it is the truce command.
package main

import (
	"os"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/automation/cli"
	"github.com/truce-iac/truce/stacks"
)

func main() {
	if len(os.Args) == 1 && (os.Getenv(pulumi.EnvMonitor) != "" || os.Getenv("PULUMI_PLUGINS") != "") {
		pulumi.Run(stacks.Program)
		return
	}
	os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
