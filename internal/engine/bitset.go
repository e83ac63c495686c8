package engine

import "math/bits"

// A bitset is a set of element indexes that can be walked in order.
type bitset struct {
	words []uint64
	size  int
	// low is no higher than the first word with a bit, so that work which
	// proceeds in index order never passes over what it has finished.
	low int
}

func (b *bitset) put(i int, member bool) {
	word, bit := i/64, uint64(1)<<(i%64)
	switch has := word < len(b.words) && b.words[word]&bit != 0; {
	case member && !has:
		for len(b.words) <= word {
			b.words = append(b.words, 0)
		}
		b.words[word] |= bit
		b.low, b.size = min(b.low, word), b.size+1
	case has && !member:
		b.words[word] &^= bit
		b.size--
	}
}

// first returns the least members, at most n of them.
func (b *bitset) first(n int) []int {
	members := make([]int, min(n, b.size))
	last := -1
	for i := range members {
		last = b.next(last + 1)
		members[i] = last
	}
	return members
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
