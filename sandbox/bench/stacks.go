package main

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/truce-iac/truce/sandbox/control"
)

const (
	demoImage    = "truce-demo:1"
	stockPreview = "pulumi preview"
)

func pulumi(dir string, args ...string) command {
	return in(dir, slices.Concat([]string{"pulumi", "--non-interactive", "-s", "dev"}, args)...)
}

// hurried is for set-up only: no update that is measured skips checkpoints.
func hurried(c command) command {
	c.env = []string{"PULUMI_SKIP_CHECKPOINTS=true"}
	return c
}

// deployPlain deploys the plain program. Its first refresh settles what the providers fill in.
func (b *bench) deployPlain(s stack) string {
	dir := b.forPulumi(s, demoImage)
	b.run(pulumi(dir, "stack", "init", "--no-select"))
	b.run(hurried(pulumi(dir, "up", "--yes", "--skip-preview", "--parallel", "64")))
	return dir
}

// compare gives each tool its own stack of the same services, all running at once.
func (b *bench) compare(p platform) {
	s := stack{p, b.size, 1, "info"}
	truce, plain, tofu := b.forTruce(s), b.deployPlain(s), b.forTofu(s)
	b.run(hurried(in(truce, "truce", "up", "--yes")))
	b.run(in(tofu, "tofu", "init", "-plugin-dir", os.Getenv("SANDBOX_TF_PLUGINS")))
	b.run(in(tofu, "tofu", "apply", "-auto-approve", "-parallelism", "64"))
	if p == swarm {
		waitUntil(func() bool { return b.containers() >= 3*b.size })
	}

	name := fmt.Sprintf("%s, %d unchanged", p, b.size)
	preview, stock, tuned := b.newMeasurement(name, "truce preview"), b.newMeasurement(name, stockPreview), b.newMeasurement(name, "pulumi preview -p 64")
	plan, status := b.newMeasurement(name, "tofu plan"), b.newMeasurement(name, "truce status")
	for range b.runs {
		b.time(preview, in(truce, "truce", "preview", "--detailed-exitcode"), 0)
		b.time(stock, pulumi(plain, "preview", "--refresh", "--expect-no-changes"), 0)
		b.time(tuned, pulumi(plain, "preview", "--refresh", "--expect-no-changes", "--parallel", "64"), 0)
		b.time(plan, in(tofu, "tofu", "plan"), 0)
		b.time(status, in(truce, "truce", "status"), 0)
	}
	if p == swarm {
		b.ratio(preview, stock, 0.3)
		b.ratio(preview, tuned, 1.15)
	} else {
		b.ratio(preview, stock, 0.8)
		b.ratio(preview, plan, 1.25)
	}
	b.ratio(status, stock, 0.15)

	name = fmt.Sprintf("%s, 1 of %d edited", p, b.size)
	up, stockUp, tunedUp := b.newMeasurement(name, "truce up"), b.newMeasurement(name, "pulumi up"), b.newMeasurement(name, "pulumi up -p 64")
	for run := range b.runs {
		s.log = fmt.Sprint("a", run)
		b.time(up, in(b.forTruce(s), "truce", "up", "--yes"), 0)
		b.time(stockUp, pulumi(b.forPulumi(s, demoImage), "up", "--refresh", "--yes"), 0)
		s.log = fmt.Sprint("b", run)
		b.time(tunedUp, pulumi(b.forPulumi(s, demoImage), "up", "--refresh", "--yes", "--parallel", "64"), 0)
	}
	b.ratio(up, stockUp, 0.6)
}

// large previews once, since that takes a minute or more.
func (b *bench) large(p platform) {
	dir := b.forTruce(stack{p, 10 * b.size, 0, "info"})
	name, small := fmt.Sprintf("%s, %d unchanged", p, 10*b.size), fmt.Sprintf("%s, %d unchanged", p, b.size)
	validate := b.newMeasurement(name, "truce validate")
	for range b.runs {
		b.time(validate, in(dir, "truce", "validate"), 0)
	}
	b.ratio(validate, b.find(small, stockPreview), 0.05)

	b.run(hurried(in(dir, "truce", "up", "--yes")))
	front := control.FromEnv()
	check(front.EnforceRateLimits(context.Background(), b.name))
	defer func() { check(front.ResetKey(context.Background(), b.name)) }()
	preview := b.newMeasurement(name, "truce preview")
	b.time(preview, in(dir, "truce", "preview", "--detailed-exitcode"), 0)
	b.ratio(preview, b.find(small, "truce preview"), 10)
	b.Targets = append(b.Targets, target{name + ": peak MB of truce itself", float64(preview.OwnMB), 500})
	if p == ecs {
		b.Targets = append(b.Targets, target{name + ": throttled calls, the provider's included", float64(preview.Throttled), 0})
	}
}
