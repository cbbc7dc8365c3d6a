package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/truce-iac/truce/automation/internal/report"
)

// trapSignals ends the context on the first signal, and forces the engine to stop on the second.
func (a *app) trapSignals(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	signals, force := make(chan os.Signal, 2), make(chan struct{})
	a.options.Force = force
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		if _, ok := <-signals; !ok {
			return
		}
		if a.options.Grace > 0 {
			a.log.Linef(report.Yellow, "interrupted; steps under way have %s to finish. Interrupt again to abandon them", a.options.Grace)
		}
		cancel()
		if _, ok := <-signals; ok {
			close(force)
		}
	}()
	return ctx, func() {
		signal.Stop(signals)
		close(signals)
		cancel()
	}
}
