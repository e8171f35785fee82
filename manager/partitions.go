package manager

import (
	"errors"

	"github.com/tranche/tranche/internal/engine/chunkstep"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/partition"
)

// mayHavePartitions leaves out steps whose chunks must be cut by the manager: under a rate
// they are paced, and an external writer must get the same items and keys on every attempt.
func (s *stepRun) mayHavePartitions() bool { return s.tuning.Rate == 0 && !s.step.Chunked.External }

// chooseInput decides whether a chunk.Partitioner is read by its partitions. Their positions
// and keys are not those of its Read, so a step goes on in the way that it began.
func (p *stepOpener) chooseInput() chunkstep.Input {
	p.namesPartitions = p.tuning.WorkersRead && p.mayHavePartitions() && p.step.Chunked.ByPartitions != nil
	if p.found.Checkpoint.V.Records() > 0 {
		p.namesPartitions = p.found.Spec.V.NamesPartitions
	}
	if p.namesPartitions && p.step.Chunked.ByPartitions != nil {
		return p.step.Chunked.ByPartitions()
	}
	return p.step.Chunked.Input
}

// checkPartitions follows the writer's Check.
func (p *stepOpener) checkPartitions() error {
	switch {
	case p.namesPartitions && p.step.Chunked.ByPartitions == nil:
		return errors.New("the reader no longer has partitions, and had when records were committed")
	case p.namesPartitions && p.writerLink.RejectsLate.Load():
		return errs.Errorf("the table refers to itself, so the manager must keep every record until the end; leave out %s", errs.WorkersRead)
	case p.tuning.WorkersRead && !p.namesPartitions && p.Access() == partition.None:
		p.log.Info("the manager reads this step's input itself, as its reader, writer or rate allows no partitions")
	}
	return nil
}

// Access implements intake.Manager. A reader of the user's that wraps one of Tranche's may
// count on seeing every record, in order.
func (p *stepOpener) Access() partition.Access {
	switch {
	case p.step.Chunked.HasUserReader || !p.mayHavePartitions() || p.writerLink.RejectsLate.Load():
		return partition.None
	case p.tuning.WorkersRead:
		return partition.Granted
	case p.bus.LocalStore() != nil:
		return partition.InProcess
	}
	return partition.None
}
