package automation

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/truce-iac/truce/automation/internal/adopt"
	"github.com/truce-iac/truce/internal/encode"
	"github.com/truce-iac/truce/internal/layers"
	"github.com/truce-iac/truce/internal/mark"
	"github.com/truce-iac/truce/internal/mask"
	"github.com/truce-iac/truce/internal/platform"
	liveecs "github.com/truce-iac/truce/internal/platform/ecs"
	liveswarm "github.com/truce-iac/truce/internal/platform/swarm"
	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/project"
	"github.com/truce-iac/truce/internal/stackfile"
	"github.com/truce-iac/truce/internal/update"
	"github.com/truce-iac/truce/policy"
)

var (
	notInConfigKey = regexp.MustCompile(`[^\w-]+`)
	// pathOfWords tells a file or an SSM parameter from a credential that happens to start with a slash.
	pathOfWords = regexp.MustCompile(`^(/([a-z\d._-]+|[A-Z\d._-]+|[A-Za-z._-]+)){2,}/?$`)
)

func (a *adoption) read(ctx context.Context, o AdoptOptions) error {
	if ways := slices.DeleteFunc([]string{o.Service, o.SwarmService, o.SwarmStack}, func(s string) bool { return s == "" }); len(ways) != 1 || (o.Cluster == "") != (o.Service == "") {
		return problem.Errorf("name what to adopt: --cluster C --service S, --swarm-service S or --swarm-stack NAME")
	}
	entries, err := a.describeLive(ctx, o)
	for _, entry := range entries {
		if o.SwarmStack != "" {
			entry.Key = o.Key + entry.Key
		} else if o.Key != "" {
			entry.Key = o.Key
		}
		if slices.ContainsFunc(a.file.Services(), func(s stackfile.Service) bool { return s.Platform == entry.Section && s.Key == entry.Key }) {
			return problem.Errorf("the stack already has %s.%s; remove that entry, or choose another key with --key", entry.Section, entry.Key)
		}
		for _, feature := range entry.Unsupported {
			if entry.Section != liveswarm.Kind.Section {
				a.object(entry.Key, "has "+feature+", which a stack file cannot say and an update would drop")
			} else if !a.project.ListsProvider() {
				a.object(entry.Key, "has "+feature+", which pulumi-docker would drop in an update; Truce's own provider keeps it, after truce upgrade")
			}
		}
		a.entries = append(a.entries, entry)
	}
	if err != nil {
		return err
	}
	return update.Refuse(a.result.Violations)
}

func (a *adoption) describeLive(ctx context.Context, o AdoptOptions) ([]adopt.Entry, error) {
	if o.Service != "" {
		client, err := clientOf[*liveecs.Client](ctx, locate(a.journal, a.backend), liveecs.Kind)
		if err != nil {
			return nil, err
		}
		return adopt.ECSService(ctx, client, platform.Address{Cluster: o.Cluster, Name: o.Service})
	}
	client, err := clientOf[*liveswarm.Client](ctx, locate(a.journal, a.backend), liveswarm.Kind)
	if err != nil {
		return nil, err
	}
	if o.SwarmStack != "" {
		return adopt.SwarmStack(ctx, client, o.SwarmStack)
	}
	return adopt.SwarmService(ctx, client, o.SwarmService)
}

// keepSecret moves a service's values that look like credentials to config.
func (a *adoption) keepSecret(service string) encode.Vault {
	var previous string
	return func(name, text string) string {
		// A flag's value may be the next argument.
		flag, value, _ := strings.Cut(text, "=")
		if !strings.HasPrefix(text, "-") && strings.HasPrefix(previous, "-") && !strings.Contains(previous, "=") {
			flag, value = previous, text
		}
		previous = text
		isReference := strings.HasPrefix(text, "arn:") || pathOfWords.MatchString(text)
		if isReference || !a.secrets.IsSecret(name, text) && (!strings.HasPrefix(flag, "-") || !mask.LooksSecret(flag, value)) {
			return ""
		}
		base := notInConfigKey.ReplaceAllString(strings.TrimSuffix(service+"_"+name, "_"), "_")
		key := base
		for n := 2; a.vault[key] != "" && a.vault[key] != text || a.config.Values[a.config.FullKey(key)].Text != ""; n++ {
			key = fmt.Sprint(base, "_", n)
		}
		a.vault[key] = text
		a.secrets.Add(text)
		return key
	}
}

func (a *adoption) edited(vault func(service string) encode.Vault) ([]byte, error) {
	text, err := a.project.Text(a.fileName)
	for _, entry := range slices.Backward(a.entries) {
		if err == nil {
			written := encode.Node(entry.Args, vault(entry.Key))
			if a.file.Layered() {
				layers.Escape(written)
			}
			text, err = encode.Insert(text, entry.Section, entry.Key, written)
		}
	}
	return a.project.WithLineEndsOf(a.fileName, text), err
}

// refuseOthers keeps two stacks from managing, and deleting, one thing.
func (a *adoption) refuseOthers() error {
	for _, entry := range a.entries {
		if entry.Mark != "" && entry.Mark != mark.For(a.project.Name, project.ShortName(a.name)) {
			a.result.Violations = append(a.result.Violations, policy.Violation{
				Rule: "not-ours", Resource: entry.Key, Message: "belongs to stack " + entry.Mark,
				Remedy: fmt.Sprintf("to hand it over, take it out of that stack's file and state (pulumi state delete --target-dependents), then remove its tag %s or label %s", mark.Tag, mark.Label),
			})
		}
	}
	return update.Refuse(a.result.Violations)
}
