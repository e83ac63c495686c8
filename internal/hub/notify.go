package hub

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
)

const (
	// noticeLife is how long a notice is tried, and how long new ones are kept for a hub that does not come back.
	noticeLife = 7 * 24 * time.Hour
	renewEvery = time.Hour
	// postTimeout is below noticeHold, so that another hub repeats a notice only if its taker has died.
	postTimeout = 10 * time.Second
	noticeHold  = 15 * time.Second
	noticeEvery = 500 * time.Millisecond
	// The pause after a failure doubles from a second up to this.
	maxNoticePause = 5 * time.Minute
)

// Subscribe has the store keep notices for [Hub.Notify], also while no hub is running.
func (h *Hub) Subscribe(ctx context.Context) error {
	return h.store.Update(ctx, func(tx *store.Tx) error {
		tx.Subscribe(tx.Now.Add(noticeLife))
		return nil
	})
}

// Notify posts each notice to url at least once, until ctx ends. Hubs that share a store share the work.
func (h *Hub) Notify(ctx context.Context, via http.RoundTripper, url string, log *slog.Logger) {
	client := &http.Client{Transport: via, Timeout: postTimeout}
	// A redirect would turn the post into a get, and lose it.
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	renewal := time.NewTicker(renewEvery)
	defer renewal.Stop()
	for pause := time.Duration(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-renewal.C:
			_ = h.Subscribe(ctx) // there are many more chances
		case <-time.After(pause):
			if notice := h.takeNotice(ctx); notice == nil {
				pause = noticeEvery
			} else {
				pause = h.deliver(ctx, client, url, notice, log)
			}
		}
	}
}

// takeNotice returns nil too if the store is failing, which [Hub.Watch] reports.
func (h *Hub) takeNotice(ctx context.Context) (notice *store.Notice) {
	due := false
	if h.store.View(ctx, func(tx *store.Tx) error { due = tx.NoticeDue(); return nil }) != nil || !due {
		return nil
	}
	if h.store.Update(ctx, func(tx *store.Tx) error { notice = tx.TakeNotice(tx.Now.Add(noticeHold)); return nil }) != nil {
		return nil
	}
	return notice
}

// deliver tries a notice once, and returns how long to wait before the next.
func (h *Hub) deliver(ctx context.Context, client *http.Client, url string, notice *store.Notice, log *slog.Logger) (pause time.Duration) {
	expired := h.store.Now().Sub(notice.At.Time()) > noticeLife
	var status int
	var err error
	if expired {
		log.Error("a notice is given up, a week after it was made", "text", notice.Text)
	} else if status, err = post(ctx, client, url, notice.Notice); err != nil && ctx.Err() == nil {
		log.Warn("a notice was not delivered, and will be tried again", "text", notice.Text, "error", err)
	}
	wait := backoff(notice.Tries, maxNoticePause)
	// If this fails, the notice is due again when its hold ends.
	_ = h.store.Update(context.WithoutCancel(ctx), func(tx *store.Tx) error {
		switch {
		case err == nil:
			tx.DropNotice(notice)
		case status == 0 || status == http.StatusTooManyRequests:
			tx.DeferNotice(notice, time.Time{})
			pause = wait
		default:
			// The trouble may be with this notice, which must not hold up the others.
			tx.DeferNotice(notice, tx.Now.Add(wait))
			pause = noticeEvery
		}
		return nil
	})
	return pause
}

// post returns the status of the answer, or 0 if there was none. A chat tool's URL is a secret, so its error leaves that out.
func post(ctx context.Context, client *http.Client, url string, notice protocol.Notice) (status int, err error) {
	body, err := protocol.Marshal(notice)
	if err != nil {
		return 0, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return 0, errors.Unwrap(err)
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := client.Do(req)
	if err != nil {
		return 0, errors.Unwrap(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return resp.StatusCode, fmt.Errorf("%s answered %s", req.URL.Host, resp.Status)
	}
	return resp.StatusCode, nil
}
