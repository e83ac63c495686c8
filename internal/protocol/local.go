package protocol

import (
	"net/http"
	"net/http/httptest"
)

// NewLocalClient returns a client that calls a hub's routes in this process, with no socket.
func NewLocalClient(routes http.Handler) *Client {
	client, _ := newClient(localTransport{routes}, func() (Endpoint, error) {
		return Endpoint{Origin: "http://localhost"}, nil
	})
	return client
}

type localTransport struct{ http.Handler }

func (t localTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	t.ServeHTTP(recorder, req)
	return recorder.Result(), nil
}
