package cli

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/truce-iac/truce/automation"
	"github.com/truce-iac/truce/internal/mask"
)

const (
	mostLiveLines = 10
	frameInterval = 150 * time.Millisecond
)

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// progress shows events: on a terminal as one redrawn line for each subject, elsewhere as plain lines.
type progress struct {
	out   io.Writer
	live  bool
	began time.Time

	mu    sync.Mutex
	rows  []row
	drawn int
	ticks *time.Ticker
}

type row struct{ subject, text string }

func newProgress(out io.Writer) *progress {
	return &progress{out: out, live: isTerminal(out) && os.Getenv("TERM") != "dumb" && os.Getenv("CI") == "", began: time.Now()}
}

func (p *progress) show(e automation.Event, nameStack bool) {
	subject := ""
	if nameStack && e.Stack != "" {
		subject = "[" + e.Stack + "] "
	}
	if e.Subject != "" {
		subject += e.Subject + ": "
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	// A cause stays on the screen, as do ECS's events and a program's own output.
	if !p.live || strings.HasPrefix(e.Text, "cause: ") || strings.HasPrefix(e.Text, "(service ") || strings.Contains(e.Text, "\n") {
		p.erase()
		for line := range strings.Lines(e.Text) {
			_, _ = fmt.Fprintln(p.out, mask.Line(subject+strings.TrimRight(line, "\n")))
		}
		return
	}
	p.rows = slices.DeleteFunc(p.rows, func(r row) bool { return r.subject == "" })
	if at := slices.IndexFunc(p.rows, func(r row) bool { return r.subject == subject }); at >= 0 {
		p.rows[at].text = e.Text
	} else {
		p.rows = append(p.rows, row{subject, e.Text})
	}
	if p.ticks == nil {
		p.ticks = time.NewTicker(frameInterval)
		go func() {
			for range p.ticks.C {
				p.draw()
			}
		}()
	}
}

func (p *progress) draw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	width, _, err := term.GetSize(int(p.out.(*os.File).Fd()))
	if err != nil || width < 20 {
		width = 80
	}
	elapsed := time.Since(p.began)
	for _, r := range p.rows[max(0, len(p.rows)-mostLiveLines):] {
		line := []rune(fmt.Sprintf("%c %3.0fs %s", spinner[int(elapsed/frameInterval)%len(spinner)], elapsed.Seconds(), mask.Line(r.subject+r.text)))
		_, _ = fmt.Fprintln(p.out, string(line[:min(len(line), width-1)]))
		p.drawn++
	}
}

func (p *progress) erase() {
	if p.drawn > 0 {
		_, _ = fmt.Fprintf(p.out, "\x1b[%dA\x1b[J", p.drawn)
		p.drawn = 0
	}
}

// stop clears the live lines until the next event.
func (p *progress) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	p.rows = nil
}

// above returns a writer that first clears the live lines, so that they never overwrite a report or a question.
func (p *progress) above(w io.Writer) io.Writer { return aboveProgress{p, w} }

type aboveProgress struct {
	progress *progress
	io.Writer
}

func (w aboveProgress) Write(data []byte) (int, error) {
	w.progress.mu.Lock()
	defer w.progress.mu.Unlock()
	w.progress.erase()
	w.progress.rows = nil
	return w.Writer.Write(data)
}
