package journal

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"hash/crc64"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"owenwork/internal/workloop/project"
)

// A Key is a way to find events without reading the others.
type Key string

// The keys, and the events that have them.
const (
	ByItem    Key = "i" // all
	BySlug    Key = "s" // work_item.created
	ByRun     Key = "r" // skill.invoked
	ByRequest Key = "q" // input.requested and input.scoped
	archived  Key = "a" // work_item.archived, by its item, a space and its sequence number
	badLine   Key = "!" // the number of a line that is no event
)

// indexFile is named for its layout, so that another release does not misread it.
const indexFile = "runtime/cache/journal-2.index"

// An index says where in the journal each key's events are. On disk it is the
// header and then the body, which only grows. It is never synced: a crash
// leaves a sum that does not match, and it is made again.
type index struct {
	header
	body  []byte // entries: a newline, a key and its value, a tab, then offsets and lengths
	saved int    // how much of body is on disk
}

type header struct {
	Stamp  stamp
	Digest uint64 // of the journal
	Lines  int64
	Torn   bool   // the last line has no newline
	Sum    uint32 // of the body
}

// A stamp changes whenever a file does. Unlike its modification time, a file's change time cannot be set.
type stamp struct {
	Inode                   uint64
	Size, Modified, Changed int64
}

type span struct{ offset, length int64 }

func stampOf(file *os.File) (stamp, error) {
	var s unix.Stat_t
	err := unix.Fstat(int(file.Fd()), &s)
	return stamp{s.Ino, s.Size, s.Mtim.Nano(), s.Ctim.Nano()}, err
}

func readOnly(err error) bool { return errors.Is(err, fs.ErrPermission) || errors.Is(err, unix.EROFS) }

// current reports whether the index, ours or else the one on disk, was made from the file as it is now.
func (j *Journal) current(file *os.File) bool {
	now, err := stampOf(file)
	if j.index == nil || j.index.Stamp != now {
		j.index = loadIndex(j.project)
	}
	return err == nil && j.index.Stamp == now
}

// refresh brings the index up to date, keeping it if the journal has only grown. The caller holds the lock.
func (j *Journal) refresh(file *os.File) error {
	if j.current(file) {
		return nil
	}
	now, err := stampOf(file)
	data := make([]byte, now.Size)
	if err == nil {
		_, err = io.ReadFull(io.NewSectionReader(file, 0, now.Size), data)
	}
	if err != nil {
		return project.Errorf(File, "%w", err)
	}
	if size := j.index.Stamp.Size; size > now.Size || j.index.Torn || digest(0, data[:size]) != j.index.Digest {
		j.index = new(index)
	}
	j.index.extend(string(data[j.index.Stamp.Size:]), now)
	j.index.save(j.project)
	return nil
}

// digest is a checksum because it must resume after each append, and guards only against accidents.
func digest(sofar uint64, more []byte) uint64 {
	return crc64.Update(sofar, crc64.MakeTable(crc64.ECMA), more)
}

// extend indexes the text that was added to the journal, which now has the given stamp.
func (x *index) extend(text string, now stamp) {
	var keys []string
	spans := map[string][]byte{}
	offset := x.Stamp.Size
	for line := range strings.Lines(text) {
		x.Lines++
		for _, key := range keysOf(line, x.Lines) {
			list, known := spans[key]
			if !known {
				keys = append(keys, key)
			}
			list = append(strconv.AppendInt(list, offset, 36), ' ')
			spans[key] = append(strconv.AppendInt(list, int64(len(line)), 36), ' ')
		}
		offset += int64(len(line))
		x.Torn = !strings.HasSuffix(line, "\n")
	}
	start := len(x.body)
	for _, key := range keys {
		x.body = append(append(x.body, "\n"+key+"\t"...), spans[key]...)
	}
	x.Stamp, x.Digest = now, digest(x.Digest, []byte(text))
	x.Sum = crc32.Update(x.Sum, crc32.IEEETable, x.body[start:])
}

func keysOf(line string, number int64) []string {
	e, ok := parse(line)
	if !ok {
		if strings.Trim(line, " \t\r\n\ufeff") == "" {
			return nil
		}
		return []string{string(badLine) + strconv.FormatInt(number, 10)}
	}
	var by Key
	var value string
	switch e.Type {
	case "work_item.created":
		by, value = BySlug, strings.TrimPrefix(path.Base(e.Text("directory")), e.Item+"-")
	case "skill.invoked":
		by, value = ByRun, e.Text("run_id")
	case "input.requested", "input.scoped":
		by, value = ByRequest, e.Text("request_id")
	case "work_item.archived":
		if e.Text("to") == "archived" {
			return []string{string(ByItem) + e.Item, string(archived) + e.Item + " " + strconv.FormatInt(e.seq, 10)}
		}
	}
	if by == "" || project.CheckName("", value) != nil {
		return []string{string(ByItem) + e.Item}
	}
	return []string{string(ByItem) + e.Item, string(by) + value}
}

// entries yields, for each entry that begins with prefix, the rest of its key and its spans.
func (x *index) entries(prefix string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		start := []byte("\n" + prefix)
		for _, rest, found := bytes.Cut(x.body, start); found; _, rest, found = bytes.Cut(rest, start) {
			entry, _, _ := bytes.Cut(rest, []byte("\n"))
			if key, spans, ok := strings.Cut(string(entry), "\t"); ok && !yield(key, spans) {
				return
			}
		}
	}
}

func (x *index) spans(by Key, value string) []span {
	var spans []span
	for longer, list := range x.entries(string(by) + value) {
		if longer == "" {
			spans = appendSpans(spans, list)
		}
	}
	return spans
}

func appendSpans(spans []span, list string) []span {
	for pair := range slices.Chunk(strings.Fields(list), 2) {
		offset, _ := strconv.ParseInt(pair[0], 36, 64) // The sum vouches for the body.
		length, _ := strconv.ParseInt(pair[1], 36, 64)
		spans = append(spans, span{offset, length})
	}
	return spans
}

// unsettled returns the spans of each item, except those whose archiving is numbered as the last of
// their lines. Any event from another branch, or from Ox-Agent, makes the lines outnumber it.
func (x *index) unsettled() map[string][]span {
	items := map[string][]span{}
	for id, list := range x.entries(string(ByItem)) {
		items[id] = appendSpans(items[id], list)
	}
	for value := range x.entries(string(archived)) {
		if id, seq, _ := strings.Cut(value, " "); seq == strconv.Itoa(len(items[id])) {
			delete(items, id)
		}
	}
	return items
}

// BadLines returns the numbers of the lines that are skipped because they are not events.
func (j *Journal) BadLines(ctx context.Context) ([]int, error) {
	values, err := j.Complete(ctx, badLine, "")
	numbers := make([]int, len(values))
	for i, value := range values {
		numbers[i], _ = strconv.Atoi(value)
	}
	slices.Sort(numbers)
	return numbers, err
}

// loadIndex returns the saved index, or else that of an empty journal.
func loadIndex(p *project.Project) *index {
	file, err := p.OpenFile(indexFile, os.O_RDONLY)
	if err != nil {
		return new(index)
	}
	defer file.Close()
	info, err := file.Stat()
	x := new(index)
	if err != nil || binary.Read(file, binary.LittleEndian, &x.header) != nil {
		return new(index)
	}
	x.saved = max(int(info.Size())-binary.Size(x.header), 0)
	x.body = make([]byte, x.saved, x.saved+4096) // with room for an append
	if _, err := io.ReadFull(file, x.body); err != nil || crc32.ChecksumIEEE(x.body) != x.Sum || x.Stamp.Size < 0 {
		return new(index)
	}
	return x
}

// save writes what is new in the index. A failure costs the next command time and nothing else.
func (x *index) save(p *project.Project) {
	file, err := p.OpenFile(indexFile, os.O_WRONLY|os.O_CREATE)
	if err != nil {
		return
	}
	defer file.Close()
	start := binary.Size(x.header)
	if _, err := file.WriteAt(x.body[x.saved:], int64(start+x.saved)); err != nil {
		return
	}
	if file.Truncate(int64(start+len(x.body))) == nil && binary.Write(file, binary.LittleEndian, x.header) == nil {
		x.saved = len(x.body)
	}
}
