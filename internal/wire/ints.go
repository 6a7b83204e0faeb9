package wire

// EncodeInts encodes a list of integers as a whole message.
func EncodeInts(ints []int64) []byte {
	var w Writer
	WriteList(&w, ints, (*Writer).Int)
	return w
}

// DecodeInts reads what EncodeInts wrote.
func DecodeInts(data []byte) ([]int64, error) {
	r := NewReader(data)
	return ReadList(r, (*Reader).Int), r.Finish()
}
