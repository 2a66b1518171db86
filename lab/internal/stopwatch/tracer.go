package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/link"
)

// tracer is the least that a BPF program can do: it notes when a tracepoint
// first fires and, if asked to, sends that moment through a ring buffer.
type tracer struct {
	state, ring *ebpf.Map
	closers     []io.Closer
}

type tracerState struct{ FiredAt, Deliver uint64 }

func newTracer(tracepoint string) (_ *tracer, err error) {
	t := &tracer{}
	defer func() {
		if err != nil {
			t.close()
			err = fmt.Errorf("trace %s: %w", tracepoint, err)
		}
	}()
	if t.state, err = ebpf.NewMap(&ebpf.MapSpec{Type: ebpf.Array, KeySize: 4, ValueSize: 16, MaxEntries: 1}); err != nil {
		return nil, err
	}
	t.closers = append(t.closers, t.state)
	if t.ring, err = ebpf.NewMap(&ebpf.MapSpec{Type: ebpf.RingBuf, MaxEntries: uint32(os.Getpagesize())}); err != nil {
		return nil, err
	}
	t.closers = append(t.closers, t.ring)
	program, err := ebpf.NewProgram(&ebpf.ProgramSpec{Type: ebpf.RawTracepoint, License: "GPL", Instructions: t.instructions()})
	if err != nil {
		return nil, err
	}
	t.closers = append(t.closers, program)
	attached, err := link.AttachRawTracepoint(link.RawTracepointOptions{Name: tracepoint, Program: program})
	if err != nil {
		return nil, err
	}
	t.closers = append(t.closers, attached)
	return t, nil
}

func (t *tracer) instructions() asm.Instructions {
	const state, firedAt, deliver = asm.R6, 0, 8
	return asm.Instructions{
		asm.LoadMapValue(state, t.state.FD(), 0),
		asm.LoadMem(asm.R1, state, firedAt, asm.DWord),
		asm.JNE.Imm(asm.R1, 0, "done"),
		asm.FnKtimeGetNs.Call(),
		asm.StoreMem(state, firedAt, asm.R0, asm.DWord),
		asm.LoadMem(asm.R1, state, deliver, asm.DWord),
		asm.JEq.Imm(asm.R1, 0, "done"),
		asm.LoadMapPtr(asm.R1, t.ring.FD()),
		asm.Mov.Reg(asm.R2, state),
		asm.Mov.Imm(asm.R3, 8),
		asm.Mov.Imm(asm.R4, 0),
		asm.FnRingbufOutput.Call(),
		asm.Mov.Imm(asm.R0, 0).WithSymbol("done"),
		asm.Return(),
	}
}

// observe runs cause, and returns when the tracepoint first fired during it.
func (t *tracer) observe(deliver bool, cause func() error) (time.Duration, error) {
	var state tracerState
	if deliver {
		state.Deliver = 1
	}
	if err := t.state.Put(uint32(0), state); err != nil {
		return 0, err
	}
	if err := cause(); err != nil {
		return 0, err
	}
	if err := t.state.Lookup(uint32(0), &state); err != nil {
		return 0, err
	}
	if state.FiredAt == 0 {
		return 0, errors.New("the tracepoint did not fire")
	}
	return time.Duration(state.FiredAt), nil
}

func (t *tracer) close() {
	for _, closer := range t.closers {
		_ = closer.Close() // nothing is lost with a BPF object
	}
}
