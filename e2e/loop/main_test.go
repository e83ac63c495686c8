// Package loop tests the work loop through the built binary, with real git and real agents' processes.
package loop

import (
	"testing"

	"owenwork/e2e/rig"
)

const journalFile = ".ox-agent/state/events.ndjson"

func TestMain(m *testing.M) { rig.Main(m, "testdata/bin") }

// environ is all that a test's commands see of the environment.
func environ(home string) []string {
	return []string{
		"PATH=" + rig.Path(), "HOME=" + home, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=Ada", "GIT_AUTHOR_EMAIL=ada@example.com", "GIT_COMMITTER_NAME=Ada", "GIT_COMMITTER_EMAIL=ada@example.com",
	}
}
