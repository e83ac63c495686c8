package workflow

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"
)

// Timeout returns the timeout in a step's spec, or 0 if it has none. It may be
// a number of seconds (90, 1.5, "90") or a duration ("10m", "1h30m").
func Timeout(spec json.RawMessage) (time.Duration, error) { return specDuration(spec, "timeout") }

// IdleTimeout is [Timeout] for spec.idleTimeout, the time for which an agent may print nothing.
func IdleTimeout(spec json.RawMessage) (time.Duration, error) {
	return specDuration(spec, "idleTimeout")
}

func specDuration(spec json.RawMessage, key string) (time.Duration, error) {
	var fields map[string]json.RawMessage
	if len(spec) > 0 && json.Unmarshal(spec, &fields) != nil {
		return 0, errors.New("spec must be a JSON object")
	}
	raw, ok := fields[key]
	if !ok {
		return 0, nil
	}
	var text string
	if json.Unmarshal(raw, &text) != nil {
		text = string(raw)
	}
	if seconds, err := strconv.ParseFloat(text, 64); err == nil {
		if ns := math.Round(seconds * float64(time.Second)); ns > 0 && ns < math.MaxInt64 {
			return time.Duration(ns), nil
		}
	} else if d, err := time.ParseDuration(text); err == nil && d > 0 {
		return d, nil
	}
	return 0, fmt.Errorf("spec.%s must be a positive number of seconds or a duration such as 10m or 1h30m, not %.40s", key, raw)
}
