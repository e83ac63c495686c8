package budget

import "time"

// A provider's limit is no fault of the work, so the hub and the work loop both wait it out.
const (
	// LimitReset is how long a limit is taken to last when the provider does not say.
	LimitReset = 15 * time.Minute
	// LimitPatience is the longest wait for a provider. After it a person is asked.
	LimitPatience = 24 * time.Hour
)
