package web

import (
	"fmt"
	"net/http"
	"strconv"

	"owenwork/internal/protocol"
)

const plainText = "text/plain; charset=utf-8"

// value serves the whole of a value, of which a page shows only the beginning.
func (d *Dashboard) value(v *visit) error {
	path := v.r.FormValue("path")
	if path == "" {
		return protocol.Errorf(http.StatusBadRequest, "path is required: that of an artifact")
	}
	response, err := d.hub.Artifacts(v.r.Context(), v.r.PathValue("id"), path)
	if err != nil {
		return err
	}
	v.Header().Set("Content-Type", plainText)
	for _, a := range response.Artifacts {
		fmt.Fprintf(v, "%s\n", latest(a))
	}
	return nil
}

// log serves a run's whole log or, given an offset, its next stretch and where that ends.
func (d *Dashboard) log(v *visit) error {
	req := protocol.ReadLogRequest{RunRef: protocol.RunRef{Workflow: v.r.PathValue("id"), Run: v.r.PathValue("run")}}
	offset, err := strconv.ParseInt(v.r.FormValue("offset"), 10, 64)
	following := err == nil
	if following {
		req.Offset = offset
	}
	for begun := false; ; begun = true {
		piece, err := d.hub.ReadLog(v.r.Context(), v.who, req)
		if err != nil && begun {
			panic(http.ErrAbortHandler) // a log that was cut short must not look whole
		} else if err != nil {
			return err
		}
		v.Header().Set("Content-Type", plainText)
		v.Header().Set("Log-End", strconv.FormatInt(piece.End, 10))
		v.Header().Set("Log-More", strconv.FormatBool(piece.More))
		if req.Offset < 0 {
			piece.Skipped = piece.Offset
		}
		if piece.Skipped > 0 {
			fmt.Fprintf(v, "\n[%d bytes left out]\n", piece.Skipped)
		}
		if _, err := v.Write(piece.Data); err != nil || following || !piece.More {
			return nil //nolint:nilerr // only a browser that has gone makes a write fail
		}
		req.Offset = piece.End
	}
}
