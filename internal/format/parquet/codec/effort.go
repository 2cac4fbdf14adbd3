package codec

import (
	"encoding/binary"
	"sync"
	"weak"

	"github.com/klauspost/compress/zstd"

	"icebergfs/internal/format/parquet/packed"
)

// An Effort trades time and memory for bytes.
type Effort int

// The efforts.
const (
	Quick Effort = iota
	Usual
	Strong
	Utmost
)

// Memory is what one call of AppendZstd needs: the encoder's window and tables.
func (e Effort) Memory() int64 {
	return [...]int64{Quick: 5, Usual: 7, Strong: 10, Utmost: 42}[e] << 20
}

// idle holds encoders until the next collection. The library's own pool, and
// sync.Pool too, would come to keep one for each thread, outside any budget.
var idle struct {
	sync.Mutex
	encoders [Utmost + 1][]weak.Pointer[zstd.Encoder]
}

func (e Effort) encoder() *zstd.Encoder {
	idle.Lock()
	defer idle.Unlock()
	for stack := &idle.encoders[e]; len(*stack) > 0; {
		encoder := (*stack)[len(*stack)-1].Value()
		*stack = (*stack)[:len(*stack)-1]
		if encoder != nil {
			return encoder
		}
	}
	return must(zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest+zstd.EncoderLevel(e)), zstd.WithEncoderConcurrency(1), zstd.WithLowerEncoderMem(true),
		zstd.WithEncoderCRC(false), zstd.WithAllLitEntropyCompression(true), zstd.WithZeroFrames(true), zstd.WithWindowSize(4<<20)))
}

// AppendZstd appends src compressed.
func AppendZstd(dst, src []byte, effort Effort) []byte {
	encoder := effort.encoder()
	dst = encoder.EncodeAll(src, dst)
	idle.Lock()
	defer idle.Unlock()
	idle.encoders[effort] = append(idle.encoders[effort], weak.Make(encoder))
	return dst
}

// rawFrameHeader begins a zstd frame that has a window of rawBlock, and states its length in four bytes.
const rawFrameHeader, rawBlock = "\x28\xb5\x2f\xfd\x80\x38", 128 << 10

// RawFrameSize is what AppendRawFrame adds for that many bytes.
func RawFrameSize(length int) int { return len(rawFrameHeader) + 4 + 3*(length/rawBlock+1) + length }

// AppendRawFrame appends data as a zstd frame that is not compressed, which the library has no way to ask for.
func AppendRawFrame(dst, data []byte) []byte {
	dst = binary.LittleEndian.AppendUint32(append(dst, rawFrameHeader...), uint32(len(data)))
	for isLast := false; !isLast; {
		n := min(len(data), rawBlock)
		isLast = n == len(data)
		header := n<<3 | int(packed.Bit(isLast))
		dst = append(append(dst, byte(header), byte(header>>8), byte(header>>16)), data[:n]...)
		data = data[n:]
	}
	return dst
}
