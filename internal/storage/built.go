package storage

// A Sparse is a File that knows where it holds only zeros, which a copier may skip.
type Sparse interface {
	// Holes returns ranges of zeros, in order. No two touch.
	Holes() []Range
}

// A Range is the bytes from Start up to End.
type Range struct{ Start, End int64 }

// A Lazy is a File of which some bytes are costly, since they are made when they are first read.
type Lazy interface {
	// Ready returns how many bytes from an offset on, up to a limit, can be read with nothing to make.
	Ready(offset, limit int64) int64
}
