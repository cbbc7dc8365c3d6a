package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/truce-iac/truce/sandbox/internal/plugin"
)

var bridgeEnvironment = []string{
	// The official plugins report which nested property changed.
	"PULUMI_TF_BRIDGE_ACCURATE_PF_BRIDGE_PREVIEW=true",
	// By default a provider formats trace logs, which the bridge parses and then drops.
	"TF_LOG_SDK=off", "TF_LOG_SDK_PROTO=off", "TF_LOG_PROVIDER_AWS=off",
}

type bridge struct {
	*grpc.ClientConn
	lifeline io.Closer
}

func startBridge(dir string, official officialPlugin, engine string) (*bridge, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	cmd := keptCommand(filepath.Join(dir, "bridge"), engine)
	cmd.Env = append(os.Environ(), bridgeEnvironment...)
	if os.Getenv(cacheVariable) != "" {
		// Start-up is mostly the building of schemas, which makes little garbage. Benchmarks leave the collector alone.
		cmd.Env = append(cmd.Env, "GOGC=off", "GOMEMLIMIT=700MiB")
	}
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	port, output, err := startPlugin(cmd)
	if err != nil {
		return nil, fmt.Errorf("the bridge in %s did not start: %w", dir, err)
	}
	go func() { _, _ = io.Copy(os.Stdout, output) }()
	conn, err := dial("127.0.0.1:" + strings.TrimSpace(port))
	if err != nil {
		return nil, err
	}

	provider, err := providerPath(dir, official)
	if err != nil {
		return nil, err
	}
	args := []string{provider}
	for _, resource := range official.resources {
		if resource.terraform != "" {
			args = append(args, "--include", resource.terraform)
		}
	}
	_, err = rpc.NewResourceProviderClient(conn).Parameterize(context.Background(), &rpc.ParameterizeRequest{
		Parameters: &rpc.ParameterizeRequest_Args{Args: &rpc.ParameterizeRequest_ParametersArgs{Args: args}},
	})
	if err != nil {
		return nil, fmt.Errorf("load %s: %w", args[0], err)
	}
	return &bridge{ClientConn: conn, lifeline: lifeline}, nil
}

func dial(address string) (*grpc.ClientConn, error) {
	return grpc.NewClient("passthrough:///"+address,
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(plugin.MaxMessageSize)))
}
