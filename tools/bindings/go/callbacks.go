package berth

// #include "callbacks.h"
// #include <stdlib.h>
import "C"

import (
	"encoding/json"
	"fmt"
	"runtime/cgo"
	"time"
	"unsafe"
)

//export berthLog
func berthLog(handle C.uintptr_t, level C.int32_t, message *C.char) {
	cgo.Handle(handle).Value().(func(LogLevel, string))(LogLevel(level), C.GoString(message))
}

//export berthClock
func berthClock(handle C.uintptr_t, now *C.berth_time) {
	wall, monotonic := cgo.Handle(handle).Value().(func() (time.Time, time.Duration))()
	now.wall_ns, now.monotonic_ns = C.int64_t(wall.UnixNano()), C.int64_t(monotonic)
}

//export berthVisit
func berthVisit(handle C.uintptr_t, manifest *C.char) C.int32_t {
	return truth(!cgo.Handle(handle).Value().(func(json.RawMessage) bool)(json.RawMessage(C.GoString(manifest))))
}

//export berthFilter
func berthFilter(handle C.uintptr_t, pod *C.berth_pod_view, node *C.berth_node_view, reply *C.berth_reply) C.int32_t {
	return answer(reply, func(l *loan) Verdict {
		return cgo.Handle(handle).Value().(Plugin).Filter(PodView{pod, l}, NodeView{node, l})
	})
}

//export berthScore
func berthScore(handle C.uintptr_t, pod *C.berth_pod_view, node *C.berth_node_view, score *C.int64_t,
	reply *C.berth_reply) C.int32_t {
	return answer(reply, func(l *loan) Verdict {
		given, err := cgo.Handle(handle).Value().(Plugin).Score(PodView{pod, l}, NodeView{node, l})
		*score = C.int64_t(given)
		return Fail(err)
	})
}

//export berthPermit
func berthPermit(handle C.uintptr_t, pod *C.berth_pod_view, node *C.char, reply *C.berth_reply) C.int32_t {
	return answer(reply, func(l *loan) Verdict {
		return cgo.Handle(handle).Value().(Plugin).Permit(PodView{pod, l}, C.GoString(node))
	})
}

// answer gives a plugin's verdict to the library. A panic must not unwind through that, which holds its lock.
func answer(reply *C.berth_reply, decide func(*loan) Verdict) (code C.int32_t) {
	var verdict Verdict
	views := &loan{}
	defer func() {
		views.ended = true
		if cause := recover(); cause != nil {
			verdict = Fail(fmt.Errorf("panic: %v", cause))
		}
		if code = verdict.code; code != C.BERTH_VERDICT_OK {
			reason := C.CString(verdict.reason)
			defer C.free(unsafe.Pointer(reason))
			C.berth_reply_reason(reply, reason)
			C.berth_reply_timeout(reply, milliseconds(verdict.timeout))
		}
	}()
	verdict = decide(views)
	return
}
