package engine

import "math/bits"

// A bitset is a set of element indexes that can be walked in order.
type bitset struct {
	words []uint64
	// low is no higher than the first word with a bit, so that work which
	// proceeds in index order never passes over what it has finished.
	low int
}

func (b *bitset) put(i int, member bool) {
	word := i / 64
	if member {
		for len(b.words) <= word {
			b.words = append(b.words, 0)
		}
		b.words[word] |= 1 << (i % 64)
		b.low = min(b.low, word)
	} else if word < len(b.words) {
		b.words[word] &^= 1 << (i % 64)
	}
}

// next returns the least member that is at least i, or -1.
func (b *bitset) next(i int) int {
	for b.low < len(b.words) && b.words[b.low] == 0 {
		b.low++
	}
	for i = max(i, b.low*64); i/64 < len(b.words); i = (i/64 + 1) * 64 {
		if rest := b.words[i/64] >> (i % 64); rest != 0 {
			return i + bits.TrailingZeros64(rest)
		}
	}
	return -1
}
