package broker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/partition"
	"github.com/tranche/tranche/internal/wait"
)

// surveyBacklog bounds the requests that wait in one worker.
const surveyBacklog = 256

func (q *Queue) surveySubject() string {
	return strings.Replace(q.subject, ".requests.", ".surveys.", 1)
}

var errNoSurveyor = errors.New("no worker is there to read it, or all are of an older release")

// Survey asks one of the job's workers, and waits until ctx ends: for the answer, or for
// there to be a worker, as one may be starting.
func (pub *Publisher) Survey(ctx context.Context, request wire.SurveyRequest) (partition.Survey, error) {
	var answer wire.SurveyAnswer
	question, _ := json.Marshal(request) // it holds nothing that can fail
	message, err := pub.queue.conn.RequestWithContext(ctx, pub.queue.surveySubject(), question)
	for errors.Is(err, nats.ErrNoResponders) {
		if !wait.Sleep(ctx, 50*time.Millisecond) {
			return answer.Survey, errs.Mark(partition.ErrNoAnswer, errNoSurveyor)
		}
		message, err = pub.queue.conn.RequestWithContext(ctx, pub.queue.surveySubject(), question)
	}
	if err == nil {
		err = json.Unmarshal(message.Data, &answer)
	}
	switch {
	case err != nil:
		err = fmt.Errorf("%w (on %s)", cmp.Or(context.Cause(ctx), err), pub.queue.surveySubject())
	case answer.Problem != "":
		err = fmt.Errorf("worker %s: %s", answer.Worker, answer.Problem)
	}
	return answer.Survey, err
}

// ListenForSurveys joins the job's workers that survey. serve answers one request at a
// time until ctx ends, and then leaves them.
func (q *Queue) ListenForSurveys() (serve func(context.Context, func(wire.SurveyRequest) wire.SurveyAnswer), err error) {
	calls := make(chan *nats.Msg, surveyBacklog)
	sub, err := q.conn.ChanQueueSubscribe(q.surveySubject(), ConsumerName, calls)
	if err != nil {
		return nil, fmt.Errorf("cannot subscribe to surveys: %w", err)
	}
	return func(ctx context.Context, survey func(wire.SurveyRequest) wire.SurveyAnswer) {
		defer sub.Unsubscribe() //nolint:errcheck // fails only if it is already over
		for {
			select {
			case <-ctx.Done():
				return
			case call := <-calls:
				var request wire.SurveyRequest
				if json.Unmarshal(call.Data, &request) == nil {
					answer, _ := json.Marshal(survey(request)) // it holds nothing that can fail
					_ = call.Respond(answer)                   // without an answer, the manager reads the split
				}
			}
		}
	}, nil
}
