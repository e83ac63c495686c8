package protocol

import "context"

// Everything in this file is ours.

// A run's log is kept whole up to LogHead + LogTail bytes. Of a longer one, the middle is left out.
const (
	LogHead = 8 << 20
	LogTail = 8 << 20
	// MaxLogPiece is the most of a log that one request carries.
	MaxLogPiece = 256 << 10
)

// A LogPiece is what a run printed from Offset up to End. Offsets count bytes
// before masking, so Data may be shorter. It need not be valid UTF-8.
type LogPiece struct {
	Offset int64  `json:"offset"`
	End    int64  `json:"end"`
	Data   []byte `json:"data"`
}

// AppendLogRequest adds to a run's log. A piece that begins before the log's end is a repeat, and is ignored.
type AppendLogRequest struct {
	RunRef
	LogPiece
}

// ReadLogRequest asks for a run's log from Offset on, or with a negative one for about that much of its end.
type ReadLogRequest struct {
	RunRef
	Offset int64 `json:"offset"`
}

// ReadLogResponse has an unbroken stretch of a log. The next one is read from End.
type ReadLogResponse struct {
	Reply
	LogPiece
	// Skipped counts the bytes before this stretch that were asked for and are not kept.
	Skipped int64 `json:"skipped,omitempty"`
	// More says that there is more to read now, and Live that more may come.
	More bool `json:"more,omitempty"`
	Live bool `json:"live,omitempty"`
}

// AttemptsRequest asks for an instance's runs, in the order in which they were claimed.
type AttemptsRequest struct {
	Workflow string `json:"workflow"`
	// Step, named as in [StepStatus], and Key narrow the list.
	Step string `json:"step,omitempty"`
	Key  string `json:"key,omitempty"`
	// After is the Seq of the last run that the caller knows.
	After int `json:"after,omitempty"`
	// Limit is 1,000 at most and by default. With Newest, it keeps the last runs instead of the first.
	Limit  int  `json:"limit,omitempty"`
	Newest bool `json:"newest,omitempty"`
}

// AttemptsResponse lists runs.
type AttemptsResponse struct {
	Reply
	// Workflow has the runs. If the step is or is inside a call, that is the called instance.
	Workflow string    `json:"workflow"`
	Attempts []Attempt `json:"attempts"`
	// More says that the limit left some out.
	More bool `json:"more,omitempty"`
	// Calls are the instances that Workflow has called, unless one step was asked for.
	Calls []Call `json:"calls,omitempty"`
}

// An Attempt is one run of a step, or of one element of a map.
type Attempt struct {
	Run  string `json:"run"`
	Seq  int    `json:"seq"`
	Step string `json:"step"`
	Key  string `json:"key,omitempty"`
	// Number counts the runs of this step and key from 1.
	Number    int    `json:"number"`
	Principal string `json:"principal"`
	StartedAt Millis `json:"startedAt"`
	EndedAt   Millis `json:"endedAt,omitempty"`
	// Outcome is running, ok, failed, no_work, released or lapsed. Note is a line on how it ended.
	Outcome string `json:"outcome"`
	Note    string `json:"note,omitempty"`
	// LogEnd is the offset at which its log ends so far, and 0 if it has none.
	LogEnd int64 `json:"logEnd"`
}

// Live reports whether the run still holds its lease.
func (a Attempt) Live() bool { return a.EndedAt == 0 }

// A Call is a step, and the instance that it called.
type Call struct {
	Step     string `json:"step"`
	Workflow string `json:"workflow"`
}

// AppendLog adds a piece to a run's log.
func (c *Client) AppendLog(ctx context.Context, req AppendLogRequest) error {
	_, err := post[Reply](ctx, c, "/api/append_log", req)
	return err
}

// ReadLog reads a stretch of a run's log.
func (c *Client) ReadLog(ctx context.Context, req ReadLogRequest) (*ReadLogResponse, error) {
	return post[ReadLogResponse](ctx, c, "/api/read_log", req)
}

// Attempts lists runs.
func (c *Client) Attempts(ctx context.Context, req AttemptsRequest) (*AttemptsResponse, error) {
	return post[AttemptsResponse](ctx, c, "/api/attempts", req)
}
