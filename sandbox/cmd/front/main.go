// Command front serves the sandbox's AWS endpoint: moto, with an ECS scheduler before it.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"net/http"
	"net/url"
	"os/signal"
	"syscall"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ecs"

	"github.com/truce-iac/truce/sandbox/internal/ecsim"
	"github.com/truce-iac/truce/sandbox/internal/front"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:0", "address to serve on")
	moto := flag.String("moto", "", "moto's URL")
	state := flag.String("state", "front.json", "file that keeps the services over a restart")
	flag.Parse()
	if err := run(*listen, *moto, *state); err != nil {
		log.Fatal(err)
	}
}

func run(listen, moto, state string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()

	motoURL, err := url.ParseRequestURI(moto)
	if err != nil {
		return err
	}
	config := aws.Config{BaseEndpoint: &moto, Credentials: credentials.NewStaticCredentialsProvider("front", "front", "")}
	scheduler := ecsim.New(ecs.NewFromConfig(config))
	if err := scheduler.Load(state); err != nil {
		return err
	}

	server := &http.Server{Addr: listen, Handler: front.New(motoURL, scheduler)}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return scheduler.Save(state)
}
