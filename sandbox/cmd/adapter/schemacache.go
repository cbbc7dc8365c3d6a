package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/truce-iac/truce/sandbox/internal/plugin"
)

// The AWS provider describes some 2,000 types to the bridge at every start, which is much of an end-to-end test's time.
// With cacheVariable set, the adapter also stands between those two, and answers that one call from a file. Benchmarks
// leave it unset, because OpenTofu pays the same price.
const cacheVariable = "SANDBOX_CACHE_SCHEMA"

// These are from Terraform's plugin protocol, version 5.
var terraformHandshake = goplugin.HandshakeConfig{
	ProtocolVersion: 5, MagicCookieKey: "TF_PLUGIN_MAGIC_COOKIE", MagicCookieValue: "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
}

const (
	schemaMethod                                              = "/tfplugin5.Provider/GetSchema"
	resourcesField, dataSourcesField, ephemeralResourcesField = 2, 3, 8
)

// providerPath returns what the bridge is to start: the provider, or a link to the adapter under the same name.
func providerPath(dir string, official officialPlugin) (string, error) {
	name := "terraform-provider-" + official.name
	if os.Getenv(cacheVariable) == "" || official.name != "aws" {
		return filepath.Join(dir, name), nil
	}
	link := filepath.Join(dir, "cached", name)
	if err := os.MkdirAll(filepath.Dir(link), 0o755); err != nil {
		return "", err
	}
	if err := os.Symlink("../pulumi-resource-"+official.name, link); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return link, nil
}

// opaque is a plugin whose calls are passed on unread.
type opaque struct {
	goplugin.NetRPCUnsupportedPlugin
}

func (opaque) GRPCServer(*goplugin.GRPCBroker, *grpc.Server) error { return nil }

func (opaque) GRPCClient(_ context.Context, _ *goplugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return conn, nil
}

// serveCached is the adapter's main when it is started through that link.
func serveCached(link string, official officialPlugin) error {
	plugins := goplugin.PluginSet{"provider": opaque{}}
	provider := filepath.Join(filepath.Dir(link), "..", filepath.Base(link))
	// The bridge's certificate is for its connection to the adapter.
	command := exec.Command(provider)
	command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "PLUGIN_CLIENT_CERT=") })
	config := &goplugin.ClientConfig{
		HandshakeConfig: terraformHandshake, Plugins: plugins, Cmd: command, SkipHostEnv: true,
		AllowedProtocols: []goplugin.Protocol{goplugin.ProtocolGRPC}, Logger: hclog.NewNullLogger(), Stderr: os.Stderr,
	}
	if pool := os.Getenv(plugin.PoolVariable); pool != "" {
		warm, err := borrowProvider(pool, command)
		if err != nil {
			return err
		}
		defer warm.slot.Close()
		config.Cmd, config.Reattach = nil, warm.attach
	}
	client := goplugin.NewClient(config)
	defer client.Kill()
	cache := &schemaCache{connect: sync.OnceValues(client.Client)}
	for _, r := range official.resources {
		cache.types = append(cache.types, r.terraform)
	}
	slices.Sort(cache.types)
	cache.file = filepath.Join(filepath.Dir(link), fmt.Sprintf("schema-%x", sha256.Sum256([]byte(strings.Join(cache.types, " ")))))
	go func() { _, _ = cache.connect() }()
	goplugin.Serve(&goplugin.ServeConfig{HandshakeConfig: terraformHandshake, Plugins: plugins, Logger: hclog.NewNullLogger(), GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
		return grpc.NewServer(append(options, grpc.UnknownServiceHandler(cache.handle), grpc.MaxRecvMsgSize(plugin.MaxMessageSize))...)
	}})
	return nil
}

type schemaCache struct {
	connect func() (goplugin.ClientProtocol, error)
	types   []string
	file    string
}

// handle reads every message as an Empty, which keeps the fields that it does not know.
func (c *schemaCache) handle(_ any, stream grpc.ServerStream) error {
	method, _ := grpc.MethodFromServerStream(stream)
	var request, response emptypb.Empty
	if err := stream.RecvMsg(&request); err != nil {
		return err
	}
	if method == schemaMethod {
		if stored, err := os.ReadFile(c.file); err == nil && proto.Unmarshal(stored, &response) == nil {
			return stream.SendMsg(&response)
		}
	}
	provider, err := c.connect()
	if err != nil {
		return err
	}
	if err := provider.(*goplugin.GRPCClient).Conn.Invoke(stream.Context(), method, &request, &response); err != nil {
		return err
	}
	if method == schemaMethod {
		if err := c.store(response.ProtoReflect().GetUnknown()); err != nil {
			return err
		}
	}
	return stream.SendMsg(&response)
}

// store keeps the provider's own settings, and the types that the adapter knows.
func (c *schemaCache) store(schema []byte) error {
	var kept []byte
	for len(schema) > 0 {
		number, _, size := protowire.ConsumeField(schema)
		if size < 0 {
			return protowire.ParseError(size)
		}
		field := schema[:size]
		schema = schema[size:]
		// A map's entry holds its key first.
		unused := number == resourcesField && !slices.Contains(c.types, string(payload(payload(field))))
		if !unused && number != dataSourcesField && number != ephemeralResourcesField {
			kept = append(kept, field...)
		}
	}
	draft := fmt.Sprint(c.file, os.Getpid())
	if err := os.WriteFile(draft, kept, 0o644); err != nil {
		return err
	}
	return os.Rename(draft, c.file)
}

// payload returns the content of a message's first field.
func payload(message []byte) []byte {
	_, _, tag := protowire.ConsumeTag(message)
	content, _ := protowire.ConsumeBytes(message[max(tag, 0):])
	return content
}
