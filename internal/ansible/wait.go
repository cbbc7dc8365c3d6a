package ansible

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/optional"
	livefleet "github.com/truce-iac/truce/internal/platform/fleet"
	"github.com/truce-iac/truce/internal/rollout"
	"github.com/truce-iac/truce/internal/units"
)

const (
	defaultWait   = 10 * time.Minute
	probeTimeout  = 5 * time.Second
	probesAtOnce  = 200
	longestBanner = 8 << 10
)

// ErrNotReady is in the error of a wait that met its deadline.
var ErrNotReady = errors.New("not ready")

// waiter is a wait across its reads.
type waiter struct {
	Source
	last snapshot
	// probed holds each host's last answer by ID: "" for a banner, or else why not.
	probed  map[string]string
	unready []string
}

// Wait returns the hosts once every fleet is complete and every host has sent an SSH banner.
func (s Source) Wait(ctx context.Context, show func(string)) (Inventory, error) {
	timeout := cmp.Or(s.SSH.Timeout, defaultWait)
	if len(s.Groups) > 0 {
		timeout = slices.Max(list.Map[[]time.Duration](s.Groups, func(g Group) time.Duration { return cmp.Or(s.SSH.Timeout, g.SSH.Timeout, defaultWait) }))
	}
	w := &waiter{Source: s, probed: map[string]string{}}
	verdict, err := rollout.Watch{Observe: w.observe, Show: show, Interval: livefleet.PollInterval, Timeout: timeout}.Run(ctx)
	if err != nil {
		return Inventory{}, err
	}
	if verdict.Outcome == rollout.Healthy {
		return w.last.Inventory, nil
	}
	lines := append([]string{verdict.Progress}, livefleet.Abridge(w.unready, mostNamed)...)
	for _, fleet := range w.last.fleets {
		if fleet.Name != "" && !fleet.Complete() {
			// Only more evidence, which a caller may not be allowed to read.
			activities, _ := s.Client.Activities(ctx, fleet.Name)
			lines = append(lines, livefleet.DescribeActivities(activities)...)
		}
	}
	return Inventory{}, fmt.Errorf("%w after %s: %s", ErrNotReady, units.ShortDuration(timeout), strings.Join(lines, "\n  "))
}

func (w *waiter) observe(ctx context.Context) (rollout.Verdict, error) {
	now, err := w.read(ctx)
	if err != nil {
		return rollout.Verdict{}, err
	}
	w.probe(ctx, now.Hosts)
	w.last, w.unready = now, slices.Clone(now.addressless)
	if len(now.fleets) == 0 {
		w.unready = append(w.unready, w.noMatch())
	}
	wanted, ready := len(now.Hosts)+len(now.addressless), 0
	for _, fleet := range now.fleets {
		if !fleet.Complete() {
			wanted += fleet.Desired - len(fleet.Serving())
			w.unready = slices.Concat(w.unready, []string{cmp.Or(fleet.Name, "the rest") + " has " + fleet.Progress()}, fleet.Stragglers())
		}
	}
	for _, h := range now.Hosts {
		if why := w.probed[h.ID]; why != "" {
			w.unready = append(w.unready, h.ID+" "+why)
		} else {
			ready++
		}
	}
	if len(w.unready) == 0 {
		w.unready = now.unlisted
	}
	verdict := rollout.Verdict{Outcome: rollout.Waiting, Progress: fmt.Sprintf("%d of %d hosts ready", ready, wanted)}
	if len(w.unready) == 0 {
		verdict.Outcome = rollout.Healthy
	}
	return verdict, nil
}

// probe asks the hosts that have not answered yet.
func (w *waiter) probe(ctx context.Context, hosts []Host) {
	answers := make([]string, len(hosts))
	var probes errgroup.Group
	probes.SetLimit(probesAtOnce)
	for n, h := range hosts {
		earlier, asked := w.probed[h.ID]
		if asked && earlier == "" || !optional.Or(h.SSH.Probe, true) {
			continue
		}
		probes.Go(func() error {
			endpoint := net.JoinHostPort(h.address(), strconv.Itoa(cmp.Or(h.SSH.Port, 22)))
			if err := banner(ctx, endpoint); err != nil {
				answers[n] = fmt.Sprintf("at %s: %v", endpoint, err)
				if deadline, _ := ctx.Deadline(); !time.Now().Before(deadline) {
					// A probe that was cut short says less than the one before it.
					answers[n] = cmp.Or(earlier, answers[n])
				}
			}
			return nil
		})
	}
	_ = probes.Wait()
	for n, h := range hosts {
		w.probed[h.ID] = answers[n]
	}
}

func banner(ctx context.Context, endpoint string) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	conn, err := (&net.Dialer{}).DialContext(ctx, "tcp", endpoint)
	if refused, ok := errors.AsType[*os.SyscallError](err); ok {
		return refused.Err
	} else if failed, ok := errors.AsType[net.Error](err); ok && failed.Timeout() {
		return errors.New("no answer; check the security groups and the route from here")
	} else if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	// A server may send other lines first (RFC 4253, section 4.2).
	for lines := bufio.NewScanner(io.LimitReader(conn, longestBanner)); lines.Scan(); {
		if strings.HasPrefix(lines.Text(), "SSH-") {
			return nil
		}
	}
	return errors.New("the port is open, but sent no SSH banner")
}
