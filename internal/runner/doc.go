// Package runner is the side of owenwork that does the work. It has no code of
// its own, only the tests that drive the built program.
//
//	proxy     claims command orders and hands them to exec children
//	execute   works one order: the command, its receipt, and settling after a crash
//	lease     holds one order at a hub
//	state     the records that let all of this survive kill -9
//	bundle    the cache of workflow definitions
//	agentfile the subagent files that a conductor is given
//	hubtest   a hub for tests
package runner
