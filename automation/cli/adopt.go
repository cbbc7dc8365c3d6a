package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/truce-iac/truce/automation"
)

func (a *app) adoptCommand() *cobra.Command {
	var options automation.AdoptOptions
	command := &cobra.Command{
		Use: "adopt", Short: "Take running services into the stack, with no restart",
		RunE: func(cmd *cobra.Command, _ []string) error {
			driver, _, err := a.openOne()
			if err != nil {
				return err
			}
			return a.write(cmd.Context(), "Add this to the stack?", func(ctx context.Context, stack string, confirm func(*automation.Result) bool) (*automation.Result, error) {
				options.Confirm = confirm
				return driver.Adopt(ctx, stack, options)
			})
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.Cluster, "cluster", "", "ECS `cluster`, with --service")
	flags.StringVar(&options.Service, "service", "", "ECS `service`, with --cluster")
	flags.StringVar(&options.SwarmService, "swarm-service", "", "Swarm `service`")
	flags.StringVar(&options.SwarmStack, "swarm-stack", "", "every service of this docker `stack`")
	flags.StringVar(&options.Key, "key", "", "`key` of the new entry, or a prefix for a Swarm stack's; default the service's name")
	return a.yesFlag(command)
}
