package berth

// #cgo pkg-config: berth
// #include <berth/berth.h>
// #include <stdlib.h>
import "C"

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"
	"unsafe"
)

// A call holds the arguments and results of one C function, and frees them when it ends.
type call struct {
	// At most one of these is set.
	scheduler *C.berth_scheduler
	batch     *C.berth_batch

	json, message **C.char
	blocks        []unsafe.Pointer
}

// A refusal is an argument that C cannot take. It unwinds as far as invoke, so that the function is never called.
type refusal string

// invoke runs body, and decodes the JSON that it got into answer, unless that is nil.
func invoke(c *call, answer any, body func(*call) C.berth_code) (err error) {
	results := new([2]*C.char)
	c.json, c.message = &results[0], &results[1]
	defer func() {
		for _, block := range c.blocks {
			C.free(block)
		}
		for _, text := range results {
			if text != nil {
				C.berth_free(text)
			}
		}
		switch cause := recover().(type) {
		case nil:
		case refusal:
			err = &Error{ErrInvalid, string(cause)}
		default:
			panic(cause)
		}
	}()
	if code := body(c); code != C.BERTH_OK {
		return &Error{Code(code), C.GoString(*c.message)}
	}
	switch answer := answer.(type) {
	case nil:
		return nil
	case *json.RawMessage:
		*answer = json.RawMessage(C.GoString(*c.json))
		return nil
	default:
		return json.Unmarshal([]byte(C.GoString(*c.json)), answer)
	}
}

func (c *call) keep(block unsafe.Pointer) unsafe.Pointer {
	c.blocks = append(c.blocks, block)
	return block
}

func (c *call) text(value string) *C.char {
	if strings.IndexByte(value, 0) >= 0 {
		panic(refusal(fmt.Sprintf("%q has a NUL", value)))
	}
	return (*C.char)(c.keep(unsafe.Pointer(C.CString(value))))
}

// optional gives NULL for the empty string.
func (c *call) optional(value string) *C.char {
	if value == "" {
		return nil
	}
	return c.text(value)
}

func (c *call) nullable(value *string) *C.char {
	if value == nil {
		return nil
	}
	return c.text(*value)
}

// allocate gives zeroed items in C's memory, since cgo passes no Go memory that points to more of it.
func allocate[Item any](c *call, count int) []Item {
	var zero Item
	items := unsafe.Slice((*Item)(c.keep(C.calloc(C.size_t(count+1), C.size_t(unsafe.Sizeof(zero))))), count+1)
	return items[:count]
}

func first[Item any](items []Item) *Item {
	if len(items) == 0 {
		return nil
	}
	return &items[0]
}

func bytesOf(data []byte) *C.char {
	if len(data) == 0 {
		return new(C.char)
	}
	return (*C.char)(unsafe.Pointer(&data[0]))
}

func narrow(value int) C.int32_t {
	if int(int32(value)) != value {
		panic(refusal(fmt.Sprint(value, " is out of range")))
	}
	return C.int32_t(value)
}

func flag(set bool, bit C.uint32_t) C.uint32_t {
	if set {
		return bit
	}
	return 0
}

func truth(value bool) C.int32_t { return C.int32_t(flag(value, 1)) }

func milliseconds(duration time.Duration) C.int64_t { return C.int64_t(duration.Milliseconds()) }
