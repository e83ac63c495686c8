// Package release finds published builds of this program, and installs one over it.
package release

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"golang.org/x/mod/semver"
)

// A release build sets these with -ldflags -X.
var (
	// version is a tag such as v1.2.3.
	version string
	// address is the releases page of a GitHub repository, or a mirror with its layout.
	address string
)

const (
	program       = "owenwork"
	checksumsFile = "checksums.txt"
	maxDownload   = 256 << 20
)

// ErrNoAddress is returned by [Find] in a build that was not made for release.
var ErrNoAddress = errors.New("this owenwork was built from source and knows of no releases; " +
	"update the clone and run `go install ./cmd/owenwork` again")

// client's timeout ends a download that has stalled.
var client = &http.Client{Timeout: 15 * time.Minute}

// Version returns the version of the running program.
func Version() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// A Release is a published build for this system.
type Release struct {
	Tag string

	archive, checksum string
}

// Newer reports whether r is later than the running program.
func (r Release) Newer() bool { return semver.Compare(r.Tag, Version()) > 0 }

// ParseTag returns the tag of a version, which may be written without its v.
func ParseTag(text string) (string, error) {
	tag := "v" + strings.TrimPrefix(text, "v")
	if semver.Canonical(tag) != tag {
		return "", fmt.Errorf("%q is not a version such as v1.2.3", text)
	}
	return tag, nil
}

// Find returns the release with the given tag, or with none the latest.
//
// It reads the list of checksums, whose file names hold the version.
// That takes no API call, and so meets no rate limit.
func Find(ctx context.Context, tag string) (Release, error) {
	if address == "" {
		return Release{}, ErrNoAddress
	}
	path := []string{"latest", "download", checksumsFile}
	if tag != "" {
		path = []string{"download", tag, checksumsFile}
	}
	list, err := fetch(ctx, path...)
	if err != nil {
		return Release{}, err
	}
	suffix := fmt.Sprintf("_%s_%s.tar.gz", runtime.GOOS, runtime.GOARCH)
	for line := range strings.Lines(string(list)) {
		fields := strings.Fields(line)
		if len(fields) != 2 || !strings.HasSuffix(fields[1], suffix) {
			continue
		}
		found, err := ParseTag(strings.TrimSuffix(strings.TrimPrefix(fields[1], program+"_"), suffix))
		if err == nil && (tag == "" || found == tag) {
			return Release{Tag: found, archive: fields[1], checksum: fields[0]}, nil
		}
	}
	return Release{}, fmt.Errorf("the release's %s lists no archive for %s/%s", checksumsFile, runtime.GOOS, runtime.GOARCH)
}

func fetch(ctx context.Context, path ...string) ([]byte, error) {
	link, err := url.JoinPath(address, path...)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, link, nil)
	if err != nil {
		return nil, err
	}
	resp, err := client.Do(req)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the releases: %w", err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s; the releases are listed at %s", link, resp.Status, address)
	}
	data, err := io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxDownload))
	if err != nil {
		return nil, fmt.Errorf("the download of %s broke off (%w); try again", link, err)
	}
	return data, nil
}
