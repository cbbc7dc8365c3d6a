// Package schedule checks and reads the schedule expressions that AWS's services share.
package schedule

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a CI image may have no zones
)

var (
	expression = regexp.MustCompile(`^(cron|rate|at)\((.*)\)$`)
	rate       = regexp.MustCompile(`^(1 (minute|hour|day)|([2-9]|[1-9]\d+) (minutes|hours|days))$`)
)

const atLayout = "2006-01-02T15:04:05"

// cronField is one of the six. special matches its forms with L, W and #.
type cronField struct {
	name        string
	least, most int
	names       []string
	special     *regexp.Regexp
}

var cronFields = []cronField{
	{name: "minute", most: 59},
	{name: "hour", most: 23},
	{name: "day of the month", least: 1, most: 31, special: regexp.MustCompile(`^(\?|LW?|([1-9]|[12]\d|3[01])W)$`)},
	{name: "month", least: 1, most: 12, names: strings.Fields("JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC")},
	{name: "day of the week", least: 1, most: 7, names: strings.Fields("SUN MON TUE WED THU FRI SAT"), special: regexp.MustCompile(`^(\?|L|([1-7]|SUN|MON|TUE|WED|THU|FRI|SAT)(L|#[1-5]))$`)},
	{name: "year", least: 1970, most: 2199},
}

// Check says why AWS would refuse an expression.
func Check(text string) error {
	m := expression.FindStringSubmatch(text)
	switch {
	case m == nil:
		return fmt.Errorf("%q is not a schedule; write cron(0 8 ? * MON-FRI *), rate(2 hours) or at(2030-01-31T08:00:00)", text)
	case m[1] == "cron":
		return checkCron(strings.Fields(strings.ToUpper(m[2])))
	case m[1] == "rate" && !rate.MatchString(m[2]):
		return fmt.Errorf("%q is not a rate; write it like rate(1 hour) or rate(15 minutes)", text)
	case m[1] == "at":
		if _, err := time.Parse(atLayout, m[2]); err != nil {
			return fmt.Errorf("%q is not a time; write it like at(2030-01-31T08:00:00)", text)
		}
	}
	return nil
}

func checkCron(fields []string) error {
	if len(fields) != len(cronFields) {
		return fmt.Errorf("has %d fields, and AWS's cron has six: minute, hour, day of the month, month, day of the week and year; write it like cron(0 8 ? * MON-FRI *)", len(fields))
	}
	for i, f := range cronFields {
		if !f.accepts(fields[i]) {
			return fmt.Errorf("%q is no %s; use *, or values from %d to %d in lists, ranges and steps", fields[i], f.name, f.least, f.most)
		}
	}
	if (fields[2] == "?") == (fields[4] == "?") {
		return errors.New("must have ? as either the day of the month or the day of the week; write it like cron(0 8 * * ? *)")
	}
	return nil
}

func (f cronField) accepts(text string) bool {
	if f.special != nil && f.special.MatchString(text) {
		return true
	}
	isValue := func(text string) bool {
		number, err := strconv.Atoi(text)
		return slices.Contains(f.names, text) || err == nil && f.least <= number && number <= f.most
	}
	for item := range strings.SplitSeq(text, ",") {
		span, step, stepped := strings.Cut(item, "/")
		first, last, isRange := strings.Cut(span, "-")
		if size, err := strconv.Atoi(step); stepped && (err != nil || size < 1) {
			return false
		}
		if span != "*" && (!isValue(first) || isRange && !isValue(last)) {
			return false
		}
	}
	return true
}

// CheckZone takes an IANA name, or "" for UTC.
func CheckZone(name string) error {
	if _, err := time.LoadLocation(name); err != nil || name == "Local" {
		return fmt.Errorf("%q is not a time zone; write an IANA name such as Europe/Lisbon", name)
	}
	return nil
}
