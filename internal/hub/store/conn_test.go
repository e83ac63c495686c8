package store

import (
	"testing"

	"owenwork/internal/hub/store/storetest"
)

func TestParametersBindByNumberInAnyOrder(t *testing.T) {
	storetest.Each(t, func(t *testing.T, empty func() string) {
		update(t, open(t, empty()), func(tx *Tx) error {
			got := column[string](tx, `SELECT CAST($2 AS TEXT) || CAST($1 AS TEXT) || CAST($2 AS TEXT)`, "a", "b")
			if len(got) != 1 || got[0] != "bab" {
				t.Errorf("got %q, want bab", got)
			}
			return nil
		})
	})
}
