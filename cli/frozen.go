package cli

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/tranche/tranche/internal/wait"
)

// evictFrozenManagers keeps their locks out of a command's way until stop is called. The
// fence is not enough: a command looks at its table before it has an execution, and a
// manager that froze after a TRUNCATE lets nobody do that.
func (s *session) evictFrozenManagers(o *outcome) (stop func()) {
	ctx, cancel := context.WithCancel(s.leaving)
	var running sync.WaitGroup
	running.Go(func() {
		for wait.Sleep(ctx, time.Second) {
			opened := s.opened.Load()
			if opened == nil {
				continue
			}
			evicted, err := opened.EvictFrozen(ctx, o.id)
			if err != nil {
				s.log.Debug("cannot look for frozen managers", "cause", err)
			}
			for _, execution := range evicted {
				s.log.Info(fmt.Sprintf("ended a transaction of execution %d, which had lost its lease and held a lock that was needed", execution))
			}
		}
	})
	return func() { cancel(); running.Wait() }
}
