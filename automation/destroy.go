package automation

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/truce-iac/truce/automation/internal/engine"
	"github.com/truce-iac/truce/internal/props"
	"github.com/truce-iac/truce/internal/run"
)

// Destroy deletes everything in a stack, unless a rule denies that. It does not read the stack file.
// confirm is shown the preview first; nil means yes.
func (d *Driver) Destroy(ctx context.Context, stack string, confirm func(*Result) bool) (*Result, error) {
	return d.with(ctx, stack, func(s *session) error {
		if err := s.openState(ctx); err != nil {
			return err
		}
		if err := s.loadPolicy(); err != nil {
			return err
		}
		var approved []Resource
		return s.repeat(ctx, func() error {
			r, err := s.review(ctx, engine.PreviewDestroy)
			if err != nil {
				return err
			}
			if r.unsettled {
				return s.refuseUnsettled(ctx)
			}
			if err := s.refuseViolations(); err != nil {
				return err
			}
			if len(missingFrom(approved, s.result.Resources, false)) > 0 {
				if !s.confirmed(confirm) {
					return errDeclined
				}
				approved = slices.Clone(s.result.Resources)
			}
			t, err := s.operate(ctx, s.stack, engine.Request{Kind: engine.Destroy}, run.Driver{})
			if s.markDone(t); err != nil && slowToStop(err) {
				return errStartOver
			}
			if err == nil {
				s.result.Resources = props.Each[[]Resource](approved, func(r Resource) Resource { r.Done = true; return r })
			}
			return err
		})
	})
}

// openState prepares a command that needs the stack's state but not its program.
func (s *session) openState(ctx context.Context) error {
	if err := s.loadConfig(); err != nil {
		return err
	}
	return s.connect(ctx)
}

// Outputs returns a stack's outputs, with secrets blanked.
func (d *Driver) Outputs(ctx context.Context, stack string) (*Result, error) {
	return d.with(ctx, stack, func(s *session) error {
		if err := s.openState(ctx); err != nil {
			return err
		}
		return s.stack.JSON(ctx, &s.result.Outputs, "stack", "output", "--json")
	})
}

func (s *session) outputsJSON(outputs resource.PropertyValue) json.RawMessage {
	if outputs.IsNull() {
		return nil
	}
	data, _ := json.Marshal(outputs.MapRepl(nil, func(v resource.PropertyValue) (any, bool) {
		if v.IsString() {
			return s.secrets.Text(v.StringValue()), true
		}
		return props.Show(v), v.IsSecret() || v.IsComputed()
	}))
	return data
}
