package store

import (
	"fmt"
	"testing"

	"owenwork/internal/hub/store/storetest"
)

func TestATransactionSeesItsOwnChangesToWhatItHasRead(t *testing.T) {
	storetest.Each(t, func(t *testing.T, empty func() string) {
		update(t, open(t, empty()), func(tx *Tx) error {
			tx.expect(Expect{Tag: "tag", Offers: 10})
			kept := Queue{Runner: "1st", Pool: "default", Kind: "agent"}
			want := func(want string) {
				t.Helper()
				var got []string
				for _, queue := range tx.ReadyQueuesFor("", kept.Runner) {
					for _, offer := range tx.Offers("", queue, 2) {
						got = append(got, offer.Flow)
					}
				}
				if fmt.Sprint(got) != want {
					t.Errorf("on offer: %v, want %s", got, want)
				}
			}
			tx.Keep(oneStep())
			add := func(id string, queue Queue) *Flow {
				f, err := tx.Start(Start{ID: id, Tag: "tag", Def: oneStep()})
				if err != nil {
					panic(err)
				}
				tx.Offer(f, "s", []Queue{queue}, tx.Now)
				return f
			}

			want("[]")
			a := add("a", anyone)
			want("[a]")
			if got := tx.Tagged("tag", false); got != "a" {
				t.Errorf("the tag finds %q", got)
			}
			b, _ := add("b", anyone), add("c", anyone)
			want("[a b]")
			tx.Withdraw(a, "s")
			want("[b c]")
			add("d", kept)
			want("[b c d]")
			tx.WithdrawAll(b)
			want("[c d]")
			return nil
		})
	})
}
