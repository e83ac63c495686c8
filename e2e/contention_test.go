package e2e

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/ncruces/go-sqlite3/driver"
	"golang.org/x/sync/errgroup"

	"owenwork/internal/hub/store"
	"owenwork/internal/hub/store/storetest"
	"owenwork/internal/protocol"
)

func TestEightProcessesOpenOneNewDatabaseAtOnce(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	var ups []*process
	for range 8 {
		ups = append(ups, s.start("up", example(t, "hello.yaml"), "--new"))
	}
	for _, up := range ups {
		up.exits(0)
	}
	db := openIntact(t, s.dir+"/.owenwork/hub.db")
	wantAnswer(t, db, "SELECT count(*) FROM instances WHERE finished", "8")
	wantAnswer(t, db, "SELECT count(*) - count(DISTINCT version_id) FROM goose_db_version", "0")
}

// This one is not parallel: it would starve the heartbeats of the tests with short leases.
func TestFiftyClientsShareAThousandOrdersThroughTwoHubs(t *testing.T) {
	storetest.Each(t, fiftyClients)
}

func fiftyClients(t *testing.T, empty func() string) {
	const instances, steps, clients = 50, 20, 50
	s := newSandbox(t)
	s.db = empty()
	hubs := []*servedHub{s.serve(), s.serve()}
	yaml := ""
	for i := range steps {
		yaml += fmt.Sprintf("\n  - {name: s%d, produces: [out%[1]d], body: Work.}", i)
	}
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	operator, ids := hubs[0].client(), []string{hubs[0].begin(yaml)}
	for len(ids) < instances {
		started, err := operator.Start(ctx, protocol.StartRequest{Name: "job"})
		check(t, err)
		ids = append(ids, started.Workflow)
	}

	var accepted sync.Map
	var group errgroup.Group
	for i := range clients {
		client := hubs[i%len(hubs)].client()
		group.Go(func() error { return workUntilDry(ctx, client, &accepted) })
	}
	check(t, group.Wait())

	for _, id := range ids {
		response, err := operator.Artifacts(ctx, id, "")
		if check(t, err); len(response.Artifacts) != steps {
			t.Fatalf("%s has %d artifacts", id, len(response.Artifacts))
		}
		for _, a := range response.Artifacts {
			if want, _ := accepted.Load(id + "/" + a.Path); a.State != "green" || a.Version != 1 || string(a.Value) != want {
				t.Fatalf("%s/%s is %s at version %d with %s, want %v", id, a.Path, a.State, a.Version, a.Value, want)
			}
		}
	}
	for _, h := range hubs {
		if h.kill(); strings.Count(h.stderr.String(), "level=") > 1 { // the first says what it serves
			t.Error("a hub complained")
		}
	}
	if !store.IsURL(s.db) {
		wantAnswer(t, openIntact(t, s.db), "SELECT count(*) FROM runs", fmt.Sprint(instances*steps))
	}
}

// workUntilDry claims and submits one order at a time, and retries nothing.
func workUntilDry(ctx context.Context, client *protocol.Client, accepted *sync.Map) error {
	for {
		claim, err := client.WhatsNext(ctx, protocol.WhatsNextRequest{Claim: true, Limit: 1, Kinds: []string{protocol.KindAgent}})
		if err != nil || len(claim.Orders) == 0 {
			return err
		}
		order := claim.Orders[0]
		path, value := order.ExpectedOutputs[0].Path, fmt.Sprintf(`{"run":%q}`, order.Run)
		reply, err := client.Submit(ctx, protocol.SubmitRequest{
			RunRef: protocol.RunRef{Workflow: order.Workflow, Run: order.Run}, Path: path, Value: json.RawMessage(value),
		})
		if err != nil {
			return err
		}
		if _, twice := accepted.LoadOrStore(order.Workflow+"/"+path, value); twice || reply.Outcome != protocol.Green {
			return fmt.Errorf("%s/%s: outcome %s; handed out twice: %t", order.Workflow, path, reply.Outcome, twice)
		}
	}
}

func openIntact(t *testing.T, path string) *sql.DB {
	t.Helper()
	db, err := driver.Open(path)
	check(t, err)
	t.Cleanup(func() { db.Close() })
	wantAnswer(t, db, "PRAGMA integrity_check", "ok")
	return db
}

func wantAnswer(t *testing.T, db *sql.DB, query, want string) {
	t.Helper()
	var got string
	if check(t, db.QueryRow(query).Scan(&got)); got != want {
		t.Errorf("%s: %s, want %s", query, got, want)
	}
}
