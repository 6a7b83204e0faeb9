package admin

import (
	"fmt"
	"io"
	"net/http"
	"runtime/pprof"
	"runtime/trace"
	"strconv"
	"time"
)

// ServeProfile answers go tool pprof. Importing net/http/pprof instead would
// put its routes on the default mux of every program that embeds us.
func ServeProfile(w http.ResponseWriter, r *http.Request) {
	var err error
	switch name := r.PathValue("name"); {
	case name == "profile":
		err = record(w, r, pprof.StartCPUProfile, pprof.StopCPUProfile)
	case name == "trace":
		err = record(w, r, trace.Start, trace.Stop)
	case pprof.Lookup(name) != nil:
		debug, _ := strconv.Atoi(r.FormValue("debug"))
		err = pprof.Lookup(name).WriteTo(w, debug)
	case name == "":
		fmt.Fprint(w, "profile\ntrace\n")
		for _, profile := range pprof.Profiles() {
			fmt.Fprintln(w, profile.Name())
		}
	default:
		http.NotFound(w, r)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

func record(w io.Writer, r *http.Request, start func(io.Writer) error, stop func()) error {
	period, err := time.ParseDuration(r.FormValue("seconds") + "s")
	if err != nil {
		period = 30 * time.Second
	}
	if err := start(w); err != nil {
		return err
	}
	defer stop()
	select {
	case <-time.After(period):
	case <-r.Context().Done():
	}
	return nil
}
