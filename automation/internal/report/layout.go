package report

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/truce-iac/truce/internal/mask"
)

const (
	// One huge value must not take the room of many changes.
	longestText = 1000
	fenceWidth  = 90
)

var plainURL = regexp.MustCompile(`^https?://[\w.:/~%-]{1,500}$`)

// clip makes text one line of bounded length.
func clip(text string) string {
	text = mask.Line(text)
	if len(text) <= longestText {
		return text
	}
	start := strings.ToValidUTF8(text[:longestText], "")
	return fmt.Sprintf("%s… (%d bytes cut)", start, len(text)-len(start))
}

// code returns a code span that text cannot close.
func code(text string) string {
	text = clip(text)
	if strings.TrimSpace(text) == "" {
		return "(empty)"
	}
	ticks := "`"
	for strings.Contains(text, ticks) {
		ticks += "`"
	}
	if len(ticks) > 1 || text[0] == ' ' {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

// diffLine returns a line for a fenced block. With a sign in front, text can neither close the fence nor
// be a GitLab quick action.
func diffLine(sign, text string) string { return sign + " " + clip(text) }

// wrapped is diffLine broken at spaces. A fenced block does not wrap, and an error ends with what to do.
func wrapped(sign, text string) []string {
	var lines []string
	line := ""
	for word := range strings.SplitAfterSeq(clip(text), " ") {
		if len(line)+len(word) > fenceWidth && strings.TrimSpace(line) != "" {
			lines, line = append(lines, sign+" "+strings.TrimRight(line, " ")), "  "
		}
		line += word
	}
	return append(lines, sign+" "+line)
}

// section is a part of a Markdown report that can be cut short at any line.
type section struct {
	title, noun, footer string
	// urgent sections get their room first.
	urgent       bool
	fenced       bool
	folded, open bool

	lines []string
	// ends holds, for each item, the number of lines up to its last.
	ends  []int
	shown int
}

func (s *section) add(item ...string) {
	s.lines = append(s.lines, item...)
	s.ends = append(s.ends, len(s.lines))
}

func (s *section) String() string {
	if len(s.lines) == 0 {
		return ""
	}
	var blocks []string
	switch {
	case s.folded && s.open:
		blocks = append(blocks, fmt.Sprintf("<details open><summary>%s (%d)</summary>", s.title, len(s.ends)))
	case s.folded:
		blocks = append(blocks, fmt.Sprintf("<details><summary>%s (%d)</summary>", s.title, len(s.ends)))
	case s.title != "":
		blocks = append(blocks, "#### "+s.title)
	}
	if body := strings.Join(s.lines[:s.shown], "\n"); body != "" && s.fenced {
		blocks = append(blocks, "```diff\n"+body+"\n```")
	} else if body != "" {
		blocks = append(blocks, body)
	}
	if s.footer != "" {
		blocks = append(blocks, s.footer)
	}
	if s.folded {
		blocks = append(blocks, "</details>")
	}
	cut := 0
	for _, end := range s.ends {
		if end > s.shown {
			cut++
		}
	}
	if cut > 0 {
		blocks = append(blocks, fmt.Sprintf("_Cut to fit: %d of %d %s are not shown in full. The job log has them all._", cut, len(s.ends), s.noun))
	}
	return "\n" + strings.Join(blocks, "\n\n") + "\n"
}

// fit writes as many lines of the sections as the budget holds. Sections of equal urgency take turns, so
// that a long one cannot push out a short one.
func fit(budget int, sections ...*section) string {
	for _, s := range sections {
		budget -= len(s.String()) + len("\n```diff\n```\n")
	}
	for _, urgent := range []bool{true, false} {
		for grew := true; grew; {
			grew = false
			for _, s := range sections {
				if s.urgent == urgent && s.shown < len(s.lines) && len(s.lines[s.shown]) < budget {
					budget -= len(s.lines[s.shown]) + 1
					s.shown, grew = s.shown+1, true
				}
			}
		}
	}
	var text strings.Builder
	for _, s := range sections {
		text.WriteString(s.String())
	}
	return text.String()
}
