package automation

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/internal/lookup"
	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/project"
	"github.com/truce-iac/truce/internal/stackfile"
	"github.com/truce-iac/truce/internal/update"
	"github.com/truce-iac/truce/policy"
)

var stackName = regexp.MustCompile(`^([\w.][\w.-]*/){0,2}\w[\w.-]{0,99}$`)

// files is what a project's files say of one stack. Each is read once for a command, so that an update sees what
// its preview saw.
type files struct {
	*journal
	project *project.Project
	name    string
	config  project.Config
	policy  *policy.Policy
	// source is where the stack file is, and find reads its lookups. With no find, their values are unknown.
	source project.StackFile
	find   lookup.Finder
	// file is nil for a project that has no stack file.
	file *stackfile.Stack
	// program is the caller's, which runs in place of the project's.
	program pulumi.RunFunc
	// secretsDigest stands for the stack's encrypted config.
	secretsDigest string
	// enforcesChecks is the project's setting, with which a check that fails stops an update.
	enforcesChecks bool
}

// Validate checks a stack's file and the policy file. It uses neither the engine nor the network.
func (d *Driver) Validate(ctx context.Context, stack string) (*Result, error) {
	return d.with(ctx, d.StackName(stack), func(j *journal) error {
		f, err := d.openFiles(j)
		if err != nil {
			return err
		}
		if err := f.loadAll(); err != nil {
			return err
		}
		j.result.Violations = f.policy.Expired(project.ShortName(f.name), time.Now())
		return update.Refuse(j.result.Violations)
	})
}

func needsProject() error {
	return problem.Errorf("this needs a project; run it in one, or name its folder with -C")
}

// openFiles reads the project and the stack's config as they are now.
func (d *Driver) openFiles(j *journal) (f *files, err error) {
	f = &files{journal: j, name: j.result.Stack, policy: &policy.Policy{}, program: d.options.Program}
	if d.project == nil {
		return nil, needsProject()
	}
	if err := checkStackName(f.name); err != nil {
		return nil, err
	}
	f.project, err = project.Open(d.project.Dir)
	if err != nil {
		return nil, err
	}
	f.secrets.Spare(f.project.Name)
	// Only a command that loads the stack file reports its faults.
	f.source, _ = f.project.StackFile(f.name)
	f.config, err = f.project.Config(f.name)
	f.secretsDigest = f.config.SecretsDigest()
	return f, err
}

// loadAll reads and checks the policy and the stack file, and reports all their problems at once.
func (f *files) loadAll() error {
	var err error
	f.enforcesChecks, err = f.project.EnforcesChecks()
	stackErr := f.loadStackFile()
	if _, isInput := errors.AsType[problem.List](stackErr); stackErr != nil && !isInput {
		return stackErr
	}
	return slices.Concat(problem.From(err), problem.From(f.loadPolicy()), problem.From(stackErr)).Err()
}

func checkStackName(name string) error {
	if !stackName.MatchString(name) {
		return problem.Errorf("%q is not a stack name; use letters, digits, - _ and .", name)
	}
	return nil
}

func (f *files) loadPolicy() error {
	name, err := f.project.Find("policy")
	if err != nil || name == "" {
		return err
	}
	loaded, err := policy.Load(f.project.Path(name))
	if err == nil {
		f.policy = loaded
	}
	return err
}

// hasStackFile leaves alone a stacks folder in a project that has a program of its own, unless
// that program is built on Truce.
func (f *files) hasStackFile() bool {
	if f.project.RunsTruce() && f.program == nil {
		return true
	}
	module, _ := f.project.Bytes("go.mod")
	return f.source.Name != "" && strings.Contains(string(module), "github.com/truce-iac/truce")
}

// refusePattern comes before a command that would make a stack of a pattern's own name, or delete its config.
func (f *files) refusePattern() error {
	if !f.source.IsPatternItself(f.name) {
		return nil
	}
	return problem.Errorf("%s is the pattern %s, and no stack; name one that it serves, such as %s", f.source.Name, f.source.Pattern, strings.Replace(f.source.Pattern, "*", "1", 1))
}

func (f *files) loadStackFile() (err error) {
	if !f.hasStackFile() {
		return nil
	}
	f.file, err = stackfile.LoadWith(f.project, f.name, f.config.Lookup, f.find)
	if err != nil {
		return err
	}
	f.reword = f.file.Reword
	f.file.Mask(f.secrets)
	for _, warning := range f.file.Warnings {
		f.Warn(warning.String())
	}
	return nil
}

// runsStackFile reports that the stack file can be run inline. The variables of a Pulumi ESC
// environment reach only a program that the engine starts, and the live clients need them.
func (f *files) runsStackFile() bool {
	return f.program == nil && f.project.RunsTruce() && !f.config.Imports
}

// inline returns the program to run inside the driver, or nil if the engine must start the project's own.
func (f *files) inline() pulumi.RunFunc {
	if f.program == nil && !f.runsStackFile() {
		return nil
	}
	return func(ctx *pulumi.Context) error {
		for key := range f.config.Values {
			if value, _ := ctx.GetConfig(key); ctx.IsConfigSecret(key) {
				f.secrets.Add(value)
			}
		}
		if err := f.policy.Apply(ctx); err != nil {
			return err
		}
		if f.program != nil {
			return f.program(ctx)
		}
		return stackfile.Declare(ctx, f.project)
	}
}

// fingerprints stands for each service's entry, by its place in the stack file.
func (f *files) fingerprints() map[string]string {
	if !f.runsStackFile() || f.file == nil {
		return nil
	}
	fingerprints := map[string]string{}
	for place, text := range f.file.Entries() {
		fingerprints[place] = fmt.Sprintf("%.6x", sha256.Sum256([]byte(text+f.secretsDigest)))
	}
	return fingerprints
}
