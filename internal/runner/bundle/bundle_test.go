package bundle

import (
	"log/slog"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"owenwork/internal/protocol"
	"owenwork/internal/runner/hubtest"
)

func TestAFetchedBundleIsCachedWithoutItsCommands(t *testing.T) {
	client := protocol.NewLocalClient(hubtest.New(t, hubtest.Plain, hubtest.Command("say", "echo hi")))
	cache := Cache(t.TempDir())
	b, err := Fetch(t.Context(), client, hubtest.Def, "")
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
		if err := cache.Store(&Bundle{Origin: version[0], Def: Def{Name: "n", Hash: version[1], Steps: []protocol.BundleStep{}}}); err != nil {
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

func prepare(t *testing.T, cache Cache, client *protocol.Client) {
	t.Helper()
	b, err := Fetch(t.Context(), client, hubtest.Def, "")
	if err == nil {
		err = cache.Store(b)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func expectCached(t *testing.T, cache Cache, want ...string) {
	t.Helper()
	root := filepath.Join(string(cache), "bundles") + "/"
	got, _ := filepath.Glob(root + "*/*")
	for i := range got {
		got[i] = strings.TrimPrefix(got[i], root)
	}
	if !slices.Equal(got, want) {
		t.Errorf("the cache has %q, want %q", got, want)
	}
}

func TestAnInstanceKeepsItsVersionWhenItsWorkflowIsPublishedAgain(t *testing.T) {
	const first, second = "0000000000000001", "0000000000000002"
	for dialect, digest := range map[hubtest.Dialect]string{hubtest.Plain: "", hubtest.Extended: first} {
		t.Run(string(dialect), func(t *testing.T) {
			hub, cache := hubtest.New(t, dialect, hubtest.Agent("draft", "")), Cache(t.TempDir())
			client := protocol.NewLocalClient(hub)
			expectVersion := func(instance, digest, want string) {
				t.Helper()
				order := protocol.Handout{Workflow: instance, Step: "draft", Def: hubtest.Def, DefDigest: digest}
				if b, err := cache.For(t.Context(), client, order, slog.Default()); err != nil || b.Def.Hash != want {
					t.Fatalf("%s got %+v, %v; want %s", instance, b, err, want)
				}
			}
			expectVersion("wf_old", digest, first)
			hub.Offer(hubtest.Agent("review", ""))
			prepare(t, cache, client)
			expectVersion("wf_new", "", second)
			hub.Break(hubtest.Answer(http.StatusInternalServerError), "workflows")
			expectVersion("wf_old", digest, first)

			hub.Break(nil, "workflows")
			users, _ := filepath.Glob(filepath.Join(string(cache), "bundles", hubtest.Def, first, usersDir, "*"))
			if err := os.Chtimes(users[0], time.Time{}, time.Now().Add(-useTime-time.Minute)); err != nil {
				t.Fatal(err)
			}
			prepare(t, cache, client)
			expectCached(t, cache, "demo/"+second)
		})
	}
}

func TestAnOldVersionFetchedByHashDoesNotBecomeTheLatest(t *testing.T) {
	hub, cache := hubtest.New(t, hubtest.Extended, hubtest.Agent("a", ""), hubtest.Agent("b", "")), Cache(t.TempDir())
	client := protocol.NewLocalClient(hub)
	prepare(t, cache, client)
	old, err := cache.For(t.Context(), client, protocol.Handout{Def: hubtest.Def, DefDigest: "0000000000000001"}, slog.Default())
	if latest := cache.Latest("", hubtest.Def); err != nil || len(old.Def.Steps) != 1 || len(latest.Def.Steps) != 2 {
		t.Errorf("got %+v and %+v, %v", old, latest, err)
	}
}

func TestAVersionOtherThanTheOneAskedForIsRefused(t *testing.T) {
	client := protocol.NewLocalClient(hubtest.New(t, hubtest.Plain, hubtest.Agent("a", "")))
	if _, err := Fetch(t.Context(), client, hubtest.Def, "gone"); err == nil || !strings.Contains(err.Error(), `at "gone"`) {
		t.Errorf("got %v", err)
	}
}

// calling returns a definition that calls the others, and is sent with them and with what they call.
func calling(name, hash string, children ...*protocol.Bundle) *protocol.Bundle {
	b := &protocol.Bundle{Name: name, Hash: hash, Steps: []protocol.BundleStep{}, Children: map[string]*protocol.Bundle{}}
	for _, child := range children {
		b.Pins, b.Children[child.Hash] = append(b.Pins, protocol.Pin{Name: child.Name, Hash: child.Hash}), child
		maps.Copy(b.Children, child.Children)
	}
	return b
}

func TestChildrenAreCachedForAsLongAsTheyAreCalled(t *testing.T) {
	hub, cache := hubtest.New(t, hubtest.Plain), Cache(t.TempDir())
	publish := func(b *protocol.Bundle) {
		hub.Break(hubtest.Reply(b), "workflows")
		prepare(t, cache, protocol.NewLocalClient(hub))
	}
	publish(calling("demo", "d1", calling("child", "c1", calling("leaf", "l1"))))
	publish(calling("child", "c2"))
	expectCached(t, cache, "child/c1", "child/c2", "demo/d1", "leaf/l1")
	publish(calling("demo", "d2", calling("child", "c2")))
	expectCached(t, cache, "child/c2", "demo/d2", "leaf/l1")
}

func TestAPinWithoutItsChildFailsTheFetch(t *testing.T) {
	for _, child := range []*protocol.Bundle{nil, calling("other", "c1"), calling("child", "c2")} {
		hub, parent := hubtest.New(t, hubtest.Plain), calling("demo", "d1", calling("child", "c1"))
		parent.Children["c1"] = child
		hub.Break(hubtest.Reply(parent), "workflows")
		if _, err := Fetch(t.Context(), protocol.NewLocalClient(hub), "demo", ""); err == nil || !strings.Contains(err.Error(), `"child"`) {
			t.Errorf("with %+v got %v", child, err)
		}
	}
}
