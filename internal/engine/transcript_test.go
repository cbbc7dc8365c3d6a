package engine

import (
	"errors"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/auto/events"
	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/stretchr/testify/assert"
)

func TestAStreamIsCompleteOnlyWithEveryEventAndTheSummary(t *testing.T) {
	event := func(n int) events.EngineEvent {
		return events.EngineEvent{EngineEvent: apitype.EngineEvent{Sequence: n}}
	}
	summary, garbled := event(2), event(1)
	summary.SummaryEvent, garbled.DiagnosticEvent = &apitype.SummaryEvent{}, &apitype.DiagnosticEvent{Message: "truce-note ???"}
	for name, stream := range map[string][]events.EngineEvent{
		"whole": {event(0), event(1), summary}, "empty": nil, "cut short": {event(0), event(1)}, "with a gap": {event(0), summary},
		"with a read error": {event(0), event(1), {Error: errors.New("reset")}, summary}, "with a damaged note": {event(0), garbled, summary},
	} {
		transcript := newTranscript(Request{})
		for _, e := range stream {
			transcript.add(e)
		}
		assert.Equal(t, name == "whole", transcript.lostNoEvent(), name)
	}
}
