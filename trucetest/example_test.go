package trucetest_test

import (
	"fmt"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/components/swarmservice"
	"github.com/truce-iac/truce/trucetest"
)

func Example() {
	program := func(ctx *pulumi.Context) error {
		_, err := swarmservice.New(ctx, "api", swarmservice.Args{
			Image: pulumi.String("shop:1"), Owners: swarmservice.Owners{Image: "pipeline"},
		})
		return err
	}
	cloud := trucetest.New()
	fmt.Println(cloud.Up(program))
	cloud.Release("test-api", "shop:2")
	fmt.Println(cloud.Up(program))
	api, _ := cloud.Service("test-api")
	fmt.Println(api.Image, api.Running)
	// Output:
	// <nil>
	// <nil>
	// shop:2 1
}
