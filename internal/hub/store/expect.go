package store

// Expect says what a transaction's function will ask for, so that all those of a batch can ask together.
type Expect struct {
	Flows []string
	// Tag is for [Tx.Tagged], and Request for [Tx.ClaimedBy].
	Tag, Request string
	// Offers is how many it may take.
	Offers int
}

// A lookup finds flows by a name that a client chose. That is nearly always new, and so finds none.
type lookup struct {
	kind string
	// inUse selects the names that are in use, once a comparison is added.
	inUse string
}

var (
	byTag     = lookup{"tag ", `SELECT tag FROM instances WHERE tag `}
	byRequest = lookup{"request ", `SELECT request FROM runs WHERE request `}
)

// expect locks and reads what the jobs are known to need. SQLite has no round trips to save.
func (tx *Tx) expect(all ...Expect) {
	var flows, tags, requests []string
	for _, e := range all {
		tx.wanted += e.Offers
		flows = append(flows, e.Flows...)
		if e.Tag != "" {
			tags = append(tags, Key(e.Tag))
		}
		if e.Request != "" {
			requests = append(requests, e.Request)
		}
	}
	if tx.store.dialect.among != "" {
		tx.expectFlows(flows)
		tx.findUnused(byTag, tags)
		tx.findUnused(byRequest, requests)
		tx.flush()
	}
}

func (tx *Tx) findUnused(by lookup, names []string) {
	if len(names) == 0 {
		return
	}
	locks := make([]string, len(names))
	for i, name := range names {
		locks[i] = by.kind + name
		tx.unused[locks[i]] = true
	}
	tx.lock(locks...)
	var name string
	tx.send(by.inUse+tx.store.dialect.among, []any{names}, []any{&name}, func() { tx.markUsed(by, name) })
}

// mayBeUsed locks a name, and reports whether it is worth looking up.
func (tx *Tx) mayBeUsed(by lookup, name string) bool {
	if tx.unused[by.kind+name] {
		return false
	}
	tx.lock(by.kind + name)
	return true
}

func (tx *Tx) markUsed(by lookup, name string) { delete(tx.unused, by.kind+name) }
