package harness

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Tiers are the names by which a job asks for a model of any provider.
var Tiers = []string{"fast", "standard", "strong", "strongest"}

// CheckTiers returns an error if models has a key that is not one of [Tiers].
func CheckTiers(models map[string]string) error {
	for _, tier := range slices.Sorted(maps.Keys(models)) {
		if !slices.Contains(Tiers, tier) {
			return fmt.Errorf("models has %q; the tiers are %s", tier, strings.Join(Tiers, ", "))
		}
	}
	return nil
}

var claudeTiers = map[string]string{"fast": "haiku", "standard": "sonnet", "strong": "opus", "strongest": "opus"}

// WithModels returns the integration with a machine's tiers, which are
// listed by integration or by adapter, wherever it has none of its own.
func (in Integration) WithModels(machine map[string]map[string]string) Integration {
	models := map[string]string{}
	for _, tiers := range []map[string]string{machine[in.Adapter], machine[in.Name], in.Models} {
		maps.Copy(models, tiers)
	}
	in.Models = models
	return in
}

// model returns the name to give the agent, or "" for its own default.
func (in Integration) model(wanted string) string {
	switch wanted = cmp.Or(wanted, in.Model); {
	case !slices.Contains(Tiers, wanted):
		return wanted
	case in.Adapter == Claude:
		return cmp.Or(in.Models[wanted], claudeTiers[wanted])
	}
	return in.Models[wanted]
}
