package writer

import "icebergfs/internal/format/parquet"

// A Piece is a range of bytes that goes into a new file.
type Piece struct {
	From           Place
	Offset, Length int64
}

// A Place is where the bytes of a Piece come from.
type Place uint8

// The places.
const (
	Stashed Place = iota // new bytes, at the offset that a Stash returned
	Stored               // the stored file
	Zeros                // nowhere
	Changed              // all of the draft's Change whose index is the offset
)

// A Stash keeps a copy of new bytes, and returns the offset at which it did.
type Stash func(p []byte) (offset int64, err error)

// Keep stashes p as a piece.
func (s Stash) Keep(p []byte) (Piece, error) {
	offset, err := s(p)
	return Piece{Offset: offset, Length: int64(len(p))}, err
}

// StoredPiece is a range of the stored file.
func StoredPiece(s parquet.Span) Piece {
	return Piece{From: Stored, Offset: s.Offset, Length: s.Length}
}

// AppendPiece joins p to the last piece if it goes on where that ends.
func AppendPiece(pieces []Piece, p Piece) []Piece {
	switch last := len(pieces) - 1; {
	case p.Length == 0:
	case last >= 0 && p.From != Changed && pieces[last].From == p.From && pieces[last].Offset+pieces[last].Length == p.Offset:
		pieces[last].Length += p.Length
	default:
		pieces = append(pieces, p)
	}
	return pieces
}

// AppendPart appends the bytes from start to end of what the pieces make up.
func AppendPart(dst, pieces []Piece, start, end int64) []Piece {
	for _, p := range pieces {
		if from, to := max(start, 0), min(end, p.Length); from < to {
			dst = AppendPiece(dst, Piece{p.From, p.Offset + from, to - from})
		}
		start, end = start-p.Length, end-p.Length
	}
	return dst
}

// LengthOf returns the number of bytes that the pieces make up.
func LengthOf(pieces []Piece) (length int64) {
	for _, p := range pieces {
		length += p.Length
	}
	return length
}
