package forge

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/truce-iac/truce/internal/mask"
)

// GitHub drops a step's whole summary if it is larger.
const longestSummary = 1 << 20

// OnActions reports whether the job has step summaries, outputs and annotations.
func (j *Job) OnActions() bool { return j.onActions }

// Summarise adds to the step summary, in the room that earlier commands of the step have left.
func (j *Job) Summarise(body func(budget int) string) error {
	path, budget := j.getenv("GITHUB_STEP_SUMMARY"), longestSummary-1
	if info, err := os.Stat(path); err == nil {
		budget -= int(info.Size())
	}
	text := body(budget)
	if len(text) > budget {
		return errors.New("the step summary is full; run truce in a step of its own")
	}
	return appendTo(path, "\n"+text)
}

// Output is one of a step's outputs.
type Output struct{ Name, Value string }

// SetOutputs sets the step's outputs, each on one line.
func (j *Job) SetOutputs(outputs []Output) error {
	var text strings.Builder
	for _, output := range outputs {
		text.WriteString(output.Name + "=" + mask.Line(output.Value) + "\n")
	}
	return appendTo(j.getenv("GITHUB_OUTPUT"), text.String())
}

func appendTo(path, text string) error {
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

// Annotation is a message on the run's page and, if it has a file, in the pull request's diff.
type Annotation struct {
	Warning bool
	// File is relative to the repository's root, with forward slashes.
	File    string
	Line    int
	Message string
}

var propertyEscapes = strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")

// Write prints the annotation as a workflow command. The runner reads those from standard error too.
func (a Annotation) Write(log io.Writer) {
	command := "error"
	if a.Warning {
		command = "warning"
	}
	command += " title=Truce"
	if a.File != "" {
		command += ",file=" + propertyEscapes.Replace(mask.Line(a.File))
		if a.Line > 0 {
			command += fmt.Sprintf(",line=%d", a.Line)
		}
	}
	lines := strings.Split(a.Message, "\n")
	for i, line := range lines {
		lines[i] = strings.ReplaceAll(mask.Line(line), "%", "%25")
	}
	_, _ = fmt.Fprintf(log, "::%s::%s\n", command, strings.Join(lines, "%0A"))
}
