// Package runner is the side of owenwork that does the work. It has no code of
// its own, only the tests that drive the built program.
//
//	proxy      claims orders, and hands them to exec children or to a conductor
//	execute    works one order: the command or the agent, its result, and settling after a crash
//	hold       keeps an order for an agent's session, and gives it tools
//	lease      holds one order at a hub
//	logstream  sends a run's output to the hub
//	worktree   the git worktree that an order names
//	state      the records that let all of this survive kill -9
//	bundle     the cache of workflow definitions
//	agentfile  the subagent files that a conductor is given
//	mcpserver  MCP over stdio, for hold and proxy
//	hubtest    a hub for tests
package runner
