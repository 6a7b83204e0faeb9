package sqltest

import (
	"os"
	"regexp"
	"testing"
)

var headingOrExample = regexp.MustCompile("(?ms)^#+ ([^\n]*)$|^```sql\n(.*?)^```$")

// Examples returns the blocks of SQL in a page of the manual, by the heading that they stand under.
func Examples(tb testing.TB, path string) map[string][]string {
	tb.Helper()
	page, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	examples := map[string][]string{}
	heading := ""
	for _, match := range headingOrExample.FindAllStringSubmatch(string(page), -1) {
		if match[1] != "" {
			heading = match[1]
		} else {
			examples[heading] = append(examples[heading], match[2])
		}
	}
	return examples
}
