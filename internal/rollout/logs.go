package rollout

import (
	"strings"
	"time"
)

// Limits on the log that a report quotes. A verdict is not held up for long by its evidence.
const (
	LogLines        = 5
	EvidenceTimeout = 3 * time.Second
	longestLogLine  = 400
)

// LastLines returns the end of a log. Mask it first: a secret that is cut short is no longer recognised.
func LastLines(log string) []string {
	var lines []string
	for line := range strings.Lines(log) {
		if line = strings.TrimRight(line, "\r\n "); len(line) > longestLogLine {
			line = strings.ToValidUTF8(line[:longestLogLine], "") + "..."
		}
		if line != "" {
			lines = append(lines, line)
		}
	}
	return lines[max(0, len(lines)-LogLines):]
}
