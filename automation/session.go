package automation

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/automation/internal/engine"
	"github.com/truce-iac/truce/internal/mask"
	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/project"
	"github.com/truce-iac/truce/internal/units"
	"github.com/truce-iac/truce/policy"
	"github.com/truce-iac/truce/stacks"
)

var stackName = regexp.MustCompile(`^([\w.][\w.-]*/){0,2}\w[\w.-]{0,99}$`)

// Variables whose values are masked. A short one is more likely a word than a secret.
var secretVariables = []string{
	"PULUMI_CONFIG_PASSPHRASE", "PULUMI_ACCESS_TOKEN", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "DOCKER_REGISTRY_PASS", "GITHUB_TOKEN", "GITLAB_TOKEN",
}

const shortestSecretVariable = 12

// session is one command's work on one stack.
type session struct {
	*Driver
	name    string
	result  *Result
	secrets mask.Secrets
	// memory is shared with an inline program, from one engine run to the next.
	memory sync.Map

	config project.Config
	policy *policy.Policy
	// file is nil for a project that has no stack file.
	file  *stacks.Stack
	stack *engine.Stack
	// thorough rules out a quick preview.
	thorough bool
	// transformation, if set, is applied to every resource of an inline program.
	transformation pulumi.ResourceTransformation
}

// with runs a command and finishes its result: classified, and masked last of all.
func (d *Driver) with(ctx context.Context, stack string, command func(*session) error) (*Result, error) {
	s := &session{Driver: d, name: stack, result: &Result{Stack: stack}, policy: &policy.Policy{}}
	for _, name := range secretVariables {
		if value := os.Getenv(name); len(value) >= shortestSecretVariable {
			s.secrets.Add(value)
		}
	}
	err := command(s)
	if err != nil && errors.Is(ctx.Err(), context.Canceled) {
		err = context.Canceled
	}
	if locked, ok := errors.AsType[*engine.LockedError](err); ok {
		s.result.Locks = locked.Locks
	}
	s.result.Error = AsError(err)
	s.secrets.Struct(s.result)
	if err != nil {
		return s.result, s.result.Error
	}
	return s.result, nil
}

func (s *session) tell(subject, text string) {
	s.options.Progress(Event{Stack: s.name, Subject: s.secrets.Text(subject), Text: s.secrets.Text(text)})
}

func (s *session) warn(text string) {
	if !slices.Contains(s.result.Warnings, text) {
		s.result.Warnings = append(s.result.Warnings, text)
	}
}

// Validate checks a stack's file and the policy file. It uses neither the engine nor the network.
func (d *Driver) Validate(ctx context.Context, stack string) (*Result, error) {
	return d.with(ctx, stack, func(s *session) error {
		if err := s.load(); err != nil {
			return err
		}
		s.result.Violations = s.policy.Expired(project.ShortName(stack), time.Now())
		return s.refuseViolations()
	})
}

// load reads and checks every file, and reports all their problems at once.
func (s *session) load() error {
	if err := s.loadConfig(); err != nil {
		return err
	}
	return slices.Concat(problem.From(s.loadPolicy()), problem.From(s.loadStackFile())).Err()
}

func (s *session) loadConfig() (err error) {
	if s.project == nil {
		return problem.Errorf("this needs a project; run it in one, or name its folder with -C")
	}
	if !stackName.MatchString(s.name) {
		return problem.Errorf("%q is not a stack name; use letters, digits, - _ and .", s.name)
	}
	s.config, err = s.project.Config(s.name)
	sum := sha256.New()
	for _, key := range slices.Sorted(maps.Keys(s.config.Values)) {
		if value := s.config.Values[key]; value.Secret {
			sum.Write([]byte(key + value.Text))
			s.result.secretsDigest = fmt.Sprintf("%x", sum.Sum(nil))
		}
	}
	return err
}

func (s *session) loadPolicy() error {
	name, err := s.project.Find("policy")
	if err != nil || name == "" {
		return err
	}
	loaded, err := policy.Load(s.project.Path(name))
	if err == nil {
		s.policy = loaded
	}
	return err
}

// loadStackFile leaves alone a stacks folder in a project that has a program of its own, unless
// that program is built on Truce.
func (s *session) loadStackFile() (err error) {
	if !s.project.RunsTruce() || s.options.Program != nil {
		name, _ := s.project.Find("stacks/" + project.ShortName(s.name))
		module, _ := s.project.Bytes("go.mod")
		if name == "" || !strings.Contains(string(module), "github.com/truce-iac/truce") {
			return nil
		}
	}
	if s.file, err = stacks.Load(s.project, s.name, s.config.Lookup); err != nil {
		return err
	}
	for _, secret := range s.file.Secrets() {
		s.secrets.Add(secret)
	}
	for _, warning := range s.file.Warnings {
		s.warn(warning.String())
	}
	return nil
}

// connect finds the engine and the backend. It starts nothing on the stack.
func (s *session) connect(ctx context.Context) error {
	if s.stack != nil {
		return nil
	}
	backend := s.project.Backend()
	if backend == "" {
		return problem.Errorf("no state backend is set; run pulumi login, set PULUMI_BACKEND_URL, or add backend.url to %s", s.project.File)
	}
	if strings.HasPrefix(backend, "file://") && inCI() {
		s.warn("state is in a local file backend, and will be lost when this CI job ends; use a shared one, such as PULUMI_BACKEND_URL=s3://BUCKET")
	}
	cli, err := s.pulumi(ctx)
	if err == nil {
		s.stack = &engine.Stack{CLI: cli, Dir: s.project.Dir, Name: s.name, Env: s.environment(), Backend: backend}
	}
	return err
}

func inCI() bool {
	return os.Getenv("CI") != "" && os.Getenv("CI") != "false" || os.Getenv("JENKINS_URL") != "" || os.Getenv("TF_BUILD") != ""
}

// unseal has the engine decrypt the config, if any key with one of the prefixes needs that.
func (s *session) unseal(ctx context.Context, prefixes ...string) error {
	if !s.config.Sealed(prefixes...) {
		return nil
	}
	if err := s.connect(ctx); err != nil {
		return err
	}
	values, err := s.stack.Config(ctx)
	if err != nil {
		return err
	}
	maps.Copy(s.config.Values, values)
	for _, value := range values {
		if value.Secret {
			s.secrets.Add(value.Text)
		}
	}
	return nil
}

func (s *session) refuseViolations() error {
	if n := len(s.result.Violations); n > 0 {
		return failf(ExitViolation, "stopped by %s; nothing was changed", units.Count(n, "violation"))
	}
	return nil
}
