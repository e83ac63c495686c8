// Package hub decides what is due, leases it to runners and judges what comes back.
//
// Its exported methods are the verbs of package protocol. The rules of a
// workflow are the engine's; the hub adds who may do what, the failure policy
// and the timers. It keeps no truth in memory, so hubs can share a store.
//
// A flow is an instance with what the hub stores beside it, and a family is a
// flow with all that it has called. Nearly every verb has one shape: find the
// flow in a transaction (transact.go), check, call the engine, and reconcile
// (offer.go), which brings offers and holds up to date before the commit.
//
// The files, by who calls them:
//
//   - Authors: publish.go, start.go, and adopt.go for a new version, with moved.go
//     to keep an irreversible step from running twice.
//   - Runners, to get work: claim.go and parking.go, or poll.go for owenloop's;
//     order.go and bundle.go for what they are given; presence.go.
//   - Runners, while they work: lease.go, contact.go, log.go, budget.go, alarm.go.
//   - Runners, to finish: submit.go, receipt.go for a command's result, collection.go,
//     skip.go, and parting.go to close a run without a value.
//   - People, to steer: answer.go, retry.go, cancel.go and prune.go. operate.go
//     makes a repeated request harmless, and named.go finds what they name.
//   - People, to look: read.go, attempts.go, status.go, step_status.go, element_status.go,
//     calls.go and worktree.go; board.go, detail.go and todo.go for the dashboard; metrics.go.
//   - The hub itself: policy.go rules on failures, timers.go lapses leases, attention.go records
//     what needs a person, and notice.go and notify.go tell them.
//   - `up`: up.go, plan.go, resume.go, progress.go.
//   - Everyone, to get in: principal.go, authenticate.go, invite.go, signin.go.
//
// hub.go opens a hub, and errors.go and text.go word its answers.
package hub
