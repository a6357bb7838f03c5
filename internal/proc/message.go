package proc

import "encoding/binary"

type messageKind byte

const (
	// taskChanged gives a task's session, or 0 if it is about to start.
	taskChanged messageKind = iota + 1
	taskEnded
	leaseExtended
)

// message is what the worker tells its watcher. Both are the same binary, so the format is free to change.
type message struct {
	kind     messageKind
	task     pipeID
	session  session
	deadline instant
}

// messageSize is fixed and far below PIPE_BUF, so a pipe only ever holds whole messages.
const messageSize = 1 + 3*8

func (m message) encode() []byte {
	data := append(make([]byte, 0, messageSize), byte(m.kind))
	data = binary.NativeEndian.AppendUint64(data, uint64(m.task))
	data = binary.NativeEndian.AppendUint64(data, uint64(m.session))
	return binary.NativeEndian.AppendUint64(data, uint64(m.deadline))
}

func decodeMessage(data []byte) message {
	return message{
		kind:     messageKind(data[0]),
		task:     pipeID(binary.NativeEndian.Uint64(data[1:])),
		session:  session(binary.NativeEndian.Uint64(data[9:])),
		deadline: instant(binary.NativeEndian.Uint64(data[17:])),
	}
}
