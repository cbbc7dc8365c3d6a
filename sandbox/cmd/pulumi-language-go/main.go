// Command pulumi-language-go stands in for Pulumi's Go language host, which no package registry carries.
// It does what `pulumi preview` and `pulumi up` need: build the program and run it.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/pulumi/pulumi/sdk/v3/go/common/constant"
	"github.com/pulumi/pulumi/sdk/v3/go/common/util/executable"
	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/truce-iac/truce/sandbox/internal/plugin"
)

func main() {
	listener, err := plugin.Listen()
	if err != nil {
		log.Fatal(err)
	}
	server := grpc.NewServer(grpc.MaxRecvMsgSize(plugin.MaxMessageSize))
	rpc.RegisterLanguageRuntimeServer(server, &host{engine: os.Args[len(os.Args)-1]})
	if err := plugin.Serve(server, listener); err != nil {
		log.Fatal(err)
	}
}

type host struct {
	rpc.UnimplementedLanguageRuntimeServer
	engine string
}

func (*host) GetPluginInfo(context.Context, *emptypb.Empty) (*rpc.PluginInfo, error) {
	return &rpc.PluginInfo{Version: "3.277.0"}, nil
}

// GetRequiredPackages names none: the sandbox has installed the plugins, and each resource names its own.
func (*host) GetRequiredPackages(context.Context, *rpc.GetRequiredPackagesRequest) (*rpc.GetRequiredPackagesResponse, error) {
	return &rpc.GetRequiredPackagesResponse{}, nil
}

func (h *host) Run(ctx context.Context, req *rpc.RunRequest) (*rpc.RunResponse, error) {
	scratch, err := os.MkdirTemp("", "pulumi-go-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	program, err := findOrBuild(ctx, req.GetInfo(), scratch)
	if err != nil {
		return nil, err
	}
	variables, err := h.environment(req)
	if err != nil {
		return nil, err
	}
	cmd := command(ctx, req.GetPwd(), program, req.GetArgs()...)
	cmd.Env = append(os.Environ(), variables...)

	var exit *exec.ExitError
	switch err := cmd.Run(); {
	case err == nil:
		return &rpc.RunResponse{}, nil
	case !errors.As(err, &exit):
		return &rpc.RunResponse{Error: "problem executing program: " + err.Error()}, nil
	case exit.ExitCode() == constant.ExitStatusLoggedError:
		return &rpc.RunResponse{Bail: true}, nil
	default:
		return &rpc.RunResponse{Error: fmt.Sprintf("program exited with non-zero exit code: %d", exit.ExitCode())}, nil
	}
}

func findOrBuild(ctx context.Context, info *rpc.ProgramInfo, scratch string) (string, error) {
	options := info.GetOptions().GetFields()
	if binary := options["binary"].GetStringValue(); binary != "" {
		path, err := executable.FindExecutable(binary)
		if err != nil {
			return "", fmt.Errorf("expected to find prebuilt executable: %w", err)
		}
		return path, nil
	}
	target := options["buildTarget"].GetStringValue()
	if target == "" {
		target = filepath.Join(scratch, "program")
	} else if !filepath.IsAbs(target) {
		target = filepath.Join(info.GetProgramDirectory(), target)
	}
	if err := command(ctx, info.GetProgramDirectory(), "go", "build", "-o", target).Run(); err != nil {
		return "", fmt.Errorf("error in compiling Go: unable to run `go build`: %w", err)
	}
	return target, nil
}

func command(ctx context.Context, dir, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

func (h *host) environment(req *rpc.RunRequest) ([]string, error) {
	config, err := json.Marshal(req.GetConfig())
	if err != nil {
		return nil, err
	}
	secretKeys, err := json.Marshal(req.GetConfigSecretKeys())
	if err != nil {
		return nil, err
	}
	return []string{
		"PULUMI_ORGANIZATION=" + req.GetOrganization(),
		"PULUMI_PROJECT=" + req.GetProject(),
		"PULUMI_ROOT_DIRECTORY=" + req.GetInfo().GetRootDirectory(),
		"PULUMI_STACK=" + req.GetStack(),
		"PULUMI_CONFIG=" + string(config),
		"PULUMI_CONFIG_SECRET_KEYS=" + string(secretKeys),
		fmt.Sprint("PULUMI_DRY_RUN=", req.GetDryRun()),
		fmt.Sprint("PULUMI_PARALLEL=", req.GetParallel()),
		"PULUMI_MONITOR=" + req.GetMonitorAddress(),
		"PULUMI_ENGINE=" + h.engine,
	}, nil
}
