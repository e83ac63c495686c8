package hub

import (
	"context"
	"slices"

	"owenwork/internal/protocol"
)

// A Role is what a principal may do. Each includes those before it.
type Role int

// The roles.
const (
	Agent    Role = iota + 1 // works orders
	Operator                 // also publishes, starts, reads and answers
	Admin                    // also decides who has access
)

var roleNames = []string{Agent: "agent", Operator: "operator", Admin: "admin"}

func (r Role) String() string { return roleNames[r] }

// roleNamed returns 0 for a name that is no role's.
func roleNamed(name string) Role { return Role(max(slices.Index(roleNames, name), 0)) }

// A Principal is who is calling.
type Principal struct {
	Name string
	Role Role
	// Pools are those that it may be served from. None means all.
	Pools []string
	// Scope is the one instance that an `up` serves, and "" for everyone else.
	Scope string

	token string // the hash of its token, if it has a stored one
}

// allows reports whether a list that is empty for "all" has name.
func allows(list []string, name string) bool { return len(list) == 0 || slices.Contains(list, name) }

// Whoami describes the caller.
func (h *Hub) Whoami(_ context.Context, p Principal, _ struct{}) (*protocol.WhoamiResponse, error) {
	actor := protocol.Actor{ID: p.Name, Kind: "agent", Role: p.Role.String(), Scopes: []string{"work"}}
	if p.Role >= Operator {
		actor.Kind, actor.Scopes = "member", []string{"work", "run"}
	}
	return &protocol.WhoamiResponse{
		Reply: replyf("%s (%s)", p.Name, p.Role),
		OrgID: "owenwork", OrgName: "owenwork", Actor: actor, TokenStatus: "active", AuthMethod: "token",
	}, nil
}
