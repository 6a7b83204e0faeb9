package clients_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

// serveFeed serves a feed of as many entries as count says. All its links are to itself.
func serveFeed(t *testing.T, count *atomic.Int32) string {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/feed" {
			http.NotFound(w, r)
			return
		}
		fmt.Fprintf(w, `<rss version="2.0"><channel><title>News</title><link>http://%s/</link>`, r.Host)
		for n := range int(count.Load()) {
			fmt.Fprintf(w, `<item><guid>%d</guid><title>Entry %[1]d</title><link>http://%[2]s/%[1]d</link><pubDate>%[3]s</pubDate>
				<description>About %[4]s.</description><category>%[4]s</category><enclosure url="http://%[2]s/%[1]d.mp3" type="audio/mpeg"/></item>`,
				n, r.Host, time.Date(2025, 1, 1+n, 0, 0, 0, 0, time.UTC).Format(time.RFC1123Z), []string{"running", "elections", "gardens"}[n%3])
		}
		fmt.Fprint(w, `</channel></rss>`)
	}))
	t.Cleanup(site.Close)
	return site.URL + "/feed"
}

// miniflux is the address of a running Miniflux.
type miniflux string

// call uses the API, and returns its answer.
func (m miniflux) call(t *testing.T, method, path, body string) []byte {
	t.Helper()
	request := harness.Must(http.NewRequestWithContext(t.Context(), method, "http://"+string(m)+"/v1"+path, strings.NewReader(body)))(t)
	request.SetBasicAuth("admin", "password")
	response, err := http.DefaultClient.Do(request)
	harness.Check(t, err)
	defer response.Body.Close()
	answer := harness.Must(io.ReadAll(response.Body))(t)
	if response.StatusCode >= http.StatusBadRequest {
		t.Errorf("%s %s: %s %s", method, path, response.Status, answer)
	}
	return answer
}

func (m miniflux) entries(t *testing.T, query string) string {
	t.Helper()
	var found struct {
		Total   int
		Entries []struct {
			Title, Status string
			Published     string `json:"published_at"`
			Starred       bool
			Tags          []string
			Enclosures    []struct{}
		}
	}
	harness.Check(t, json.Unmarshal(m.call(t, "GET", "/entries?"+query, ""), &found))
	if found.Total == 0 {
		t.Errorf("no entry has %s", query)
	}
	return fmt.Sprintln(query, found)
}

func TestMiniflux(t *testing.T) {
	long(t)
	program := harness.Must(harness.GoProgram("miniflux", "testdata/go", "miniflux.app/v2"))(t)
	compare(t, func(t *testing.T, urls []string) (transcript string) {
		env := func(url string) []string {
			return []string{"DATABASE_URL=" + url + "?sslmode=disable", "FETCHER_ALLOW_PRIVATE_NETWORKS=1", "DISABLE_SCHEDULER_SERVICE=1"}
		}
		var servers []miniflux
		for _, url := range urls {
			address, cmd := harness.FreeAddress(), exec.Command(program)
			cmd.Env = append(append(os.Environ(), env(url)...), "LISTEN_ADDR="+address,
				"RUN_MIGRATIONS=1", "CREATE_ADMIN=1", "ADMIN_USERNAME=admin", "ADMIN_PASSWORD=password")
			server := harness.Must(harness.Spawn(cmd))(t)
			t.Cleanup(func() {
				server.Kill()
				if strings.Contains(server.Output(), "level=ERROR") {
					t.Error(server.Tail())
				}
			})
			harness.Check(t, server.WaitFor("Starting HTTP server"))
			harness.Eventually(t, func() error {
				_, err := harness.Run(program, "-healthcheck", "http://"+address+"/healthcheck")
				return err
			})
			servers = append(servers, miniflux(address))
		}
		first, second, third := servers[0], servers[1], servers[2]

		var count atomic.Int32
		count.Store(10)
		first.call(t, "POST", "/feeds", fmt.Sprintf(`{"feed_url": %q}`, serveFeed(t, &count)))
		second.call(t, "PUT", "/users/1", `{"timezone": "Asia/Tokyo"}`)
		second.call(t, "PUT", "/entries", `{"entry_ids": [1, 2, 3], "status": "read"}`)
		third.call(t, "PUT", "/entries/2/bookmark", "")
		count.Store(12)
		third.call(t, "PUT", "/feeds/1/refresh", "")
		for _, query := range []string{"order=published_at", "status=read&order=id", "starred=true", "search=run&order=id", "tags=gardens&order=id&limit=2&offset=1"} {
			transcript += first.entries(t, query)
		}
		second.call(t, "POST", "/categories", `{"title": "Later"}`)
		second.call(t, "PUT", "/feeds/1", `{"category_id": 2}`)
		transcript += string(third.call(t, "GET", "/categories?counts=true", "")) + string(first.call(t, "GET", "/feeds/counters", ""))

		count.Store(13)
		for i, task := range []string{"-reset-feed-next-check-at", "-refresh-feeds", "-run-cleanup-tasks"} {
			run(t, "go", env(urls[i]), program, task)
		}
		transcript += second.entries(t, "status=unread&order=published_at")
		first.call(t, "PUT", "/feeds/1/mark-all-as-read", "")
		second.call(t, "DELETE", "/feeds/1", "")
		return transcript + string(third.call(t, "GET", "/feeds", ""))
	})
}
