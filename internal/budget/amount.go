// Package budget is the arithmetic of spending limits, shared by the hub and the work loop.
//
// Before an agent starts, its run is given a share of what is left, and the agent is capped
// at that. The shares of live runs never add up to more than is left, so runs in parallel
// cannot pass the budget between them. The package keeps no state and does no I/O.
package budget

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

// An Amount is money and tokens: spent, or allowed. In a budget or a share, zero sets no limit.
type Amount struct {
	USD float64 `json:"usd,omitempty"`
	// Tokens counts all that a model read and wrote, cached or not.
	Tokens int64 `json:"tokens,omitempty"`
}

// The most that an amount can hold, which leaves sums exact.
const (
	maxUSD    = 1e6
	maxTokens = 1e13
)

// micro is how many parts a dollar is counted in, so that sums do not depend on their order.
const micro = 1e6

func round(usd float64) float64 { return math.Round(usd*micro) / micro }

// IsZero reports whether a holds neither money nor tokens.
func (a Amount) IsZero() bool { return a == Amount{} }

// Check refuses an amount that nothing could cost.
func (a Amount) Check() error {
	switch {
	case !(a.USD >= 0 && a.USD <= maxUSD): // NaN too
		return errors.New("dollars must be between 0 and a million")
	case a.Tokens < 0 || a.Tokens > maxTokens:
		return errors.New("tokens must be between 0 and ten trillion")
	}
	return nil
}

// Plus returns a + b.
func (a Amount) Plus(b Amount) Amount {
	return Amount{round(round(a.USD) + round(b.USD)), a.Tokens + b.Tokens}
}

// Minus returns a - b, or zero where that is less.
func (a Amount) Minus(b Amount) Amount {
	return Amount{max(round(round(a.USD)-round(b.USD)), 0), max(a.Tokens-b.Tokens, 0)}
}

// Max returns the greater of each measure.
func (a Amount) Max(b Amount) Amount { return Amount{max(a.USD, b.USD), max(a.Tokens, b.Tokens)} }

// Reaches reports whether a is at or past any limit that the budget or share sets.
func (a Amount) Reaches(limit Amount) bool {
	return limit.USD > 0 && round(a.USD) >= round(limit.USD) || limit.Tokens > 0 && a.Tokens >= limit.Tokens
}

// String returns, say, "$1.20, 53,000 tokens", without a measure that is zero.
func (a Amount) String() string {
	var parts []string
	if a.USD > 0 || a.Tokens == 0 {
		parts = append(parts, dollars(a.USD))
	}
	if a.Tokens > 0 {
		parts = append(parts, thousands(a.Tokens)+" tokens")
	}
	return strings.Join(parts, ", ")
}

func dollars(usd float64) string {
	if usd > 0 && usd < 0.01 {
		return "$" + strconv.FormatFloat(round(usd), 'f', -1, 64)
	}
	return "$" + strconv.FormatFloat(usd, 'f', 2, 64)
}

func thousands(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}
