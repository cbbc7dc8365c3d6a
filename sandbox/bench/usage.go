package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

const (
	sampleInterval = 200 * time.Millisecond
	ticksPerSecond = 100
)

// usage is what a command and its descendants consumed, as far as sampling saw.
type usage struct {
	OwnMB  int `json:"ownPeakMB"`
	TreeMB int `json:"treePeakMB"`
	// CPU is in seconds: for the command itself, for Pulumi's engine under it, and for the plugins.
	CPU map[string]float64 `json:"cpuSeconds"`
}

type processSample struct {
	role  string
	ticks float64
}

// sample watches a process tree until the returned function is called.
func sample(root int) func() usage {
	stop, result := make(chan struct{}), make(chan usage)
	go func() {
		u, seen := usage{CPU: map[string]float64{}}, map[int]processSample{}
		for pause := 10 * time.Millisecond; ; pause = min(2*pause, sampleInterval) {
			select {
			case <-time.After(pause):
				own, tree := visit(root, root, seen)
				u.OwnMB, u.TreeMB = max(u.OwnMB, own), max(u.TreeMB, tree)
			case <-stop:
				for _, s := range seen {
					u.CPU[s.role] += s.ticks / ticksPerSecond
				}
				result <- u
				return
			}
		}
	}()
	return func() usage { close(stop); return <-result }
}

// visit returns the resident megabytes of a process, and of it with its descendants.
func visit(pid, root int, seen map[int]processSample) (own, tree int) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	name, rest, _ := strings.Cut(string(stat), ") ")
	fields := strings.Fields(rest)
	if len(fields) < 22 {
		return 0, 0
	}
	number := func(i int) float64 { return must(strconv.ParseFloat(fields[i], 64)) }
	role := "plugins"
	if strings.HasSuffix(name, "(pulumi") {
		role = "engine"
	} else if pid == root || strings.HasSuffix(name, "(plain") {
		role = "own"
	}
	seen[pid], own = processSample{role, number(11) + number(12)}, int(number(21))*os.Getpagesize()>>20
	tree = own
	for _, list := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))) {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			_, below := visit(must(strconv.Atoi(child)), root, seen)
			tree += below
		}
	}
	return own, tree
}

// countingProxy stands before the Docker daemon, for every tool alike.
type countingProxy struct {
	host  string
	calls atomic.Int64
}

func startProxy(dir string) *countingProxy {
	socket, daemon := filepath.Join(dir, "docker.sock"), strings.TrimPrefix(os.Getenv("DOCKER_HOST"), "unix://")
	p := &countingProxy{host: "unix://" + socket}
	proxy := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			p.calls.Add(1)
			r.Out.URL.Scheme, r.Out.URL.Host = "http", "docker"
		},
		Transport: &http.Transport{MaxIdleConnsPerHost: 100, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return (&net.Dialer{}).DialContext(ctx, "unix", daemon)
		}},
	}
	listener := must(net.Listen("unix", socket))
	go func() { check(http.Serve(listener, proxy)) }()
	return p
}
