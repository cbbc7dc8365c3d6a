package ecsim

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
)

// Runner runs a task's containers until the task fails or the context ends.
type Runner interface {
	Run(ctx context.Context, launch Launch) Ending
}

// Logs writes a container's output where its log configuration says.
type Logs interface {
	Write(ctx context.Context, launch Launch, container types.ContainerDefinition, lines []string) error
}

// Launch is one task to run.
type Launch struct {
	Region     Region
	TaskID     string
	Definition types.TaskDefinition
	Fargate    bool
	// Running is called once every container has started.
	Running func()
	// Healthy is called once the containers have run for Settle and have passed their health checks.
	Healthy func()
	Settle  time.Duration
}

// Ending is how a task ended. Code and Reason are empty if the context ended it.
type Ending struct {
	Code       types.TaskStopCode
	Reason     string
	Containers map[string]Exit
	// Event is a service event that goes with the ending.
	Event string
}

// Exit is how a container ended.
type Exit struct {
	Code      *int32
	Reason    string
	Unhealthy bool
}

// EssentialExited is the stoppedReason of a task whose essential container ended.
const EssentialExited = "Essential container in task exited"
