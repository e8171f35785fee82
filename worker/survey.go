package worker

import (
	"context"

	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/engine/cutter"
	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format/input"
	"github.com/tranche/tranche/internal/partition"
	"github.com/tranche/tranche/internal/sqldb"
)

// answerSurveys tells managers where the records of their files are. It takes no slot, as
// the chunks that fill those would keep the next ones from being found.
func (p *puller) answerSurveys(working context.Context) {
	serve, err := p.queue.ListenForSurveys()
	if err != nil {
		p.warnThrottled("cannot survey files", err, "job", p.job.Name)
		return
	}
	p.busy.Go(func() {
		serve(p.stopping, func(request wire.SurveyRequest) (answer wire.SurveyAnswer) {
			const longest = 400
			if err := errs.Recover(func() (err error) { answer.Survey, err = p.survey(working, request); return err }); err != nil {
				answer = wire.SurveyAnswer{Worker: p.name, Problem: sqldb.Text(err.Error(), longest)}
			}
			return answer
		})
	})
}

// survey loads the step, so that only a worker which could commit the records describes them.
func (p *puller) survey(ctx context.Context, request wire.SurveyRequest) (partition.Survey, error) {
	id := wire.ID{Step: request.Step, Epoch: request.Epoch}
	s, done, err := p.steps.use(ctx, keyOf(p.job.Name, id), func(ctx context.Context) (*step, error) { return p.loadStep(ctx, p.job, id) })
	defer done()
	if err != nil {
		return partition.Survey{}, err
	}
	headers, err := s.headers(ctx, []int64{request.Section})
	if err != nil {
		return partition.Survey{}, err
	}
	var digest checkpoint.Digest
	header := headers[request.Section]
	hasher := cutter.HasherFor(header)
	survey, err := input.Survey(ctx, header, request.Split, func(record []byte) { digest = digest.Append(hasher.Hash(record)) })
	survey.Digest = uint64(digest)
	return survey, err
}
