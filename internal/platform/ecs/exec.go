package ecs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/optional"
	"github.com/truce-iac/truce/internal/platform"
	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/ssmsession"
)

const agentNeeds = "the task role needs ssmmessages:CreateControlChannel, CreateDataChannel, OpenControlChannel and OpenDataChannel, " +
	"the task needs a route to ssmmessages, and its root file system must be writable"

// Exec implements platform.Operator, through ECS Exec.
func (s *Service) Exec(ctx context.Context, command platform.Command) (ran platform.Execution, err error) {
	if command.NodeHost != "" {
		return ran, problem.Errorf("--node-host is for Swarm; leave it out")
	}
	definition, err := s.runningDefinition(ctx)
	if err != nil {
		return ran, err
	}
	name := cmp.Or(command.Container, mainContainer(definition))
	task, taskErr := s.taskToEnter(ctx, command.Task, name)
	var pluginErr error
	if _, err := exec.LookPath(ssmsession.Plugin); err != nil {
		pluginErr = errors.New(ssmsession.Plugin + " is not on PATH; install AWS's Session Manager plugin, as for aws ecs execute-command")
	}
	if err := errors.Join(taskErr, pluginErr); err != nil {
		return ran, err
	}
	id := path.Base(aws.ToString(task.TaskArn))
	ran = platform.Execution{Task: shortID(id), Container: name}
	command.Starting(ran)
	target := fmt.Sprintf("ecs:%s_%s_%s", s.at.ClusterName(), id, aws.ToString(containerNamed(task, name).RuntimeId))
	ran.ExitCode, err = ssmsession.Run(ctx, command, func(line string) (ssmsession.Session, error) {
		out, err := s.Client.API.ExecuteCommand(ctx, &ecs.ExecuteCommandInput{Cluster: &s.at.Cluster, Task: task.TaskArn, Container: &name, Command: &line, Interactive: true})
		if _, unconnected := errors.AsType[*types.TargetNotConnectedException](err); unconnected {
			return ssmsession.Session{}, fmt.Errorf("the task's agent is not connected to Systems Manager; %s", agentNeeds)
		}
		if err != nil {
			return ssmsession.Session{}, fmt.Errorf("starting the command (ecs:ExecuteCommand): %w", err)
		}
		return ssmsession.Session{
			ID: aws.ToString(out.Session.SessionId), URL: aws.ToString(out.Session.StreamUrl), Token: aws.ToString(out.Session.TokenValue),
			Target: target, Account: s.Client.AWS.Config, Endpoint: aws.ToString(s.Client.parametersAPI().Options().BaseEndpoint),
		}, nil
	})
	return ran, err
}

// mayBeMain reports an essential container that is no log router.
func mayBeMain(c types.ContainerDefinition) bool {
	return optional.Or(c.Essential, true) && c.FirelensConfiguration == nil
}

func mainContainer(definition *Definition) string {
	at := slices.IndexFunc(definition.ContainerDefinitions, mayBeMain)
	return aws.ToString(definition.ContainerDefinitions[max(at, 0)].Name)
}

// taskToEnter returns the newest task that can take a command, or says what is missing.
func (s *Service) taskToEnter(ctx context.Context, id, container string) (types.Task, error) {
	all, err := s.runningTasks(ctx)
	if err != nil {
		return types.Task{}, err
	}
	slices.SortFunc(all, func(a, b types.Task) int { return aws.ToTime(b.CreatedAt).Compare(aws.ToTime(a.CreatedAt)) })
	idOf := func(t types.Task) string { return path.Base(aws.ToString(t.TaskArn)) }
	tasks := list.Filter(all, func(t types.Task) bool { return strings.HasPrefix(idOf(t), id[strings.LastIndex(id, "/")+1:]) })
	enabled := list.Filter(tasks, func(t types.Task) bool { return t.EnableExecuteCommand })
	ready := list.Filter(enabled, func(t types.Task) bool { return aws.ToString(agentOf(t, container).LastStatus) == "RUNNING" })
	switch {
	case len(ready) > 0:
		return ready[0], nil
	case len(enabled) > 0:
		agent := agentOf(enabled[0], container)
		state := strings.TrimSpace(cmp.Or(aws.ToString(agent.LastStatus), "not listed") + " " + aws.ToString(agent.Reason))
		err = fmt.Errorf("the exec agent in container %s is %s; wait if the task has just started, and otherwise %s", container, state, agentNeeds)
	case !s.Before.EnableExecuteCommand:
		err = fmt.Errorf("ECS Exec is off for %s; set exec: true on the service, and run truce up", s.at.Name)
	case len(tasks) > 0:
		err = fmt.Errorf("the tasks of %s started before ECS Exec was switched on; replace them with truce restart", s.at.Name)
	case len(all) > 0:
		ids := list.Map[[]string](all, func(t types.Task) string { return shortID(idOf(t)) })
		err = problem.Errorf("%s has no running task %s; it has %s", s.at.Name, id, strings.Join(ids, ", "))
	default:
		err = fmt.Errorf("%s has no running task; ask: truce why", s.at.Name)
	}
	return types.Task{}, err
}

func agentOf(task types.Task, container string) types.ManagedAgent {
	for _, agent := range containerNamed(task, container).ManagedAgents {
		if agent.Name == types.ManagedAgentNameExecuteCommandAgent {
			return agent
		}
	}
	return types.ManagedAgent{}
}
