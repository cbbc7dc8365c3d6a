package lifecycle

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/components"
	"github.com/truce-iac/truce/internal/ignorable"
	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/platform"
	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/program"
	"github.com/truce-iac/truce/internal/property"
	"github.com/truce-iac/truce/internal/protocol"
	"github.com/truce-iac/truce/internal/resolve"
)

// Spec describes a component to register.
type Spec struct {
	Kind *platform.Kind
	// Key names the component and its main child. Name and Cluster are where the live service is to be.
	Key, Name string
	Cluster   pulumi.StringInput
	// Identity is the component's inputs in state.
	Identity pulumi.StringMap
	Args     interface{ Validate() error }
	// Owners maps the fields that Args gives away to their owners.
	Owners   map[string]string
	Converge components.Converge
	Terms    platform.Terms
	// Declared lists the settings that Args has, of those that are left as they are live until a stack declares them.
	Declared []string
}

// Component is one service's way through the lifecycle.
type Component struct {
	*program.Run
	Spec
	Resolver *resolve.Resolver
	// Ignored lists the main child's paths that policy or the IgnoreChanges option gives away.
	Ignored []platform.Owned
	// FormerInputs is the component's identity in the last update, if that has changed since.
	FormerInputs map[string]string

	// Address is where the service is to be, and Former where the stack last had it.
	Address, Former platform.Address
	Service         platform.Service
	// Live is the last reading, and Kept what owners had set. Either is nil if there is none.
	Live *platform.Snapshot
	Kept *platform.Values
	Plan protocol.Plan
	// CountMatters means that the write sets the count or bounds it, and so must not follow a change of it.
	CountMatters bool

	deployment Deployment
	record     protocol.Record
	failed     *failedRelease
	formerKeys []string
	dependsOn  []pulumi.Resource
	held       pulumi.ResourceOption
	state      *pulumi.ResourceState
	self       pulumi.Resource
	urn        resource.URN
	wrote      atomic.Bool

	// declaredAt is the line of a Go program that declares the component.
	declaredAt runtime.Frame
	checks     checksTrigger
	// recalled means that the owners' values are known, and checksPrepared that the checks are listed.
	recalled, checksPrepared bool

	offer
	// checkedNames resolve once each service that the component names has been declared.
	checkedNames pulumi.Array
	watching     sync.Mutex
}

// Register registers self, which embeds state.
func Register(ctx *pulumi.Context, spec Spec, self pulumi.ComponentResource, state *pulumi.ResourceState, opts []pulumi.ResourceOption) (*Component, error) {
	r := program.Of(ctx)
	c := &Component{Run: r, Spec: spec, Resolver: &resolve.Resolver{Context: r.Context}, state: state, self: self, Ignored: r.Owned(spec.Kind.Child, spec.Key)}
	c.declaredAt = callerInProgram()
	r.Claimed.Store([2]string{spec.Kind.Child, spec.Key}, true)
	given, err := pulumi.NewResourceOptions(opts...)
	if err != nil {
		return nil, err
	}
	if err := c.takeOptions(given); err != nil {
		return nil, err
	}
	c.held, err = r.Held()
	if err != nil {
		return nil, err
	}
	// A hook is the only place where a program can see its own earlier inputs.
	name, parentType := fmt.Sprintf("truce:identity:%s:%s", spec.Kind.Component, spec.Key), tokens.Type("")
	if given.Parent != nil {
		parent, _ := c.Resolver.String(given.Parent.URN().ToStringOutput())
		name, parentType = name+":"+parent, resource.URN(parent).QualifiedType()
	}
	hook, err := r.Bind(program.Hook{Name: name, Run: c.learnFormerInputs})
	if err != nil {
		return nil, err
	}
	if r.Driver != nil {
		c.findRecord(parentType)
	}
	c.recordDeclared()
	if err := ctx.RegisterComponentResourceV2(spec.Kind.Component, spec.Key, c.Identity, self, append(slices.Clone(opts), hook)...); err != nil {
		return nil, err
	}
	urn, _ := c.Resolver.String(state.URN().ToStringOutput())
	claim, err := r.Claim(spec.Kind, c.ProviderURN())
	c.urn, c.held, c.Resolver.Dependencies = resource.URN(urn), pulumi.Composite(c.held, claim), nil
	return c, errors.Join(err, c.Resolver.Err)
}

// takeOptions keeps the options that must reach the children, which Pulumi does not always pass them on to.
func (c *Component) takeOptions(given *pulumi.ResourceOptions) error {
	for _, path := range given.IgnoreChanges {
		if err := ignorable.Check(c.Kind.Child, path); err != nil {
			return problem.List{{Field: c.Place(), Message: "IgnoreChanges: " + err.Error()}}
		}
		c.Ignored = append(c.Ignored, platform.Owned{Path: property.CanonicalPath(path), Owner: "ignoreChanges"})
	}
	c.Owners = c.Kind.Owners(c.Owners, slices.Concat(c.Ignored, c.Owned(c.Kind.Compared, c.Key))...)
	c.dependsOn = given.DependsOn
	for _, alias := range given.Aliases {
		if key, _ := c.Resolver.String(alias.Name); key != "" {
			c.formerKeys = append(c.formerKeys, key)
		}
	}
	return nil
}

func (c *Component) learnFormerInputs(args *pulumi.ResourceHookArgs) error {
	c.FormerInputs = map[string]string{}
	for key, value := range args.OldInputs {
		c.FormerInputs[string(key)], _ = property.Reveal(value).V.(string)
	}
	return nil
}

// Finish registers the component's outputs.
func (c *Component) Finish(outputs pulumi.Map) error {
	if c.Driver != nil && c.Driver.Fingerprints[c.Place()] != "" && !c.leftOut() {
		outputs[protocol.FingerprintOutput] = pulumi.String(c.Driver.Fingerprints[c.Place()])
	}
	if c.Driver != nil && len(c.Owners) > 0 {
		outputs[protocol.OwnersOutput] = pulumi.ToStringMap(c.Owners)
	}
	if terms, _ := json.Marshal(c.Terms); c.Driver != nil && string(terms) != "{}" {
		outputs[protocol.TermsOutput] = pulumi.String(terms)
	}
	if c.Rehearsing() {
		resolved := (&resolve.Resolver{Context: c.Context}).Value(outputs)
		// A rehearsal is in the driver's process, and holds nothing to a review.
		_ = c.Driver.Send(protocol.Note{URN: c.urn, Outputs: new(property.Of(resolved))})
	}
	c.enrol(outputs, nil)
	return c.registerOutputs(outputs)
}

// enrol lets jobs and other services find a service that has been declared, or has failed to be.
func (c *Component) enrol(outputs pulumi.Map, err error) {
	if c.Kind.RunsContainers {
		rosterOf(c.Run).join(member{place: c.Place(), key: c.Key, Component: c, outputs: outputs, err: err})
	}
}

func (c *Component) registerOutputs(outputs pulumi.Map) error {
	if len(c.checkedNames) > 0 {
		// A program fails for an output only if something takes it.
		outputs = maps.Clone(outputs)
		outputs["namesChecked"] = c.checkedNames
	}
	return c.Pulumi.RegisterResourceOutputs(c.self, outputs)
}

// Place is the component's path in a stack file.
func (c *Component) Place() string { return c.Kind.Section + "." + c.Key }

// Parent is the option for a provider that belongs to the component.
func (c *Component) Parent() pulumi.ResourceOption { return pulumi.Parent(c.self) }

// Child is the option for the child of a name. The engine passes a new key on to children only in the update
// that moves the component, so each child has aliases of its own in case that update fails.
func (c *Component) Child(name string) pulumi.ResourceOption {
	c.OnWrite(c.urn, name, c.checks.want)
	aliases := list.Map[[]pulumi.Alias](c.formerKeys, func(key string) pulumi.Alias {
		return pulumi.Alias{Name: pulumi.String(key + strings.TrimPrefix(name, c.Key))}
	})
	return pulumi.Composite(c.Parent(), c.held, pulumi.Aliases(aliases))
}

// BeforeWriting returns the option that calls run before a child is created or updated, in previews too.
func (c *Component) BeforeWriting(purpose string, run pulumi.ResourceHookFunction) (pulumi.ResourceOption, error) {
	return c.Bind(program.Hook{Name: "truce:" + purpose + ":" + string(c.urn), Run: run})
}

// ProviderURN names the explicit provider that the component was given, or is empty.
func (c *Component) ProviderURN() resource.URN {
	provider := c.state.GetProvider(c.Kind.Package + ":index:any")
	if provider == nil {
		return ""
	}
	urn, _ := c.Resolver.String(provider.URN().ToStringOutput())
	return resource.URN(urn)
}

// Note sends a note about the component.
func (c *Component) Note(note protocol.Note) {
	note.URN = c.urn
	c.Tell(c.self, note)
}

// OwnerOf returns who owns a path of the main child, or "".
func (c *Component) OwnerOf(path string) string {
	for _, owned := range c.Ignored {
		if property.Below(path, owned.Path) {
			return owned.Owner
		}
	}
	return ""
}

// Rehearsing reports a preview with no engine, in which only the component compares its child.
func (c *Component) Rehearsing() bool {
	return c.Driver != nil && c.Driver.Rehearsal && c.Pulumi.DryRun()
}

// leftOut reports an update that is only for other components. This one declares its children, and does no more.
func (c *Component) leftOut() bool {
	return c.Driver != nil && c.Driver.Only != nil && !c.Driver.Only[c.urn]
}

// Writes reports that a declared part of the service is written, as it is not where a policy ignores it.
func (c *Component) Writes(path string) bool { return c.Live == nil || c.OwnerOf(path) == "" }

// Relocated reports a new name or cluster.
func (c *Component) Relocated() bool {
	return c.Former.Name != c.Address.Name || c.Former.ClusterName() != c.Address.ClusterName()
}

// Wrote reports whether the engine created or updated the main child in this run.
func (c *Component) Wrote() bool { return c.wrote.Load() }

// After returns value once gate has resolved. In a preview an unknown gate would make value unknown
// too, and the resources that use it would seem to need replacing.
func (c *Component) After(gate pulumi.Output, value pulumi.StringOutput) pulumi.StringOutput {
	if c.Pulumi.DryRun() {
		return value
	}
	return pulumi.All(gate, value).ApplyT(func(both []any) string { return both[1].(string) }).(pulumi.StringOutput)
}

// DefaultName is the live name of something that declares none. A stack's name may hold dots; these may not.
func DefaultName(stack, key string) string { return strings.ReplaceAll(stack, ".", "-") + "-" + key }
