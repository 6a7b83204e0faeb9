package main

import (
	"runtime"
	"sync"
	"time"
)

const (
	spareProcessorCount = 2
	// Each change of GOMAXPROCS stops the world, so the spare processors stay for a while.
	spareProcessorLinger = 5 * time.Second
)

// spareProcessors raises GOMAXPROCS while heavy SQL keeps every core busy. Go polls the network only every
// 10 ms when none of its processors is idle, and a put would wait that long at each of its steps. With some
// to spare, the put's thread wakes at once, and the kernel takes a core from SQL for it. At other times they
// would only cost thread switches.
type spareProcessors struct {
	mu       sync.Mutex
	takeBack *time.Timer // nil unless they are lent
}

func (s *spareProcessors) lend() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.takeBack != nil {
		s.takeBack.Reset(spareProcessorLinger)
		return
	}
	usual := runtime.GOMAXPROCS(0)
	runtime.GOMAXPROCS(usual + spareProcessorCount)
	s.takeBack = time.AfterFunc(spareProcessorLinger, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.takeBack = nil
		runtime.GOMAXPROCS(usual)
	})
}
