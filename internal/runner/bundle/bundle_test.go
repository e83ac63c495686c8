package bundle

import (
	"os"
	"path/filepath"
	"testing"

	"owenwork/internal/protocol"
	"owenwork/internal/runner/hubtest"
)

func TestAFetchedBundleIsCachedWithoutItsCommands(t *testing.T) {
	client := protocol.NewLocalClient(hubtest.New(t, hubtest.Plain, hubtest.Command("say", "echo hi")))
	cache := Cache(t.TempDir())
	b, err := Fetch(t.Context(), client, hubtest.Def)
	if err == nil {
		err = cache.Store(b)
	}
	if err == nil {
		_, err = os.Stat(filepath.Join(string(cache), "bundles", hubtest.Def, b.Def.Hash, "bundle.json"))
	}
	if err != nil {
		t.Fatal(err)
	}
	if step := cache.Latest(client.Origin(), hubtest.Def).Step("say"); step.Worker != "command" || step.Command != "" {
		t.Errorf("got %+v", step)
	}
}

func TestEachHubHasItsOwnLatestVersion(t *testing.T) {
	cache := Cache(t.TempDir())
	for _, version := range [][2]string{{"https://a", "a1"}, {"https://b", "b1"}, {"https://a", "a2"}} {
		if err := cache.Store(&Bundle{Origin: version[0], Def: Def{Name: "n", Hash: version[1]}}); err != nil {
			t.Fatal(err)
		}
	}
	dirs, _ := os.ReadDir(filepath.Join(string(cache), "bundles", "n"))
	a, b, c := cache.Latest("https://a", "n"), cache.Latest("https://b", "n"), cache.Latest("https://c", "n")
	if len(dirs) != 2 || a.Def.Hash != "a2" || b.Def.Hash != "b1" || c != nil {
		t.Errorf("got %v, %v and %v in %v", a, b, c, dirs)
	}
}

func TestAHubsNamesCannotLeaveTheCache(t *testing.T) {
	parent := t.TempDir()
	cache := Cache(filepath.Join(parent, "cache"))
	for _, bad := range []string{"", ".", "..", "../../x", "a/b", `a\b`, "a\x00"} {
		for _, def := range []Def{{Name: bad, Hash: "h"}, {Name: "n", Hash: bad}} {
			if cache.Store(&Bundle{Def: def}) == nil {
				t.Errorf("stored %+v", def)
			}
		}
	}
	if made, _ := os.ReadDir(parent); len(made) > 0 {
		t.Errorf("made %v", made)
	}
}
