// Command adapter stands in for the official pulumi-resource-aws and pulumi-resource-docker plugins,
// which no package registry carries. It runs the same Terraform provider under Pulumi's dynamic bridge,
// and translates between the two.
//
// The name that it is started by selects the provider. The files "bridge" and "terraform-provider-NAME"
// must be in the same folder.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"google.golang.org/grpc"

	"github.com/truce-iac/truce/sandbox/internal/plugin"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	dir, file := filepath.Split(os.Args[0])
	if name, isLink := strings.CutPrefix(file, "terraform-provider-"); isLink {
		return serveCached(os.Args[0], officialPlugins[name])
	}
	official, known := officialPlugins[strings.TrimPrefix(file, "pulumi-resource-")]
	if !known {
		return fmt.Errorf("%s is not the name of a plugin that the adapter stands in for", file)
	}
	if len(os.Args) < 2 {
		return errors.New("the engine's address must be the last argument")
	}
	engine, err := dial(os.Args[len(os.Args)-1])
	if err != nil {
		return err
	}
	listener, err := plugin.Listen()
	if err != nil {
		return err
	}

	// The bridge takes the adapter for its engine, so that its log lines get the official URNs too.
	// It starts while the engine goes on with its own work.
	connect := sync.OnceValues(func() (*bridge, error) { return startBridge(dir, official, listener.Addr().String()) })
	go func() { _, _ = connect() }()

	relay := &relay{translator: newTranslator(official), engine: engine, bridge: connect}
	server := grpc.NewServer(grpc.UnknownServiceHandler(relay.handle), grpc.MaxRecvMsgSize(plugin.MaxMessageSize))
	return plugin.Serve(server, listener)
}
