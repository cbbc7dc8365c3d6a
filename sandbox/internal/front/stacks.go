package front

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
)

// changeStack has moto change a CloudFormation stack, and then hands the stack's services to the scheduler.
func (f *Front) changeStack(w http.ResponseWriter, r *http.Request, c *call) {
	respellTemplate(r, c)
	reply := f.askMoto(r)
	if reply.Code == http.StatusOK {
		if err := f.syncStack(r.Context(), c); err != nil {
			writeXML(w, http.StatusBadRequest, "ErrorResponse", struct{ Error xmlError }{xmlError{"ValidationError", "sandbox: " + err.Error()}})
			return
		}
	}
	relay(w, reply, reply.Body.Bytes())
}

func (f *Front) syncStack(ctx context.Context, c *call) error {
	stack := c.form.Get("StackName")
	if stack == "" {
		return errors.New("the scheduler can only follow a call that has a StackName")
	}
	// A stack's id reads arn:aws:cloudformation:REGION:ACCOUNT:stack/NAME/UUID.
	if parts := strings.Split(stack, "/"); len(parts) == 3 {
		stack = parts[1]
	}
	var physicalIDs []string
	if c.action != "DeleteStack" {
		listed, err := f.stacks.ListStackResources(ctx, &cloudformation.ListStackResourcesInput{StackName: &stack},
			func(options *cloudformation.Options) { options.Region = string(c.region) })
		if err != nil {
			return err
		}
		for _, resource := range listed.StackResourceSummaries {
			physicalIDs = append(physicalIDs, aws.ToString(resource.PhysicalResourceId))
		}
	}
	return f.scheduler.SyncStack(ctx, c.region, stack, physicalIDs)
}
