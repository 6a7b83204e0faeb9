package regex

// nodeBytes is the most that one node of a pattern takes, in its trees, its programs and their threads.
const nodeBytes = 512

// Memory returns the most that it takes to compile a pattern and to search with it. It does not parse
// the pattern, and takes every count after a parenthesis to repeat all of it.
func Memory(pattern string) int {
	nodes := len(pattern)
	times := 1
	for i := 1; i < len(pattern) && nodes*times < maxNodes; i++ {
		switch {
		case pattern[i] == '{' && pattern[i-1] == ')':
			times *= largestCount(pattern[i+1:])
		case pattern[i] == '{':
			nodes += largestCount(pattern[i+1:])
		case pattern[i-1] == '\\' && pattern[i] >= '1' && pattern[i] <= '9': // A back reference copies its group.
			times *= 2
		}
	}
	const bytesPerCharacter = 16
	return nodeBytes*min(nodes*times, maxNodes) + bytesPerCharacter*len(pattern)
}

// largestCount reads the one or two numbers of a bound.
func largestCount(bound string) int {
	largest, n := 1, 0
	for _, c := range bound {
		switch {
		case c >= '0' && c <= '9':
			n = min(10*n+int(c-'0'), maxRepeats)
			largest = max(largest, n)
		case c == ',' || c == ' ':
			n = 0
		default:
			return largest
		}
	}
	return largest
}
