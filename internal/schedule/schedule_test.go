package schedule

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestExpressions(t *testing.T) {
	for _, valid := range []string{
		"cron(0 8 ? * MON-FRI *)", "cron(0/15 * * * ? *)", "cron(5,35 14 * * ? 2030)", "cron(15 10 ? * 6L *)", "cron(0 9 ? jan-mar 2#1 *)", "cron(0 0 L * ? *)",
		"cron(0 0 3W * ? *)", "rate(1 hour)", "rate(15 minutes)", "at(2030-01-31T08:00:00)",
	} {
		assert.NoError(t, Check(valid), valid)
	}
	for invalid, problem := range map[string]string{
		"0 8 * * *":               "is not a schedule",
		"cron(0 8 * * * *)":       "must have ?",
		"cron(0 8 ? * ? *)":       "must have ?",
		"cron(0 24 * * ? *)":      "is no hour",
		"cron(0 8 ? * 0 *)":       "is no day of the week",
		"cron(0 8 ? * FOO#1 *)":   "is no day of the week",
		"cron(*/0 8 * * ? *)":     "is no minute",
		"rate(1 hours)":           "is not a rate",
		"rate(0 minutes)":         "is not a rate",
		"at(2030-02-30T08:00:00)": "is not a time",
	} {
		assert.ErrorContains(t, Check(invalid), problem, invalid)
	}
}
