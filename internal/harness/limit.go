package harness

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A LimitError says that the provider will take no more for now. It is no fault of the work, so it should cost no attempt.
type LimitError struct {
	// ResetAt is zero if the provider did not say when the limit lifts.
	ResetAt time.Time
	Notice  string
}

func (e *LimitError) Error() string { return "the provider's limit was reached: " + e.Notice }

// Providers announce limits in prose, and each in its own way.
const (
	noticePattern = `(?i)\b(usage|rate|session|weekly|daily|hour) limit (has been |was )?(reached|exceeded)|\b(hit|reached) your (\S+ ){0,2}limit` +
		`|\bout of (extra )?usage|\bquota exceeded|\bexhausted your (\S+ )?(quota|capacity)|RESOURCE_EXHAUSTED|(rate_limit|overloaded)_error|usage_limit_reached` +
		`|\b(status|error|code)\W{1,3}(429|529)\b|\btoo many requests|\bis at capacity|\bexperiencing high demand`
	resetWords   = `(?i)\b(?:resets?|again|retry)`
	epochPattern = `(?:\||(?i:resets?[ _]?at)\W{1,3})(\d{10})\b`
	stampPattern = resetWords + `\D{1,12}(\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d))`
	delayPattern = resetWords + ` (?:in|after) ((?:[\d.]+ ?[a-z]+[, ]*(?:and )?)+)`
	clockPattern = resetWords + `(?: at| on)? (?:([a-z]{3})[a-z]* (\d\d?)(?:st|nd|rd|th)?,?(?: \d{4})?(?: at)? )?(\d\d?)(?::(\d\d))? ?([ap]m)(?: \(([\w/+-]+)\))?`
)

// find compiles its pattern each time, since that is seldom and every start of the program would otherwise pay.
func find(pattern, text string) []string { return regexp.MustCompile(pattern).FindStringSubmatch(text) }

// limitIn returns the limit that an agent's last words announce, or nil.
func limitIn(text string, now time.Time) *LimitError {
	if find(noticePattern, text) == nil {
		return nil
	}
	return &LimitError{ResetAt: resetIn(text, now), Notice: brief(text)}
}

// resetIn returns the time that a notice names, or zero. One that has passed is of no use.
func resetIn(text string, now time.Time) (reset time.Time) {
	if m := find(epochPattern, text); m != nil {
		reset = time.Unix(int64(number(m[1])), 0)
	} else if m := find(stampPattern, text); m != nil {
		reset, _ = time.Parse(time.RFC3339, m[1])
	} else if m := find(delayPattern, text); m != nil {
		reset = now.Add(delay(m[1]))
	} else if m := find(clockPattern, text); m != nil {
		reset = nextClock(m, now)
	}
	if !reset.After(now) {
		return time.Time{}
	}
	return reset
}

// delay reads words such as "2 hours 5 minutes" or "1m30.5s".
func delay(words string) (total time.Duration) {
	units := map[string]time.Duration{"ms": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour}
	for _, m := range regexp.MustCompile(`([\d.]+) ?(ms|[smhd])`).FindAllStringSubmatch(strings.ToLower(words), -1) {
		n, _ := strconv.ParseFloat(m[1], 64)
		total += time.Duration(n * float64(units[m[2]]))
	}
	return total
}

// nextClock returns the end of the next minute that a match of clockPattern can mean.
func nextClock(m []string, now time.Time) time.Time {
	if zone, err := time.LoadLocation(m[6]); err == nil && m[6] != "" {
		now = now.In(zone)
	}
	hour := number(m[3]) % 12
	if strings.EqualFold(m[5], "pm") {
		hour += 12
	}
	year, month, day := now.Date()
	years, days := 0, 1
	if named, err := time.Parse("Jan", m[1]); err == nil {
		month, day, years, days = named.Month(), number(m[2]), 1, 0
	}
	at := time.Date(year, month, day, hour, number(m[4])+1, 0, 0, now.Location())
	// A time that has only just passed means that the limit is slow to lift, not that it lasts another day.
	if now.Sub(at) > time.Hour {
		at = at.AddDate(years, 0, days)
	}
	return at
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits) // none is zero
	return n
}
